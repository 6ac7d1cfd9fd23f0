// The check on a task's starting files: what `prove` compares with, and what a plan excuses.
import { EMPTY, firstValueFrom, takeUntil } from "rxjs";
import type { Action } from "../system/fact.js";
import { fail } from "../task/events.js";
import { fromProcedure, type Procedure } from "../task/procedure.js";
import { stage, type Stage } from "../task/run/run.js";
import { checkOf, isHalted, type TaskState } from "../task/state.js";
import type { Comparison } from "../work/comparison.js";
import { failsOnlyByName, whyNotExcused } from "./blame.js";
import type { CheckRun } from "./check-run.js";
import {
  causeOf,
  hasPassed,
  howToChange,
  someNames,
  verified,
  type CheckResult,
  type CommandResult,
} from "./result.js";
import { startKey } from "./starting-runs.js";
import { checkWithOld } from "./with-old.js";

/** Whether the task shares the command with the rest of a plan, and so need not mend its old failures. */
export const isShared = ({ spec }: TaskState, { script }: Pick<CommandResult, "script">): boolean =>
  spec.sharedChecks?.includes(script) ?? false;

/** Gives no result if the task halts. Tasks that start alike share one run, unless it must be `fresh`. */
export async function* startingRun(
  run: CheckRun,
  comparison: Comparison,
  fresh = false,
): Procedure<CheckResult | undefined> {
  const { task, startingRuns } = run;
  const scripts = checkOf(task.state) ?? [];
  const key = startKey(comparison.startId, task.state.spec, scripts);
  for (let known$; !fresh && (known$ = startingRuns.known(key, task.state.createdAt));) {
    const known = await firstValueFrom(known$.pipe(takeUntil(task.halt$)), { defaultValue: undefined });
    if (known || isHalted(task.state)) return known;
  }
  const report = startingRuns.begin(key);
  let result: CheckResult | undefined;
  try {
    const old = comparison.changes.map(({ path }) => path);
    return (result = yield* checkWithOld(run, comparison, { name: "before", scripts, old }));
  } finally {
    report(result);
  }
}

/** Runs before the model is paid, and fails the task if no work of its own could pass. */
export const checkStart = (run: CheckRun): Stage =>
  stage(run, "verify_failed", () => {
    const { state } = run.task;
    const isWanted = checkOf(state)?.some(
      (script) => state.spec.options.prove || isShared(state, { script }),
    );
    return isWanted && !state.precheck ? fromProcedure(noteStart(run)) : EMPTY;
  });

async function* noteStart(run: CheckRun): Procedure {
  const comparison = await run.worktree?.compare(run);
  const result = comparison && (yield* startingRun(run, comparison));
  if (!result) return;
  const { state } = run.task;
  const { spec } = state;
  const shared = result.filter((one) => !one.passed && isShared(state, one));
  // If the conversation has changed files, the command may be one that it has yet to write.
  const unusable = comparison.changes.length === 0 ? result.find((one) => one.unusable) : undefined;
  // A follow-up may be the user's request to mend it.
  const broken = spec.resumedFrom ? undefined : shared.find((one) => !failsOnlyByName(one));
  const obstacle = unusable ?? broken;
  if (!obstacle) {
    const excused = shared.every(failsOnlyByName)
      ? someNames(shared.flatMap(({ failing }) => failing))
      : undefined;
    return yield { type: "prechecked", outcome: { passed: hasPassed(result), excused } };
  }
  const source = howToChange(obstacle, "verify", spec, run.settings.lenient().defaults);
  const way = unusable
    ? source
    : `${whyNotExcused(obstacle)} Mend that, or have this task mend it. ${source}`;
  // A follow-up keeps its commands, so one that never ends has to be replaced.
  const isToReplace = unusable && (!spec.sharedChecks || unusable.unusable === "watches");
  const next: Action[] = [{ do: "continue", option: isToReplace ? "verify" : undefined }];
  yield verified([obstacle], { attempts: 0, before: "failed" });
  yield fail(
    "verify_failed",
    `Nothing was paid: on the starting files, ${causeOf(obstacle).replace(/\.?$/, ".")} ${way.trim()}`,
    { next },
  );
}
