import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { CHECKOUT, product } from "../support/programs.js";
import { until } from "../support/until.js";
import { atMost, byTurns, insist, listed, quantile, residentMegabytes, timed } from "./measure.js";
import { sdkModule } from "./peers.js";

const BLOCK_MB = 10;

/**
 * A CLI that writes a 10 MB block as often as $BLOCKS says, and then a recorded result. The block is the
 * lines of a real recording, with thinking lines repeated until they are 86% of its bytes.
 */
function flooder(world, { thenHang = false, shortLines = false } = {}) {
  const lines = readFileSync(join(CHECKOUT, "fixtures", "recordings", "edits.ndjson"), "utf8").split(
    /(?<=\n)/,
  );
  const ofType = (...types) =>
    lines.filter((line) => types.includes(JSON.parse(line).subtype ?? JSON.parse(line).type));
  const [[thinking], work] = [ofType("thinking_tokens"), ofType("assistant", "user")];
  const round = shortLines
    ? ofType("assistant")
        .find((line) => line.includes('"type":"text"'))
        .replace(/"text":".*?"/, '"text":"Now I will run the tests again."')
    : work
        .map(
          (line) => thinking.repeat(Math.round((Buffer.byteLength(line) * 86) / 14 / thinking.length)) + line,
        )
        .join("");
  const block = world.write(
    `${world.root}/block`,
    round.repeat(Math.ceil((BLOCK_MB * 1e6) / Buffer.byteLength(round))),
  );
  const [head, tail] = ["init", "success"].map((type) =>
    world.write(`${world.root}/${type}`, ofType(type)[0]),
  );
  const last = thenHang ? `touch "$TMPDIR/sent-$$"; exec sleep 3600` : `cat ${tail}`;
  return world.write(
    `${world.root}/flooder`,
    `#!/bin/sh\ncat ${head}\nyes ${block} | head -n "$BLOCKS" | xargs cat\n${last}\n`,
    0o755,
  );
}

const READERS = {
  split2: (cli, module) => `
    const { default: split2 } = await import(${JSON.stringify(module)});
    const { spawn } = await import("node:child_process");
    const start = performance.now();
    let last;
    spawn(${JSON.stringify(cli)}).stdout.pipe(split2(JSON.parse)).on("data", (line) => (last = line)).on("end", () => console.log(last.type === "result" && performance.now() - start));`,
  sdk: (cli, module) => `
    const { query } = await import(${JSON.stringify(module)});
    const start = performance.now();
    for await (const message of query({ prompt: "go", options: { pathToClaudeCodeExecutable: ${JSON.stringify(cli)} } }))
      if (message.type === "result") console.log(performance.now() - start), process.exit();`,
};

export const intake = async (world) => [
  ...(await intakeOf(world, 200, "86% thinking")),
  ...(await intakeOf(world, 30, "short text lines", { shortLines: true })),
];

async function intakeOf(world, megabytes, what, options = undefined) {
  const cli = flooder(world, options);
  const env = { CLAUDE_ORCHESTRATOR_CLAUDE: cli, BLOCKS: String(megabytes / BLOCK_MB) };
  const agent = await world.connect({ env });
  const reading = (source) => async () => {
    const done = await world.launch(product().node, ["--input-type=module", "-e", source], { env }).done;
    insist(Number(done.stdout) > 0, done);
    return Number(done.stdout);
  };
  const ms = await byTurns(5, {
    ours: () => timed(async () => insist((await agent.run("go")).status === "completed", "intake")),
    split2: reading(READERS.split2(cli, join(product().root, "node_modules", "split2", "index.js"))),
    "Agent SDK": reading(READERS.sdk(cli, sdkModule())),
  });
  // Past 8 MB a log is no longer stored, and that would be faster.
  insist(world.sh(`find ${world.home} -type f -size +7M`) === "", "the log is not stored whole");
  const speeds = Object.fromEntries(
    Object.entries(ms).map(([name, time]) => [name, (megabytes * 1000) / time]),
  );
  const ratio = speeds.ours / speeds.split2;
  const isMet = ratio >= 0.5 && speeds.ours > speeds["Agent SDK"];
  return [
    {
      work: `intake of ${megabytes} MB, ${what}, stored whole`,
      figures: listed(speeds, "MB/s"),
      result: `${ratio.toFixed(2)}×`,
      goal: "≥ 0.5× `split2(JSON.parse)`, ahead of the SDK",
      isMet,
    },
  ];
}

export async function line(world) {
  const cli = world.write(
    `${world.root}/cat`,
    `#!/bin/sh\nread prompt\ncat "${world.root}/$(echo "$prompt" | grep -o 'line-[0-9]*')"\n`,
    0o755,
  );
  const agent = await world.connect({ env: { CLAUDE_ORCHESTRATOR_CLAUDE: cli } });
  const ofSize = (megabytes) => {
    const long = {
      type: "user",
      message: { content: [{ type: "tool_result", content: "x".repeat(megabytes * 1e6) }] },
    };
    world.write(
      `${world.root}/line-${megabytes}`,
      `${JSON.stringify(long)}\n{"type":"result","subtype":"success"}\n`,
    );
    return () =>
      timed(async () => insist((await agent.run(`line-${megabytes}`)).status === "completed", "line"));
  };
  const ms = await byTurns(9, { "8 MB": ofSize(8), "16 MB": ofSize(16), "32 MB": ofSize(32) });
  return [
    {
      ...atMost("one long line, 32 MB against 8 MB", listed(ms, "ms"), ms["32 MB"] / ms["8 MB"], 5),
      goal: "linear: about 4×, not 16×",
    },
  ];
}

export async function latency(world) {
  const agent = await world.connect({
    env: { CLAUDE_ORCHESTRATOR_CLAUDE: flooder(world, { thenHang: true }), BLOCKS: "0" },
  });
  const floods = await world.connect({
    env: { CLAUDE_ORCHESTRATOR_CLAUDE: flooder(world, { thenHang: true }), BLOCKS: "100000" },
  });
  const p99With = (client) => async () => {
    const task_ids = (
      await client.call("dispatch_parallel", { tasks: Array(8).fill({ prompt: "go" }) })
    ).tasks.map(({ task_id }) => task_id);
    await sleep(300);
    const times = [];
    for (let call = 0; call < 2000; call++)
      times.push(
        await timed(async () =>
          insist((await client.status(task_ids[call % 8])).status === "running", "latency"),
        ),
      );
    await client.call("stop_task", { task_ids, cleanup: true });
    return quantile(times, 0.99);
  };
  const ms = await byTurns(5, { flooding: p99With(floods), idle: p99With(agent) });
  return [
    atMost("p99 of `get_task_status` while 8 tasks flood", listed(ms, "ms"), ms.flooding / ms.idle, 10),
  ];
}

export async function memory(world) {
  world.configure({ max_concurrent: 100 });
  const cli = flooder(world, { thenHang: true });
  const rows = [];
  for (const gigabytes of [1, 10]) {
    const agent = await world.connect({
      env: { CLAUDE_ORCHESTRATOR_CLAUDE: cli, BLOCKS: String((gigabytes * 1000) / 100 / BLOCK_MB) },
    });
    const { pid } = await world.daemon();
    const megabytes = (field) => residentMegabytes(pid, field);
    await sleep(1000);
    const idle = megabytes("VmRSS");
    await agent.call("dispatch_parallel", { tasks: Array(100).fill({ prompt: "go" }) });
    await until(
      async () => (await sleep(500), world.sh("ls $TMPDIR | grep -c sent- || true") === "100"),
      900_000,
    );
    insist((await agent.call("list_tasks", { status: "running" })).total === 100, "memory");
    const peak = megabytes("VmHWM");
    rows.push(
      atMost(
        `daemon memory, 100 live tasks and ${gigabytes} GB of output`,
        listed({ peak, idle }, "MB"),
        peak / idle,
        2,
      ),
    );
    await agent.close();
    await world.cli(["daemon", "stop", "--force"]);
    world.sh(`rm -r $TMPDIR/sent-* ${world.home}/tasks`);
  }
  return rows;
}
