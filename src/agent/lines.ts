/** Whole lines as bytes, or one long line as text. */
export type Lines = Buffer | string;

export const NEWLINE = 10;

export const endOfLine = (lines: Buffer, start: number): number =>
  lines.indexOf(NEWLINE, start) + 1 || lines.length;

// Several times as fast as Buffer.compare, which leaves JavaScript for every line.
export function beginsWith(prefix: Buffer, bytes: Buffer, start: number): boolean {
  for (let at = prefix.length - 1; at >= 0; at--) if (bytes[start + at] !== prefix[at]) return false;
  return true;
}
