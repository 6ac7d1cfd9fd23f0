// Lines from a stream of bytes, in linear time and bounded memory. The relay uses this, so it imports nothing.

export const NEWLINE = 10;

const KEPT_END_BYTES = 8000;

export interface LineLimit {
  /** Applies to a line that spans chunks, so it should be no less than a chunk's size. */
  maxBytes: number;
  /** Gets the two ends of a longer line. The rest of that line is not kept. */
  overlong: (head: Buffer, tail: Buffer) => void;
}

export interface LineReader {
  write: (chunk: Buffer) => void;
  /** Passes on a last line that has no newline. */
  end: () => void;
}

/** Regroups chunks so that each holds only whole lines, and ends in a newline. */
export function readWholeLines(onLines: (lines: Buffer) => void, limit?: LineLimit): LineReader {
  let parts: Buffer[] = [];
  let size = 0;
  let head: Buffer | undefined;

  const hold = (part: Buffer): void => {
    if (part.length > 0) parts.push(part);
    size += part.length;
    if (!limit || size <= limit.maxBytes) return;
    head ??= Buffer.concat(parts, Math.min(size, KEPT_END_BYTES));
    parts = [Buffer.from(Buffer.concat(parts).subarray(-KEPT_END_BYTES))];
  };
  const release = (): void => {
    const [line, overlongHead] = [Buffer.concat([...parts, Buffer.of(NEWLINE)]), head];
    [parts, size, head] = [[], 0, undefined];
    if (overlongHead) limit?.overlong(overlongHead, line.subarray(0, -1));
    else onLines(line);
  };

  return {
    write(chunk) {
      const end = chunk.lastIndexOf(NEWLINE) + 1;
      if (end === 0) return hold(chunk);
      const start = size > 0 ? chunk.indexOf(NEWLINE) + 1 : 0;
      if (start > 0) {
        hold(chunk.subarray(0, start - 1));
        release();
      }
      if (start < end) onLines(chunk.subarray(start, end));
      // Copied, or every idle stream would keep its last 64 KB chunk alive.
      hold(Buffer.from(chunk.subarray(end)));
    },
    end() {
      if (size > 0) release();
    },
  };
}

/** Calls `onLine` with the text of each line, without its LF or CRLF. */
export const readTextLines = (onLine: (line: string) => void, limit?: LineLimit): LineReader =>
  readWholeLines((lines) => {
    for (const line of lines.toString().split(/\r?\n/).slice(0, -1)) onLine(line);
  }, limit);
