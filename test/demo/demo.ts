// npm run demo [-- --live]
import { parseArgs } from "node:util";
import { safe } from "../../src/cli/terminal.js";
import { hasEnded } from "../../src/dashboard/format.js";
import { build } from "../support/programs.js";
import { until } from "../support/until.js";
import { World } from "../support/world.js";
import { LIVE_LIMITS, liveWorld } from "./account.js";
import { FILES, TASKS } from "./scratch-repo.js";

const { live } = parseArgs({ options: { live: { type: "boolean" } } }).values;
console.log(
  live
    ? "Live: three small tasks and a fix on your own Claude account, each capped at $0.50."
    : "The server, the Claude CLI, git and the tests are real. The model is a scripted one on loopback:\nno account is used, and the costs shown are not charged. With `-- --live` it is your own account.",
);
if (!process.env.TEST_NO_BUILD) build();
const world = await (live ? liveWorld() : World.create({ onDefaults: true }));
process.once("SIGINT", () => world.destroy().finally(() => process.exit(130)));

function testCounts(folder) {
  const report = world.sh("node --test --test-reporter=tap || true", folder);
  const [passed, failed] = ["pass", "fail"].map((word) =>
    Number(new RegExp(`^# ${word} (\\d+)`, "m").exec(report)[1]),
  );
  return { isGreen: passed > 0 && failed === 0, text: `${passed} of ${passed + failed} tests pass` };
}

/** Prints the new log lines of every task, the landing's fixes too, until the landing has ended. */
async function follow(agent, landing) {
  const cursors = new Map();
  for (let isDone = false; !isDone;) {
    const waited = await agent.call("wait_for_tasks", { task_ids: [landing], timeout_seconds: 0.2 });
    isDone = hasEnded(waited.tasks[0].status);
    const { tasks } = await agent.call("list_tasks");
    for (const { task_id, name = "landing" } of tasks.toReversed()) {
      const { logs, log_cursor, request } = await agent.call("get_task_status", {
        task_id,
        logs_after: cursors.get(task_id) ?? 0,
      });
      cursors.set(task_id, log_cursor);
      for (const line of logs) console.log(`  ${name.padEnd(9)}${safe(line)}`);
      if (request) await agent.call("answer_task", { task_id, request_id: request.id, allow: false });
    }
  }
}

let hasReceiptStarted = false;

/** The story needs `receipt` to start before `rename` has landed, and to end after that. */
function paced(name, [first, ...rest]) {
  const hasRenameLanded = () => world.sh("git grep -c formatPrice night -- 2>/dev/null || true") !== "";
  const waits = {
    rename: () => until(() => hasReceiptStarted),
    receipt: () => ((hasReceiptStarted = true), until(hasRenameLanded)),
  };
  return [async () => (await waits[name]?.(), first), ...rest];
}

/** On default settings. Where those refuse a plan for want of a sandbox, the subagents may only edit. */
async function handOver(agent) {
  const plan = {
    defaults: { verify: "node --test", ...(live && LIVE_LIMITS) },
    tasks: TASKS.map(({ steps, prompt, ...options }) => ({
      ...options,
      prompt: live ? prompt : `${prompt} ${world.model.script(paced(options.name, steps))}`,
    })),
    land: { branch: "night" },
  };
  return agent.call("dispatch_parallel", plan).catch((error) => {
    if (error.code !== "sandbox_unavailable") throw error;
    console.log(
      '  There is no sandbox here (`claude-orchestrator doctor` says why), so the demo passes permission "ask".',
    );
    return agent.call("dispatch_parallel", { ...plan, defaults: { ...plan.defaults, permission: "ask" } });
  });
}

try {
  world.repo(FILES);
  world.sh("git config user.name You; git config user.email you@example.com");
  console.log(
    `\nA scratch repository: ${testCounts().text}.\n\nOne call hands over three tasks, and asks for a branch that is green as a whole:`,
  );
  const agent = await world.connect();
  const { landing } = await handOver(agent);
  await follow(agent, landing.task_id);
  const { status, landed, error } = await agent.wait(landing.task_id);

  console.log(`\nThe morning's report:\n${(await world.cli(["report"])).stdout}`);
  if (landed.length === 0) throw new Error(safe(error?.message ?? "Nothing landed."));
  console.log(
    `The branch night:\n${safe(world.sh("git log --reverse --format='  %h %an: %s' main..night"))}`,
  );
  const morning = `${world.root}/morning`;
  world.sh(`git clone -q -b night . ${morning}`);
  const { isGreen, text } = testCounts(morning);
  console.log(`\nOn that branch ${text}. Your own files: ${world.sh("git status --short") || "untouched"}.`);
  process.exitCode = isGreen && status === "completed" ? 0 : 1;
} catch (error) {
  console.error(`\nThe demo failed: ${error.message}`);
  process.exitCode = 1;
} finally {
  await world.destroy();
}
