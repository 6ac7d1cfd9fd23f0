import type { Readable } from "node:stream";
import { defer, mergeAll, Observable, type ObservableInput } from "rxjs";

/** Like `defer`, for a factory that is async. */
export const deferAsync = <T>(make: () => Promise<ObservableInput<T>>): Observable<T> =>
  defer(make).pipe(mergeAll());

// Node would read megabytes from each flooding pipe before it turned to a client's socket.
// Instead they are read round-robin, one chunk in each pass of the event loop.
const pendingReads = new Set<() => void>();

function readNext(): void {
  const [read] = pendingReads;
  if (!read) return;
  pendingReads.delete(read);
  if (pendingReads.size > 0) setImmediate(readNext);
  read();
}

function queue(read: () => void): void {
  if (pendingReads.size === 0) setImmediate(readNext);
  pendingReads.add(read);
}

/** A stream's chunks. A broken pipe counts as its end. */
export const chunksOf = (stream: Readable): Observable<Buffer> =>
  new Observable((subscriber) => {
    const read = (): void => {
      const chunk = stream.read() as Buffer | null;
      if (chunk) subscriber.next(chunk);
    };
    const finish = (): void => subscriber.complete();
    stream
      .on("readable", () => queue(read))
      .on("end", finish)
      .on("close", finish)
      .on("error", finish);
    return () => stream.destroy();
  });
