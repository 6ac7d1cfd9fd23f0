import { setTimeout as sleep } from "node:timers/promises";
import { acts } from "../support/each.js";
import { bash, say } from "../support/model.js";
import { Editor } from "./editor.js";

export const BRANCH = "night";
export const BREAKAGE = "breaks-the-check";

const DEFAULTS = {
  isolation: "worktree",
  setup: "mkdir deps && echo installed > deps/lib",
  setup_inputs: ["lock"],
  verify: "test -f deps/lib",
};

/** It also fails every third time in a folder, for no reason. */
const checkOf = ({ marks }) =>
  `runs=${marks}/runs-$(basename $PWD); echo >> $runs; test $(($(wc -l < $runs) % 3)) != 1 && test -f deps/lib && ! grep -qs ${BREAKAGE} work-*`;

/** A main agent that hands over plans, and lands, merges and undoes their work. */
export class Planner extends Editor {
  /**
   * Its subagent leaves a mark outside its folder once it has written its work. For a branch, the mark has the user's
   * lines that it started with. Only a landing's task breaks the check, or main would soon be red for good.
   */
  task(isReal, land) {
    const { world, random, marks, tally } = this.run;
    const name = `work-${++this.run.serial}`;
    const script = [
      `echo ${name}. ${land && random() < 0.1 ? BREAKAGE : ""} > ${name}`,
      `{ ${land?.branch ? "cat notes.txt draft-* | grep ^user-;" : ""} true; } > ${marks}/${name} 2>/dev/null`,
      ...(random() < 0.3 ? [`sed -i '${1 + 3 * Math.floor(random() * 10)}s/$/ +/' notes.txt`] : []),
      ...(random() < 0.3 ? ["git add -A", "git commit -qm work"] : []),
    ].join(" && ");
    const [prove, isSandboxed] = [random() < 0.4, isReal && random() < 0.5];
    tally.proofs += Number(prove);
    tally.sandboxed += Number(isSandboxed);
    return {
      name,
      prove,
      permission: isSandboxed ? "sandboxed" : "full",
      prompt: isReal
        ? world.model.script([bash(script), say("done")])
        : acts({ shell: script }, { result: "done" }),
    };
  }

  /** A merge is over too soon for many kills to meet it by chance. */
  underFire(name, args) {
    const { random, kill } = this.run;
    if (random() < 0.25) setTimeout(kill, random() * 200);
    return this.attempt(name, args);
  }

  async settle() {
    // After too many crashes in a minute, a plan waits for `resume`.
    while ((await this.attempt("wait_for_tasks", {}))?.timed_out !== false)
      await this.run.world.cli(["resume"], this.options);
  }

  async round(isReal, count) {
    const { world, random, answered, tally } = this.run;
    const verify = checkOf(this.run);
    // A plan hands conflicts and breaks back unless it is told to hold them. These subagents mend nothing.
    const plan = { verify, on_failure: random() < 0.3 ? "hold" : undefined };
    const land = [{ ...plan, branch: BRANCH }, { ...plan, branch: BRANCH }, plan, undefined][
      Math.floor(random() * 4)
    ];
    const tasks = Array.from({ length: count }, () => this.task(isReal, land));
    if (random() < 0.3) tasks[1].after = [tasks[0].name];
    const started = await this.attempt("dispatch_parallel", { tasks, defaults: DEFAULTS, land });
    if (!started) return;
    tally[isReal ? "real" : "stand-in"] += count;
    for (const { task_id } of started.tasks) answered.set(task_id, { endsAnyhow: true });

    await this.settle();
    await world.cli(["resume"], this.options);
    await this.settle();
    const merged = land && !land.branch ? [started.landing.task_id] : [];
    if (land) tally.landings++;
    else
      for (const { name } of tasks) {
        if (!(await this.underFire("merge_task", { task_id: name, accept: ["unfinished"] }))?.merged)
          continue;
        merged.push(name);
        tally.merges++;
      }
    for (const task_id of merged) {
      await sleep(random() * 300);
      if (random() < 0.4 && (await this.underFire("undo_merge", { task_id }))?.undone) tally.undos++;
    }
  }
}
