const isHighSurrogate = (code: number): boolean => code >= 0xd800 && code <= 0xdbff;

/** Moves a cut that would halve a character to just before it. */
export const boundaryAt = (text: string, index: number): number =>
  isHighSurrogate(text.charCodeAt(index - 1)) && index < text.length ? index - 1 : index;

/** Goes through a Buffer because a slice would keep its whole parent string alive. */
const copyOf = (slice: string): string => Buffer.from(slice).toString();

export const clip = (text: string, limit: number): string =>
  text.length <= limit ? text : limit < 1 ? "" : copyOf(`${text.slice(0, boundaryAt(text, limit - 1))}…`);

export const clipStart = (text: string, limit: number): string =>
  text.length <= limit
    ? text
    : limit < 1
      ? ""
      : copyOf(`…${text.slice(boundaryAt(text, text.length - limit + 2))}`);

export function oneLine(text: string, limit: number): string {
  const head = text.trimStart().slice(0, limit * 2);
  return copyOf(clip(head.replace(/\s{2,}|[^\S ]/g, " ").trimEnd(), limit));
}

/** Decodes a hand-edited file, whichever byte order mark its editor gave it. */
export function decodeText(bytes: Buffer, options: { fatal?: boolean } = {}): string {
  const marked = { fffe: "utf-16le", feff: "utf-16be" }[bytes.toString("hex", 0, 2)];
  return new TextDecoder(marked, options).decode(bytes);
}

// The page uses the rest too, so it needs nothing of Node.

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** "a, b, c and 7 more", for messages that name files or tasks. */
export const someOf = (names: readonly string[], limit = 10): string =>
  names.slice(0, limit).join(", ") + (names.length > limit ? ` and ${names.length - limit} more` : "");

export const shellWord = (text: string): string =>
  /^[\w./][\w./-]*$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;

export const escapeOf = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
