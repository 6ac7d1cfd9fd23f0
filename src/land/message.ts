// The words of a landed commit, made from the subagent's own commit messages or from its prompt.
import { clip } from "../system/text.js";
import { shortened } from "../task/caveats.js";

const SUBJECT_LENGTH = 72;
const BODY_LENGTH = 4000;

const TRAILER = /^(?:[\w-]+|BREAKING CHANGE): \S/;

/** A subject that was never meant to be kept. */
const PLACEHOLDER = /^(?:(?:fixup|squash|amend)!|wip\b)/i;

/** Kinds of subject and how much each says of the whole work. The first that fits counts, and any other is 0. */
const WEIGHTS: [RegExp, number][] = [
  [PLACEHOLDER, -2],
  [/^\w+(?:\(.*?\))?!: /, 3],
  [/^feat(?:\(.*?\))?: /, 2],
  [/\b(?:typos?|lint|format(?:ting)?|style|tests?|docs?|readme|changelog|chore|review|comments?)\b/i, -1],
];

const weightOf = (subject: string): number => WEIGHTS.find(([kind]) => kind.test(subject))?.[1] ?? 0;

export const subjectOf = (message: string): string => message.split("\n", 1)[0] ?? "";

function partsOf(message: string): { subject: string; words: string; trailers: string[] } {
  const paragraphs = message.split(/\n{2,}/);
  const last = paragraphs.length > 1 ? (paragraphs.at(-1)?.split(/\n(?!\s)/) ?? []) : [];
  const trailers = last.every((line) => TRAILER.test(line)) ? last : [];
  const words = paragraphs.slice(0, trailers.length > 0 ? -1 : undefined).join("\n\n");
  return { subject: subjectOf(message), words, trailers };
}

/** One message for several, oldest first. The subject that says most leads, or else `title`. All trailers come last. */
export function joinMessages(messages: string[], title = ""): string {
  const needsTitle = title && messages.every((message) => PLACEHOLDER.test(message));
  const all = [...new Set(needsTitle ? [title, ...messages] : messages)].map(partsOf);
  const [lead] = all.toSorted(
    (a, b) => weightOf(b.subject) - weightOf(a.subject) || b.subject.length - a.subject.length,
  );
  const others = all
    .filter((one) => one !== lead && !(PLACEHOLDER.test(one.subject) && one.words === one.subject))
    .map(({ words }) => `* ${words}`);
  const trailers = [...new Set(all.flatMap((one) => one.trailers))].join("\n");
  return [clip([lead?.words, ...others].join("\n\n"), BODY_LENGTH), clip(trailers, BODY_LENGTH)]
    .filter(Boolean)
    .join("\n\n");
}

/** A prompt's first line that has words, without the marks of Markdown. */
export function titleOf(prompt: string, length = SUBJECT_LENGTH): string {
  const line = /^.*[\p{L}\p{N}].*$/mu.exec(prompt.slice(0, BODY_LENGTH))?.[0] ?? "";
  const bare = line
    .replace(/^\s*(?:(?:\/goal|#+|[-*+>]|\d+[.)]|\[[ xX]?\])\s+)*/, "")
    .replace(/(?<!\S)\*\*([^*`]+)\*\*/g, "$1")
    .replace(/\[([^\]]+)\]\(\S+\)/g, "$1");
  return shortened(bare, length);
}
