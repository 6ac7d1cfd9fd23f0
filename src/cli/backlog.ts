// Reads a backlog in Markdown. Each task costs money, so a file that could mean two things is refused.
import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { BEFORE_CONTEXT } from "../api/protocol.js";
import { oneLine, someOf } from "../system/text.js";

const NAME_LENGTH = 40;
const FRONT_MATTER = /^---[ \t]*\n\w[\w-]*:[^]*?\n---[ \t]*\n/;
const BOX = /^\[([ xX]?)\]\s+/;
const AFTER = /^[\s*_]*after[*_]*\s*[:：][*_]*\s*(.*)/i;

export interface BacklogTask {
  name: string;
  prompt: string;
  after: string[];
}

interface Entry {
  title: string;
  isTicked: boolean;
  /** All that lies under the title, as it was written and as blocks. */
  body: string;
  blocks: Token[];
}

interface Split {
  context: Token[];
  entries: Entry[];
}

const isHeading = (token?: Token): token is Tokens.Heading => token?.type === "heading";
const isList = (token?: Token): token is Tokens.List => token?.type === "list";
const hasBoxes = (token?: Token): boolean => isList(token) && token.items.some(({ task }) => task);
const isContent = ({ type }: Token): boolean => !["space", "hr", "def"].includes(type);
const textOf = (tokens: Token[]): string => tokens.map(({ raw }) => raw).join("");
const quoted = (text: string): string => `"${oneLine(text, 60)}"`;

const twoWays = (what: string, fix: string): Error =>
  new Error(`it can be read in two ways. ${what}. ${fix}`);

/** Lower case words of any script, joined by hyphens. */
const slugOf = (text: string): string =>
  (
    text
      .normalize()
      .toLowerCase()
      .match(/[\p{L}\p{M}\p{N}]+/gu) ?? []
  ).join("-");

/** The tasks that are not ticked. Throws with words that follow "The plan cannot be used:". */
export function readBacklog(markdown: string): BacklogTask[] {
  const tokens = new Lexer()
    .lex(markdown.replace(/\r\n?/g, "\n").replace(FRONT_MATTER, ""))
    .filter(({ type, raw }) => type !== "html" || !/^\s*<!--[^]*-->\s*$/.test(raw));
  for (const { type, raw } of tokens)
    if (type === "code" && /^ {0,3}(```|~~~)/.test(raw) && !/\n\s*(```|~~~)[`~]*\s*$/.test(raw))
      throw twoWays(`The code block ${quoted(raw)} is never closed, and may hide tasks`, "Close it.");

  const [first, ...later] = tokens.filter(isHeading);
  const isTitle = first && later.every(({ depth }) => depth > first.depth);
  const headings = first && !isTitle ? [first, ...later] : later;
  const { context, entries } = headings.length > 0 ? byHeadings(tokens, headings) : byItems(tokens, first);
  if (entries.length === 0)
    throw new Error("it has no tasks. Write each as a heading below the title, or as an item of a list");

  // A link's definition holds for the whole file, wherever it stands.
  const links = tokens.filter((token) => token.type === "def" && !context.includes(token));
  const hasText = [...context, ...links].some(
    (token) => token.type === "def" || (isContent(token) && !isHeading(token)),
  );
  const shared = hasText ? BEFORE_CONTEXT + textOf([...context, ...links]).trim() : "";
  const names = namesOf(entries);
  return entries.flatMap((entry, at) =>
    entry.isTicked
      ? []
      : {
          name: names[at] as string,
          prompt: `${entry.title}\n${entry.body}`.trim() + shared,
          after: awaitedBy(entry, entries, names),
        },
  );
}

function entryOf(line: string, body: string, blocks: Token[], isChecked = false): Entry {
  const title = line
    .replace(BOX, "")
    .replace(/(?<!\S)\*\*([^*`]+)\*\*/g, "$1")
    .trim();
  return { title, body, blocks, isTicked: isChecked || /^(\[x\]\s|~~.*~~$)/i.test(line.trim()) };
}

function byHeadings(tokens: Token[], headings: Tokens.Heading[]): Split {
  const level = Math.min(...headings.map(({ depth }) => depth));
  const [first] = headings as [Tokens.Heading];
  if (first.depth > level)
    throw twoWays(
      `The heading ${quoted(first.text)} is deeper than later ones, and may be a task or context`,
      "Give every task's heading the same level.",
    );
  const context = tokens.slice(0, tokens.indexOf(first));
  const opening = context.find((token) => isContent(token) && !isHeading(token));
  if (isList(opening) || context.some(hasBoxes))
    throw twoWays(
      `The tasks may be the list before ${quoted(first.text)}, or the headings`,
      "Remove the headings, or make that list context: no checkboxes, and a sentence before it.",
    );
  const starts = headings.filter(({ depth }) => depth === level);
  const entries = starts.map((heading, at) => {
    const next = starts[at + 1];
    const blocks = tokens.slice(tokens.indexOf(heading) + 1, next && tokens.indexOf(next));
    const body = textOf(blocks.slice(0, blocks.findLastIndex(isContent) + 1)).replace(/^\n*/, "\n");
    const entry = entryOf(heading.text.replaceAll("\n", " "), body, blocks);
    const under = blocks.find(isContent);
    if (!entry.isTicked && (isHeading(under) || hasBoxes(under)))
      throw twoWays(
        `${quoted(entry.title)} may be one task, or a group of the ${isHeading(under) ? "headings" : "checkboxes"} under it`,
        "Write a sentence under it to make it one task, or remove the groups' headings.",
      );
    return entry;
  });
  return { context, entries };
}

function byItems(tokens: Token[], title?: Tokens.Heading): Split {
  const lists = tokens.filter(isList);
  const first = lists.find(hasBoxes) ?? lists[0];
  if (!first)
    return title && title.depth > 1 ? byHeadings(tokens, [title]) : { context: tokens, entries: [] };
  const context = tokens.slice(0, tokens.indexOf(first));
  const hasText = context.some((token) => isContent(token) && token !== title);
  if (title && title.depth > 1 && hasText && !hasBoxes(first))
    throw twoWays(
      `${quoted(title.text)} may be one task, or the title of a list of tasks`,
      "Put a title (# …) above it, or make it one.",
    );
  const entries: Entry[] = [];
  for (const token of tokens.slice(context.length).filter(isContent)) {
    const last = entries.at(-1);
    if (isList(token))
      for (const { text, tokens: blocks, checked } of token.items) {
        const [line = "", ...rest] = text.trim().split("\n");
        entries.push(entryOf(line, rest.join("\n"), blocks, checked));
      }
    else if (token.type === "code" && last) last.body += `\n${token.raw}`;
    else
      throw twoWays(
        `${quoted(token.raw)} may belong to the task before it, or to all`,
        "Indent it under its task, or move it above the list. If an earlier list is context, give the tasks checkboxes.",
      );
  }
  return { context, entries: entries.filter(({ title }) => title.replace(/^\[ ?\]$/, "") !== "") };
}

/** Ticked tasks count, so that ticking one renames no other. */
function namesOf(entries: Entry[]): string[] {
  const names = new Set<string>();
  for (const { title } of entries) {
    const letters = [...slugOf(title.replace(/\]\(\S*\)/g, ""))];
    const cut = letters.slice(0, NAME_LENGTH + 1).join("");
    const short = (letters.length > NAME_LENGTH ? cut.replace(/-[^-]*$/, "") : cut) || "task";
    let name = short;
    for (let n = 2; names.has(name); n++) name = `${short}-${n}`;
    names.add(name);
  }
  return [...names];
}

/** The lines of text in blocks and their lists, without those of code and quotations. */
const proseIn = (blocks: Token[]): string[] =>
  (blocks as MarkedToken[]).flatMap((block) => {
    if (block.type === "list") return block.items.flatMap(({ tokens }) => proseIn(tokens));
    return block.type === "paragraph" || block.type === "text" ? block.text.split("\n") : [];
  });

/** The names of the open tasks that its `After:` lines give. */
function awaitedBy({ title, blocks }: Entry, entries: Entry[], names: string[]): string[] {
  const matching = (words: string): number[] =>
    entries.flatMap((entry, at) =>
      slugOf(words) !== "" && [slugOf(entry.title), names[at]].includes(slugOf(words)) ? at : [],
    );
  const awaited = proseIn(blocks)
    .flatMap((line) => AFTER.exec(line)?.[1] ?? [])
    // A title may have a comma in it.
    .flatMap((all) => (matching(all).length > 0 ? all : all.split(/[,;，、]/)))
    .flatMap((words) => {
      const found = matching(words);
      const open = found.filter((at) => !entries[at]?.isTicked).map((at) => names[at] as string);
      const line = `${quoted(title)} comes after ${quoted(words)}`;
      if (found.length === 0)
        throw new Error(
          `${line}, which is no task's title or name. They are ${someOf(names, 10)}. If that line orders nothing, reword it`,
        );
      if (open.length > 1)
        throw twoWays(`${line}, which several tasks are called`, "Give them different titles.");
      return open;
    });
  return [...new Set(awaited)];
}
