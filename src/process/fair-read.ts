import type { Readable } from "node:stream";
import { Observable } from "rxjs";

// Node would read megabytes from each flooding pipe before it turned to a client's socket.
// Instead, streams take turns: one chunk in each turn of the event loop.
const turns = new Set<() => void>();

function takeTurn(): void {
  const [next] = turns;
  if (!next) return;
  turns.delete(next);
  if (turns.size > 0) setImmediate(takeTurn);
  next();
}

function queue(turn: () => void): void {
  if (turns.size === 0) setImmediate(takeTurn);
  turns.add(turn);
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
