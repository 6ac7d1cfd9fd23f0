import { Observable, type OperatorFunction } from "rxjs";
import { NEWLINE, type Lines } from "./lines.js";
import { LongLine } from "./long-line.js";

const MAX_LINE_BYTES = 64 * 1024 * 1024;
const LONG_LINE_BYTES = 1024 * 1024;

const OVERSIZED = Buffer.from('{"type":"oversized_line"}\n');

/**
 * Regroups chunks to end in a newline: split2 scans its whole buffer again on every chunk, which
 * is quadratic in a line's length. A line past the limit becomes a note that it was skipped.
 */
export const wholeLines =
  (maxLineBytes = MAX_LINE_BYTES): OperatorFunction<Buffer, Lines> =>
  (chunk$) =>
    new Observable((subscriber) => {
      let parts: Buffer[] = [];
      let long: LongLine | undefined;
      let size = 0;
      const hold = (part: Buffer): void => {
        size += part.length;
        if (size > maxLineBytes) [parts, long] = [[], undefined];
        else if (part.length > 0) parts.push(part);
        if (size <= LONG_LINE_BYTES) return;
        for (const held of parts.splice(0)) (long ??= new LongLine(maxLineBytes)).add(held);
      };
      const release = (): void => {
        const line =
          size > maxLineBytes ? OVERSIZED : (long?.take() ?? Buffer.concat([...parts, Buffer.of(NEWLINE)]));
        [parts, long, size] = [[], undefined, 0];
        subscriber.next(line);
      };
      return chunk$.subscribe({
        next: (chunk) => {
          const end = chunk.lastIndexOf(NEWLINE) + 1;
          const start = size > 0 && end > 0 ? chunk.indexOf(NEWLINE) + 1 : 0;
          if (start > 0) {
            hold(chunk.subarray(0, start - 1));
            release();
          }
          if (start < end) subscriber.next(chunk.subarray(start, end));
          // Copied, or every idle task would keep its last 64 KB chunk alive.
          hold(end > 0 ? Buffer.from(chunk.subarray(end)) : chunk);
        },
        error: (error) => subscriber.error(error),
        complete: () => {
          if (size > 0) release();
          subscriber.complete();
        },
      });
    });
