import { concat, concatMap, defer, EMPTY, type Observable } from "rxjs";
import { log, type TaskEvent } from "../task/events.js";
import type { ShellOptions, ShellResult } from "../task/ports.js";
import { isHalted } from "../task/state.js";
import type { CheckRun } from "./check-run.js";

export type CheckResult = ShellResult & { isFlaky: boolean };

/**
 * Runs a check, whose result comes last unless the task halts. Two checks can fail each other, as over a port,
 * so one that failed beside another is run again alone, which costs nothing.
 */
export function runCheck(
  { task, shell, checkLock }: Pick<CheckRun, "task" | "shell" | "checkLock">,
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
