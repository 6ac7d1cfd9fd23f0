import { existsSync, readdirSync, readFileSync } from "node:fs";
import { hasEnded } from "../../src/dashboard/format.js";
import { until } from "../support/until.js";
import { procText } from "../support/world.js";
import { auditCosts, auditWork } from "./audit-work.js";

function untruthIn(plan, result, events, deaths) {
  const { status, error } = result;
  const [createdAt, endedAt] = [events[0].at, events.findLast(({ type }) => type === "ended").at];
  if (events.filter(({ type }) => type === "ended").length !== 1) return "ended more than once";
  if (plan.endsAnyhow) return undefined;
  if (plan.reported && plan.reported !== status) return `was reported as ${plan.reported}`;
  if (status === "stopped") return plan.mayBeStopped ? undefined : "was stopped by nobody";
  if (status === "interrupted")
    return deaths.some((at) => at >= createdAt - 50 && at <= endedAt)
      ? undefined
      : "was interrupted by nothing";
  // A follow-up may be given the prompt of a task that never began, and then plays that.
  if (plan.isFollowUp)
    return status === "completed" || ["crashed", "api_error"].includes(error.code)
      ? undefined
      : "failed as no script does";
  if (plan.error) return error?.code === plan.error ? undefined : `should have failed with ${plan.error}`;
  if (status !== "completed") return "should have completed";
  if (plan.wasSteered && !events.some(({ type }) => type === "delivered")) return "lost its steering";
  if (plan.file && !result.files_changed?.includes(plan.file)) return "lost its file";
  return plan.mayBeSteered || result.result === plan.token ? undefined : "has the wrong result";
}

export const descriptorsOf = (pid) => readdirSync(`/proc/${pid}/fd`).length;

/** Checks every task against what was planned and what was said, and looks for leftovers. Returns the count by status. */
export async function audit(run) {
  const { world, answered, deaths, faults, idleDescriptors } = run;
  await until(async () => (await world.daemon()).tasks === 0, 600_000);
  await Promise.all(world.agents.splice(0).map((agent) => agent.close()));
  const agent = await world.connect();
  const listed = new Map();
  for (
    let page = { next_offset: 0 };
    page.next_offset !== undefined;
    page.tasks.forEach((task) => listed.set(task.task_id, task))
  )
    page = await agent.call("list_tasks", { all_projects: true, offset: page.next_offset });

  const counts = {};
  for (const { task_id, status, error_code = status } of listed.values()) {
    counts[error_code] = (counts[error_code] ?? 0) + 1;
    if (!hasEnded(status)) faults.push(`${task_id} is still ${status}`);
  }
  for (const [task_id, plan] of answered) {
    if (!listed.has(task_id)) faults.push(`${task_id} was answered, and is lost`);
    if (!listed.has(task_id)) continue;
    const result = await agent.call("get_task_result", { task_id });
    const events = readFileSync(`${world.home}/tasks/${task_id}.ndjson`, "utf8")
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line));
    const untruth = untruthIn(plan, result, events, deaths);
    if (untruth) faults.push(`${task_id} ${untruth}: ${JSON.stringify(result)}`);
  }
  for (const user of run.users) await auditWork(run, user, agent, listed);
  if (run.realProject) auditCosts(run, run.realProject, listed);
  for (const name of world.worktrees()) {
    const folder = `${world.home}/worktrees/${name}`;
    const conversation = (id) => [
      listed.get(id),
      ...[...listed.values()]
        .filter((task) => task.resumed_from === id)
        .flatMap((task) => conversation(task.task_id)),
    ];
    const tasks = conversation(name);
    // By its files: after a kill its own HEAD may be behind them, until a follow-up begins.
    const results = await Promise.all(tasks.map(({ task_id }) => agent.call("get_task_result", { task_id })));
    const holdsWork = results.some(({ files_changed = [] }) =>
      files_changed.some((file) => existsSync(`${folder}/${file}`)),
    );
    if (!holdsWork || !tasks.some(({ unmerged }) => unmerged))
      faults.push(`the worktree ${name} is left with nothing to merge: ${JSON.stringify(results)}`);
  }

  await agent.close();
  const settles = (condition, fault) => until(condition, 10_000).catch(() => faults.push(fault()));
  const { pid, subscriptions } = await world.daemon();
  if (subscriptions !== 0) faults.push(`${subscriptions} subscriptions are left`);
  await settles(
    () => descriptorsOf(pid) <= idleDescriptors,
    () => `${descriptorsOf(pid) - idleDescriptors} descriptors are left`,
  );
  // The daemon, its watchdog, and after a crash the earlier watchdog, which is its parent.
  await settles(
    () => world.processes().length <= 3,
    () => `processes are left: ${world.processes().map((left) => procText(left, "cmdline"))}`,
  );
  return counts;
}
