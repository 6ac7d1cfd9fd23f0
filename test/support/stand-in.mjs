// Plays the faults that the real CLI cannot be made to show, and stands in for it where thousands of runs are needed.
// Its prompt is a JSON list of acts, such as [{"say": "hello"}, {"result": "done"}]. A title may stand above it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const { argv, stdout, stderr } = process;
const session_id = argv[argv.findIndex((arg) => arg === "--session-id" || arg === "--resume") + 1];
const put = async (data, stream = stdout) => stream.write(data) || (await once(stream, "drain"));
const line = (value) => `${JSON.stringify(value)}\n`;
const said = (text) =>
  line({ type: "assistant", message: { content: [{ type: "text", text }] }, parent_tool_use_id: null });
let total = 0;
let isMidLine = false;

const ACTS = {
  say: (text) => put(said(text)),
  emit: (value) => put(line(value)),
  raw: (text) => ((isMidLine = true), put(text)),
  bytes: (hex) => put(Buffer.from(hex, "hex")),
  sleep: (ms) => sleep(ms),
  file: ([path, text]) => writeFileSync(path, text),
  append: ([path, text]) => appendFileSync(path, text),
  exit: (code) => new Promise(() => stdout.write("", () => process.exit(code))),
  hang: () => new Promise(() => setInterval(() => {}, 1000)),
  ignoreSigterm: () => process.on("SIGTERM", () => {}),
  shell: (script) =>
    once(spawn("/bin/sh", ["-c", script], { stdio: ["ignore", "inherit", "ignore"] }), "exit"),
  detach(pidFile) {
    const child = spawn(process.execPath, ["-e", "setInterval(() => {}, 1000)"], {
      detached: true,
      stdio: "ignore",
    });
    child.unref();
    writeFileSync(pidFile, String(child.pid));
  },
  async waitFor(path) {
    while (!existsSync(path)) await sleep(20);
  },
  async lines(count) {
    for (let n = 1; n <= count; n++) await put(said(`line ${n} ${"x".repeat(250)}`));
  },
  longLine: (megabytes) =>
    put(
      line({
        type: "user",
        message: { content: [{ type: "tool_result", content: "x".repeat(megabytes * 2 ** 20) }] },
      }),
    ),
  async stderr(megabytes) {
    for (let n = 0; n < megabytes; n++) await put(Buffer.alloc(2 ** 20, "noise "), stderr);
  },
  result(value) {
    const fields = typeof value === "string" ? { result: value } : value;
    total += 0.01;
    return put(
      line({
        type: "result",
        subtype: "success",
        is_error: false,
        num_turns: 1,
        duration_ms: 5,
        total_cost_usd: total,
        session_id,
        ...fields,
      }),
    );
  },
};

function actsIn(content) {
  const parts = typeof content === "string" ? [content] : content.map(({ text }) => text);
  // A test cannot put acts into a message that the orchestrator writes, so it leaves them in this file.
  // A prompt that is to be read by a person names its file with a tag.
  const tag = / #(\w+)$/.exec(parts.at(-1))?.[1];
  const spare = `${process.env.TMPDIR}/${tag ? `acts-${tag}` : "unscripted-acts"}`;
  const scripted =
    parts.map((part) => part.replace(/^.*\n(?=\[\{)/, "")).findLast((part) => part.startsWith("[{")) ??
    (existsSync(spare) && readFileSync(spare, "utf8"));
  return scripted ? JSON.parse(scripted) : [{ result: `heard: ${parts.join(" | ")}` }];
}

if (argv.includes("--version")) await put("2.1.358 (stand-in)\n").then(() => process.exit());

const inputs = createInterface({ input: process.stdin });
// Beside the acts, which may take long.
inputs.on("line", (input) => {
  if (!input.includes('"subtype":"get_usage"')) return;
  const response = {
    request_id: JSON.parse(input).request_id,
    response: { session: { total_cost_usd: total } },
  };
  if (!isMidLine) stdout.write(line({ type: "control_response", response }));
});
for await (const input of inputs) {
  const { type, message, uuid } = JSON.parse(input);
  if (type !== "user") continue;
  await put(
    line({
      type: "system",
      subtype: "init",
      session_id,
      apiKeySource: "ANTHROPIC_API_KEY",
      claude_code_version: process.env.STAND_IN_VERSION ?? "2.1.272",
    }),
  );
  await put(line({ type: "user", uuid, isReplay: true }));
  for (const act of actsIn(message.content))
    for (const [name, value] of Object.entries(act)) await ACTS[name](value);
}
