import { PassThrough } from "node:stream";
import type { Observable } from "rxjs";
import type { TaskEvent } from "../events.js";

/** A command's stream for an async generator, which yields its events and gets its result, if it has one. */
export async function* resultOf<Result extends { type: "shell_result" }>(
  command$: Observable<TaskEvent | Result>,
): AsyncGenerator<TaskEvent, Result | undefined> {
  const queue = new PassThrough({ objectMode: true });
  command$.subscribe({
    next: (item) => queue.write(item),
    error: (error: Error) => queue.destroy(error),
    complete: () => queue.end(),
  });
  let result: Result | undefined;
  for await (const item of queue as AsyncIterable<TaskEvent | Result>) {
    if (item.type === "shell_result") result = item;
    else yield item;
  }
  return result;
}
