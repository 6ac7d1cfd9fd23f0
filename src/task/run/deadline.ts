import {
  connect,
  distinctUntilChanged,
  EMPTY,
  endWith,
  ignoreElements,
  map,
  merge,
  type MonoTypeOperatorFunction,
  type Observable,
  takeUntil,
} from "rxjs";
import { countdown } from "../../system/awake-time.js";
import { fail, type TaskEvent } from "../events.js";
import type { TaskState } from "../state.js";
import type { Run } from "./run.js";

/** Fails a task that has worked for `timeout_seconds`. Waiting for an answer or a usage limit does not count. */
export const withDeadline = ({
  task,
  tick$,
}: Pick<Run, "task" | "tick$">): MonoTypeOperatorFunction<TaskEvent> =>
  connect((work$) =>
    merge(
      work$,
      deadline(task.state$, task.state, tick$).pipe(takeUntil(work$.pipe(ignoreElements(), endWith(true)))),
    ),
  );

export function deadline(
  state$: Observable<TaskState>,
  { spec, workedMs }: TaskState,
  tick$?: Observable<number>,
): Observable<TaskEvent> {
  const seconds = spec.options.timeout_seconds;
  if (seconds === undefined) return EMPTY;
  const counting$ = state$.pipe(
    map(({ requests }) => requests.length === 0),
    distinctUntilChanged(),
  );
  return countdown({ limitMs: () => seconds * 1000 - workedMs, counting$ }, tick$).pipe(
    map(() =>
      fail("timeout", `It ran for its limit of ${seconds} seconds (timeout_seconds) without finishing.`),
    ),
  );
}
