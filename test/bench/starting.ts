import { readFileSync } from "node:fs";
import { acts } from "../support/each.js";
import { say, write } from "../support/model.js";
import { product } from "../support/programs.js";
import { atMost, byTurns, insist, listed, timed } from "./measure.js";
import { wrapperScript } from "./peers.js";
import { rawClient } from "./raw-client.js";

const BARE_SERVER = `
import { readFileSync } from "node:fs";
const tools = JSON.parse(readFileSync(process.argv[2], "utf8"));
process.stdin.on("data", (chunk) => {
  for (const { id, method } of String(chunk).trim().split("\\n").map((line) => JSON.parse(line)))
    if (id) process.stdout.write(JSON.stringify({ jsonrpc: "2.0", id, result: method === "tools/list" ? tools : {} }) + "\\n");
});`;

async function timeTo(world, [file, ...args], ask, options = undefined) {
  let client;
  const ms = await timed(async () => ask((client = await rawClient(world, file, args, options))));
  await client.close();
  return ms;
}

export async function start(world) {
  const { node } = product();
  const tools = await (await world.connect()).client.listTools();
  const bare = [node, world.write("bare.mjs", BARE_SERVER), world.write("tools.json", JSON.stringify(tools))];
  const listing = (command) => () => timeTo(world, command, (client) => client.request("tools/list"));
  const ms = await byTurns(41, {
    ours: listing([node, world.entry]),
    "bare Node": listing(bare),
    "claude-code-mcp": listing([node, wrapperScript()]),
    "claude mcp serve": listing([world.env.CLAUDE_ORCHESTRATOR_CLAUDE, "mcp", "serve"]),
  });
  const isAhead = ms.ours < Math.min(ms["claude-code-mcp"], ms["claude mcp serve"]);
  await world.closeClients();
  const stopped = (contender) => async () => (await world.cli(["daemon", "stop"]), contender());
  const cold = await byTurns(21, {
    ours: stopped(listing([node, world.entry])),
    "bare Node": stopped(listing(bare)),
  });
  return [
    {
      ...atMost(
        "spawn to `tools/list`, daemon up",
        listed(ms, "ms"),
        ms.ours / ms["bare Node"],
        1.3,
        isAhead,
      ),
      goal: "≤ 1.3× bare Node, ahead of every peer",
    },
    atMost("the same with no daemon running", listed(cold, "ms"), cold.ours / cold["bare Node"], 6),
  ];
}

export async function commands(world) {
  world.useStandIn();
  const agent = await world.connect();
  for (let n = 0; n < 10; n++) await agent.run(acts({ result: "done" }), { name: `task ${n}` });
  const input = JSON.stringify({ conversation_id: "chat", hook_event_name: "stop", status: "completed" });
  const printing = (args, text) => () =>
    timed(async () =>
      insist((await world.launch(product().node, args, { input }).done).stdout.includes(text), args),
    );
  const { list, hook, bare } = await byTurns(41, {
    list: printing([world.entry, "list"], "task 9"),
    hook: printing([world.entry, "cursor-hook"], "{}"),
    bare: printing([world.write("bare.mjs", 'process.stdout.write("{}")')], "{}"),
  });
  return [
    atMost(
      "`list` of ten tasks in a terminal, daemon up",
      listed({ ours: list, "bare Node": bare }, "ms"),
      list / bare,
      3,
    ),
    atMost(
      "a Cursor hook with nothing to do",
      listed({ ours: hook, "bare Node": bare }, "ms"),
      hook / bare,
      1.5,
    ),
  ];
}

export async function stored(world) {
  world.useStandIn();
  const agent = await world.connect();
  const { task_id } = await agent.run(acts({ lines: 20 }, { result: "done" }));
  await agent.close();
  await world.cli(["daemon", "stop"]);
  const record = readFileSync(`${world.home}/tasks/${task_id}.ndjson`, "utf8");
  for (let seq = 1; seq <= 10_000; seq++) {
    const id = `t${seq.toString(16).padStart(7, "0")}`;
    world.write(
      `${world.root}/full/tasks/${id}.ndjson`,
      record.replaceAll(task_id, id).replace('"seq":1}', `"seq":${seq}}`),
    );
  }
  const coldStart = (name, total) => async () => {
    const env = { CLAUDE_ORCHESTRATOR_HOME: `${world.root}/${name}` };
    const ms = await timeTo(
      world,
      [product().node, world.entry],
      async (client) => insist(JSON.parse(await client.call("list_tasks", {})).total === total, name),
      { env },
    );
    await world.cli(["daemon", "stop"], { env });
    return ms;
  };
  const ms = await byTurns(9, { "10,000": coldStart("full", 10_000), none: coldStart("empty", 0) });
  return [
    atMost("cold start and `list_tasks` with stored tasks", listed(ms, "ms"), ms["10,000"] / ms.none, 2),
  ];
}

export async function context(world) {
  const agent = await world.connect();
  const listing = await agent.client.listTools();
  const list = Buffer.byteLength(JSON.stringify(listing));
  const started = await agent.raw("dispatch_task", { prompt: "hello" });
  const waited = await agent.raw("wait_for_tasks");
  const [{ status, result }] = waited.answer.tasks;
  insist(status === "completed", waited.answer);
  const overhead = Buffer.byteLength(started.text + waited.text) - Buffer.byteLength(result);
  return [
    {
      work: "`tools/list`",
      figures: `${listing.tools.length} tools`,
      result: `${list} B`,
      goal: "≤ 16 KB",
      isMet: list <= 16_000,
    },
    {
      work: "dispatch and wait for one short task",
      figures: "beyond the result's text",
      result: `${overhead} B`,
      goal: "≤ 600 B",
      isMet: overhead <= 600,
    },
    await planOfTen(world, agent),
  ];
}

/** Calls and bytes from the dispatch to knowing the outcome. Each task reports a paragraph, and each check prints a hundred lines. */
async function planOfTen(world, agent) {
  world.repo();
  const report = "I added the module, wired it in and ran the tests. ".repeat(10);
  const tasks = Array.from({ length: 10 }, (_, n) => ({
    name: `task-${n}`,
    prompt: world.model.script([write(`${n}.txt`, n === 6 ? "broken\n" : "fine\n"), say(report)]),
  }));
  const verify = "seq -f 'ok %g - a test that passes' 100; ! grep -H broken *.txt";
  const started = await agent.raw("dispatch_parallel", {
    tasks,
    defaults: { verify },
    land: { branch: "night" },
  });
  await agent.wait(started.answer.landing.task_id);
  const outcome = await agent.raw("get_report");
  const rows = outcome.answer.tasks.filter(({ name }) => name.startsWith("task-"));
  const [failed, ...rest] = rows;
  insist(failed.name === "task-6" && failed.why.includes("6.txt:broken"), failed);
  insist(rest.length === 9 && rest.every(({ state }) => state === "landed"), rest);
  const sizes = [started, outcome].map(({ text }) => Buffer.byteLength(text));
  const bytes = sizes[0] + sizes[1];
  return {
    work: "ten tasks of which one fails: dispatch to the outcome",
    figures: `${sizes.length} calls, waits aside: \`dispatch_parallel\` ${sizes[0]} B; \`get_report\` ${sizes[1]} B`,
    result: `${bytes} B`,
    goal: "≤ 3 calls, ≤ 8 KB",
    isMet: sizes.length <= 3 && bytes <= 8000,
  };
}
