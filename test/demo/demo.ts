// npm run demo [-- --live]
import { parseArgs } from "node:util";
import { safe } from "../../src/cli/terminal.js";
import { dollars, hasEnded } from "../../src/client/format.js";
import { build } from "../support/programs.js";
import { World } from "../support/world.js";
import { LIVE_LIMITS, liveWorld } from "./account.js";
import { FILES, TASKS } from "./scratch-repo.js";

const { live } = parseArgs({ options: { live: { type: "boolean" } } }).values;
console.log(
  live
    ? "Live: four small tasks on your own Claude account, each capped at $0.50."
    : "The server, the Claude CLI, git and the tests are real. The model is a scripted one on loopback:\nno account is used, and the costs shown are not charged. With `-- --live` it is your own account.",
);
if (!process.env.TEST_NO_BUILD) build();
const world = await (live ? liveWorld() : World.create());
process.once("SIGINT", () => world.destroy().finally(() => process.exit(130)));

function testCounts() {
  const report = world.sh("node --test --test-reporter=tap || true");
  const [passed, failed] = ["pass", "fail"].map((word) =>
    Number(new RegExp(`^# ${word} (\\d+)`, "m").exec(report)[1]),
  );
  return { isGreen: passed > 0 && failed === 0, text: `${passed} of ${passed + failed} tests pass` };
}

/** Prints each task's new log lines until all have ended or are blocked. */
async function follow(agent, tasks) {
  for (let isDone = false; !isDone;) {
    const waited = await agent.call("wait_for_tasks", {
      task_ids: tasks.map(({ task_id }) => task_id),
      timeout_seconds: 0.2,
    });
    for (const task of tasks) {
      const { logs, log_cursor, request } = await agent.call("get_task_status", {
        task_id: task.task_id,
        logs_after: task.cursor ?? 0,
      });
      task.cursor = log_cursor;
      for (const line of logs) console.log(`  ${task.name.padEnd(8)}${safe(line)}`);
      if (request)
        await agent.call("answer_task", { task_id: task.task_id, request_id: request.id, allow: false });
    }
    isDone = waited.tasks.every(({ status }) => hasEnded(status) || status === "blocked");
  }
}

try {
  world.repo(FILES);
  console.log(
    `\nA scratch repository: ${testCounts().text}.\n\nThree tasks side by side, each in its own worktree, and a fourth after them:`,
  );
  const agent = await world.connect();
  const requests = TASKS.map(({ steps, prompt, ...options }) => ({
    ...options,
    ...(live ? { prompt, ...LIVE_LIMITS } : { prompt: `${prompt} ${world.model.script(steps)}` }),
    isolation: "worktree",
    protect: ["test/**"],
  }));
  const tasks = (await agent.call("dispatch_parallel", { tasks: requests })).tasks.map((task, index) => ({
    ...task,
    name: TASKS[index].name,
  }));
  await follow(agent, tasks);

  console.log("\nOutcomes, and merges into the working tree:");
  for (const { name, task_id } of tasks) {
    const { status, cost_usd, error, verification } = await agent.wait(task_id);
    const merge = status === "completed" && (await agent.call("merge_task", { task_id }));
    const outcome = merge
      ? `verified at attempt ${verification.attempts}; ${merge.merged ? `merged ${merge.files}` : `conflicts in ${merge.conflicts}`}`
      : (error?.message ?? "");
    console.log(`  ${name.padEnd(8)}${status}  ${dollars(cost_usd)}  ${safe(outcome)}`);
  }
  const { isGreen, text } = testCounts();
  console.log(`\nThe scratch repository: ${text}.`);
  process.exitCode = isGreen ? 0 : 1;
} catch (error) {
  console.error(`\nThe demo failed: ${error.message}`);
  process.exitCode = 1;
} finally {
  await world.destroy();
}
