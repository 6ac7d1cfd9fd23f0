// The one place where async generators meet RxJS.
import { catchError, concatMap, EMPTY, Observable } from "rxjs";
import type { TaskEvent } from "./events.js";

/** Asks the adapter to pass on a stream's events, and to resume the procedure once that has completed. */
interface Follow {
  type: "follow";
  event$: Observable<TaskEvent>;
}

export type Yielded = TaskEvent | Follow;

/** Work in steps. Each event that it yields is journalled before it makes its next change on disk. */
export type Procedure<Result = void> = AsyncGenerator<Yielded, Result, void>;

/** Unsubscribing ends the stream that the procedure is following, and runs its `finally` blocks. */
export const fromProcedure = (procedure: Procedure): Observable<TaskEvent> =>
  new Observable((subscriber) => {
    const onError = (error: unknown): void => subscriber.error(error);
    const onStep = ({ done, value }: IteratorResult<Yielded, void>): void => {
      if (done || subscriber.closed) return subscriber.complete();
      if (value.type === "follow") {
        const next = (event: TaskEvent): void => subscriber.next(event);
        return subscriber.add(value.event$.subscribe({ next, error: onError, complete: resume }));
      }
      subscriber.next(value);
      resume();
    };
    const resume = (): void => void (subscriber.closed || procedure.next().then(onStep).catch(onError));
    resume();
    // Nobody is left to hear of a fault in the cleanup.
    return () => void procedure.return().catch(() => undefined);
  });

/** Runs a command inside a procedure: passes on its events, and returns its result, if it has one. */
// eslint-disable-next-line @typescript-eslint/require-await -- a procedure can only delegate to another one
export async function* resultOf<Result extends { type: "shell_result" }>(
  command$: Observable<TaskEvent | Result>,
): Procedure<Result | undefined> {
  const outcome: { result?: Result; error?: unknown } = {};
  const event$ = command$.pipe(
    concatMap((item) => (item.type === "shell_result" ? ((outcome.result = item), []) : [item])),
    catchError((error: unknown) => ((outcome.error = error), EMPTY)),
  );
  yield { type: "follow", event$ };
  // Thrown here, so that the procedure's own `catch` and `finally` blocks see it.
  if ("error" in outcome) throw outcome.error;
  return outcome.result;
}
