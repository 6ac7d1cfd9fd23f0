import { Observable, type MonoTypeOperatorFunction } from "rxjs";
import { REPLAY_LINES } from "../task/live-task.js";
import { beginsWith, endOfLine, type Lines } from "./lines.js";

// How long the newest lines of a flood may wait.
const HOLD_MS = 100;
const ASSISTANT = Buffer.from('{"type":"assistant"');
// A quote inside a JSON text is escaped, so neither is in one. A rare first letter makes the search fast.
const NOT_WORDS = ['_use"', 'king":'].map((text) => Buffer.from(text));

/** How many lines these are, if all are the model's words, with no tool call or thinking among them. */
function countChatter(lines: Buffer): number {
  let count = 0;
  for (let start = 0; start < lines.length; start = endOfLine(lines, start), count++)
    if (!beginsWith(ASSISTANT, lines, start)) return 0;
  return NOT_WORDS.some((mark) => lines.includes(mark)) ? 0 : count;
}

/**
 * Once a task's stored log is full, only the lines that fit its log buffer can ever be read. Of a run of
 * chatter the earlier ones are then counted, and not parsed.
 */
export const skimChatter =
  (isLogFull: () => boolean): MonoTypeOperatorFunction<Lines> =>
  (chunk$) =>
    new Observable((subscriber) => {
      const held: { lines: Lines; count: number }[] = [];
      let [heldCount, skipped] = [0, 0];
      let timer: NodeJS.Timeout | undefined;

      const hold = (lines: Lines, count: number): void => {
        if (held.length === 0) timer = setTimeout(flush, HOLD_MS);
        held.push({ lines, count });
        heldCount += count;
        while (held[0] && heldCount - held[0].count >= REPLAY_LINES) {
          heldCount -= held[0].count;
          skipped += held[0].count;
          held.shift();
        }
      };
      const flush = (): void => {
        clearTimeout(timer);
        if (skipped > 0) subscriber.next(JSON.stringify({ type: "skipped_lines", count: skipped }));
        [heldCount, skipped] = [0, 0];
        for (const { lines } of held.splice(0)) subscriber.next(lines);
      };

      subscriber.add(() => clearTimeout(timer));
      return chunk$.subscribe({
        next(lines) {
          const count = typeof lines !== "string" && isLogFull() ? countChatter(lines) : 0;
          if (count > 0) return hold(lines, count);
          flush();
          subscriber.next(lines);
        },
        error: (error) => subscriber.error(error),
        complete() {
          flush();
          subscriber.complete();
        },
      });
    });
