import { EMPTY, firstValueFrom, takeUntil } from "rxjs";
import { fail, type CheckOutcome } from "../../task/events.js";
import { fromProcedure, type Procedure } from "../../task/procedure.js";
import { stage, type Stage } from "../../task/run/run.js";
import { isHalted } from "../../task/state.js";
import type { CheckRun } from "../check-run.js";
import { checkWithOld, outcomeOfCheck, wantsProof } from "./with-old.js";

/** For `prove`: runs the check on the starting files, before the model is paid. One that cannot run fails here. */
export const precheck = (run: CheckRun): Stage =>
  stage(run, "verify_failed", () =>
    wantsProof(run.task.state) && !run.task.state.precheck ? fromProcedure(checkStart(run)) : EMPTY,
  );

async function* checkStart(run: CheckRun): Procedure {
  const { task, prechecks } = run;
  const { options, directory } = task.state.spec;
  const comparison = await run.worktree?.compare(run);
  if (!comparison) return;
  const key = JSON.stringify([comparison.startId, directory, options.setup, options.verify]);
  for (let known$; (known$ = prechecks.known(key));) {
    const outcome = await firstValueFrom(known$.pipe(takeUntil(task.halt$)), { defaultValue: undefined });
    if (isHalted(task.state)) return;
    if (outcome) return yield { type: "prechecked", outcome };
  }

  const report = prechecks.begin(key);
  let outcome: CheckOutcome | undefined;
  try {
    const result = yield* checkWithOld(
      run,
      comparison,
      "before",
      comparison.changes.map(({ path }) => path),
    );
    if (!result) return;
    const { ending, output } = result;
    // If the conversation has changed files, the command may be one that it has yet to write.
    if (result.couldNotRun && comparison.changes.length === 0) {
      yield {
        type: "verified",
        verification: {
          passed: false,
          attempts: 0,
          exit_code: result.code,
          output,
          log: result.log,
          before: "failed",
        },
      };
      return yield fail(
        "verify_failed",
        `verify ${ending} on the starting files, so the model was not paid for. Correct it, or setup.`,
        { next: [{ do: "continue", option: "verify" }] },
      );
    }
    yield { type: "prechecked", outcome: outcomeOfCheck(result) };
    if (!result.couldNotRun) outcome = outcomeOfCheck(result);
  } finally {
    report(outcome);
  }
}
