import { setTimeout as sleep } from "node:timers/promises";
import { hasEnded } from "../../src/dashboard/format.js";
import { plan } from "./workload.js";

// What a daemon's death or a race may turn any call into.
const EXPECTED_REFUSALS = ["disconnected", "invalid_state"];

/** One window of the editor, with an erratic main agent. What it is told goes into the run's ledger. */
export class Editor {
  constructor(run, cwd, cli) {
    Object.assign(this, { run, options: { cwd, env: { CLAUDE_ORCHESTRATOR_CLAUDE: cli } } });
  }

  async reload() {
    if (this.agent) process.kill(this.agent.pid, "SIGKILL");
    this.agent = await this.run.world.connect(this.options);
  }

  async attempt(name, args) {
    const { answer, isError } = await this.agent.raw(name, args);
    if (isError && !EXPECTED_REFUSALS.includes(answer.error.code))
      this.run.faults.push(`${name}: ${answer.error.message}`);
    return isError ? undefined : answer;
  }

  /** Stops what a failed task has blocked. */
  async giveUp() {
    const { tasks } = await this.agent.call("list_tasks", { status: "blocked" });
    if (tasks.length === 0) return;
    await this.agent.call("stop_task", { task_ids: tasks.map(({ task_id }) => task_id) });
    await this.giveUp();
  }

  /** Dispatches a few tasks, meddles with them, and waits for them. */
  async round(isReal, count) {
    const { random, answered, tally } = this.run;
    const plans = Array.from({ length: count }, () => plan(this.run, ++this.run.serial, isReal));
    const requests = plans.map(({ prompt, name, isolation, verify, verify_retries }) => ({
      prompt,
      name,
      isolation,
      verify,
      verify_retries,
    }));
    const started = await this.attempt("dispatch_parallel", { tasks: requests });
    const ids = started?.tasks.map(({ task_id }) => task_id) ?? [];
    ids.forEach((id, index) => answered.set(id, plans[index]));
    tally[isReal ? "real" : "stand-in"] += ids.length;

    for (const task_id of [...ids]) {
      await sleep(random() * (isReal ? 600 : 40));
      const followUp = await this.meddle(task_id, answered.get(task_id));
      if (followUp) ids.push(followUp);
    }
    if (random() < 0.05) await this.reload().then(() => tally.reloads++);
    for (let waited; ids.length > 0 && waited?.timed_out !== false;) {
      waited = await this.attempt("wait_for_tasks", { task_ids: ids });
      for (const { task_id, status } of waited?.tasks ?? [])
        if (hasEnded(status)) answered.get(task_id).reported ??= status;
    }
    for (const task_id of ids)
      if (answered.get(task_id).file && random() < 0.5) await this.attempt("merge_task", { task_id });
  }

  async meddle(task_id, task) {
    const { random, answered, tally } = this.run;
    const roll = random();
    // Noted before the call, since one that is cut off may still have taken effect.
    if (roll < 0.16) task.mayBeStopped = true;
    if (roll < 0.08) return void ((await this.attempt("stop_task", { task_id })) && tally.stops++);
    if (roll < 0.16) {
      const sent = await this.attempt("send_instruction", { task_id, message: "carry on", verify: "" });
      if (sent) answered.set(sent.task_id, { isFollowUp: true });
      if (sent) tally["follow-ups"]++;
      return sent?.task_id;
    }
    if (roll < 0.26 && task.token) {
      task.mayBeSteered = true;
      task.wasSteered =
        (await this.attempt("steer_task", { task_id, message: "a word of advice" })) !== undefined;
      if (task.wasSteered) tally.steers++;
    } else if (roll < 0.3)
      await this.agent.client
        .subscribeResource({ uri: `orchestrator://tasks/${task_id}/log` })
        .catch(() => {});
  }
}
