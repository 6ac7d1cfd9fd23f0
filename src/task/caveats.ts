// What a subagent says that a reviewer must know: the lines of its last message that begin with "CAVEAT:".
import { Lexer, type MarkedToken, type Token } from "marked";
import { oneLine } from "../system/text.js";

const MAX_CAVEATS = 8;
const CAVEAT_LENGTH = 300;
const SEARCHED_LENGTH = 100_000;

/** Models make the word bold or a heading, number it, and put a sign before it. */
const LABEL = /^[^\p{L}\p{N}"'“]{0,12}caveats?(?: #?\d+)?[*_`]*(?: ?:[*_]*|\s[-–—]\s|$)\s*/iu;
const NONE =
  /^[*_`(]*(?:none|nothing|n\/a|no caveats?)(?: (?:known|found|identified|to (?:report|note|add)))?[*_`)]*(?:$|\s?[.!(–—]|\s-\s)/i;

/** A line that begins in lower case goes on from the one before. */
const linesOf = (text: string): string[] => text.trim().split(/\n(?![ \t]*(?!caveat)\p{Ll})/u);

function textAfterLabel(line: string): string | undefined {
  const label = LABEL.exec(line)?.[0];
  if (label === undefined) return undefined;
  const text = line.slice(label.length).replaceAll(/\*\*(\S.*?)\*\*/g, "$1");
  // The mark that opens the label may close at the end of the line, or just after the colon.
  const mark = /[*_`]+(?=c)/i.exec(label)?.[0];
  if (!mark || label.split(mark).length > 2) return text;
  return text.replace(mark, "");
}

function caveatsAmong(tokens: Token[]): string[] {
  const found: string[] = [];
  // A label with nothing after it is the heading of the next list or paragraph.
  let isAnnounced = false;
  for (const token of tokens as MarkedToken[]) {
    if (token.type === "space") continue;
    if (token.type === "list")
      found.push(
        ...token.items.flatMap(({ text, tokens }) =>
          isAnnounced ? (textAfterLabel(text) ?? text) : caveatsAmong(tokens),
        ),
      );
    if (token.type === "blockquote") found.push(...caveatsAmong(token.tokens));
    if (token.type === "paragraph" || token.type === "text" || token.type === "heading")
      for (const line of linesOf(token.text)) {
        const text: string | undefined =
          textAfterLabel(line) ?? (isAnnounced && token.type !== "heading" ? line : undefined);
        if (text) found.push(text);
        isAnnounced = text === "";
      }
    else isAnnounced = false;
  }
  return found;
}

function caveatsOfMessage(message: string): string[] {
  try {
    return caveatsAmong(new Lexer().blockTokens(message));
  } catch {
    // Thousands of nested quotes overflow the stack, and must not keep a task from ending.
    return linesOf(message).flatMap((line) => textAfterLabel(line) ?? []);
  }
}

/** Cuts between words, since half of a secret would not be known for one. */
export const shortened = (text: string, limit: number): string =>
  oneLine(text, limit).replace(/(?<= )\S*…$/, "…");

/** Each caveat once. If there are too many, the last one says so. */
export function distinctCaveats(caveats: string[]): string[] | undefined {
  const all = [...new Set(caveats)];
  if (all.length > MAX_CAVEATS) all.splice(MAX_CAVEATS - 1, Infinity, "More caveats are left out.");
  return all.length > 0 ? all : undefined;
}

export const caveatsIn = (messages: string[]): string[] | undefined =>
  distinctCaveats(
    messages
      .filter((message) => /caveat/i.test(message))
      .flatMap((message) => caveatsOfMessage(message.slice(-SEARCHED_LENGTH).replaceAll("\r", "")))
      .map((caveat) => shortened(caveat, CAVEAT_LENGTH))
      .filter((caveat) => /\p{L}/u.test(caveat) && !NONE.test(caveat)),
  );
