import {
  concat,
  concatMap,
  defer,
  EMPTY,
  finalize,
  first,
  startWith,
  Subject,
  takeUntil,
  type Observable,
} from "rxjs";
import { log, type TaskEvent } from "../task/events.js";
import type { Run } from "../task/run/run.js";
import { isHalted } from "../task/state.js";
import type { ShellOptions, ShellResult } from "./shell.js";

export type CheckResult = ShellResult & { isFlaky: boolean };

/**
 * Runs a check, whose result comes last unless the task halts. Two checks can fail each other, as over a port,
 * so one that failed in company is run again alone, which costs nothing.
 */
export function runCheck(
  { task, shell, checkLock }: Pick<Run, "task" | "shell" | "checkLock">,
  script: string,
  options: ShellOptions,
): Observable<TaskEvent | CheckResult> {
  const attempt = (isAlone: boolean): Observable<TaskEvent | CheckResult> =>
    defer(() => {
      let isInDoubt = false;
      const run$ = checkLock.hold(task.state.spec.project, isAlone, task.halt$, (hadCompany) =>
        shell(script, options).pipe(
          concatMap((event): (TaskEvent | CheckResult)[] => {
            if (event.type !== "shell_result") return [event];
            if (isHalted(task.state)) return [];
            isInDoubt = event.code !== 0 && !event.couldNotRun && hadCompany();
            if (isInDoubt)
              return [log(`the check ${event.ending} beside another one: running it again alone`)];
            return [{ ...event, isFlaky: isAlone && event.code === 0 }];
          }),
        ),
      );
      return concat(
        run$,
        defer(() => (isInDoubt ? attempt(true) : EMPTY)),
      );
    });
  return attempt(false);
}

interface Holder {
  project: string;
  isAlone: boolean;
  isRunning: boolean;
  hadCompany: boolean;
}

/** A project's checks run side by side, but one can ask to run alone. They are served in the order asked. */
export class CheckLock {
  private holders: Holder[] = [];
  private readonly left$ = new Subject<void>();

  /** `work` can ask whether another check has run beside it. If `halt$` fires first, it never runs. */
  hold<T>(
    project: string,
    isAlone: boolean,
    halt$: Observable<unknown>,
    work: (hadCompany: () => boolean) => Observable<T>,
  ): Observable<T> {
    return defer(() => {
      const me = { project, isAlone, isRunning: false, hadCompany: false };
      this.holders.push(me);
      const mayRun = (): boolean =>
        !this.holders
          .slice(0, this.holders.indexOf(me))
          .some((other) => other.project === project && (isAlone || other.isAlone));
      return this.left$.pipe(
        startWith(undefined),
        first(mayRun),
        takeUntil(halt$),
        concatMap(() => {
          for (const other of this.holders)
            if (other.project === project && other.isRunning) other.hadCompany = me.hadCompany = true;
          me.isRunning = true;
          return work(() => me.hadCompany);
        }),
        finalize(() => {
          this.holders = this.holders.filter((other) => other !== me);
          this.left$.next();
        }),
      );
    });
  }
}
