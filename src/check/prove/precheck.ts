import { AsyncSubject, EMPTY, firstValueFrom, takeUntil, type Observable } from "rxjs";
import { fail, type CheckOutcome, type TaskEvent } from "../../task/events.js";
import { stage, type Run, type Stage } from "../../task/run/run.js";
import { isHalted } from "../../task/state.js";
import { outcomeOfCheck, trial, wantsProof } from "./trial.js";

/** For `prove`: runs the check on the starting files, before the model is paid. One that cannot run fails here. */
export const precheck = (run: Run): Stage =>
  stage(run, "verify_failed", () =>
    wantsProof(run.task.state) && !run.task.state.precheck ? checkStart(run) : EMPTY,
  );

async function* checkStart(run: Run): AsyncGenerator<TaskEvent, void, void> {
  const { task, prechecks } = run;
  const { options, directory } = task.state.spec;
  const comparison = await run.workspace.compare(run);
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
    const result = yield* trial(
      run,
      comparison,
      "before",
      comparison.changes.map(({ path }) => path),
    );
    if (!result) return;
    const { ending, output } = result;
    // Once there is work, the command may be part of it.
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

const REMEMBERED = 200;
// What a check says also depends on things outside the files, such as a database that was down.
const REMEMBERED_MS = 3600_000;

/** The outcomes of checks on starting files, so that tasks which start alike run theirs once. */
export class Prechecks {
  private readonly outcomes = new Map<
    string,
    { at: number; outcome$: AsyncSubject<CheckOutcome | undefined> }
  >();

  /** Waits for a run that is under way. Gives nothing if there is none, or it came to nothing. */
  known(key: string): Observable<CheckOutcome | undefined> | undefined {
    const entry = this.outcomes.get(key);
    return entry && Date.now() - entry.at < REMEMBERED_MS ? entry.outcome$ : undefined;
  }

  /** Returns the function by which the run reports its outcome. */
  begin(key: string): (outcome: CheckOutcome | undefined) => void {
    const outcome$ = new AsyncSubject<CheckOutcome | undefined>();
    this.outcomes.delete(key);
    this.outcomes.set(key, { at: Date.now(), outcome$ });
    for (const old of [...this.outcomes.keys()].slice(0, -REMEMBERED)) this.outcomes.delete(old);
    return (outcome) => {
      if (!outcome) this.outcomes.delete(key);
      outcome$.next(outcome);
      outcome$.complete();
    };
  }
}
