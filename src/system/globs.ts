import { braceExpand, Minimatch } from "minimatch";
import * as z from "zod";
import { Refusal } from "./failure.js";
import { clip } from "./text.js";

// Since version 11 minimatch does not backtrack. Its time grows with the size of a glob once the braces are expanded.
const MAX_GLOB_LENGTH = 1000;
const MAX_GROUPS = 10;
const MAX_ALTERNATIVES = 100;
const MAX_EXPANDED_LENGTH = 4000;

const OPTIONS = {
  dot: true,
  nobrace: true,
  nocomment: true,
  nonegate: true,
  platform: "linux",
} as const;

/** The glob with its braces expanded. Stops one past the limit. */
const alternativesOf = (glob: string): string[] =>
  braceExpand(glob, { braceExpandMax: MAX_ALTERNATIVES + 1 });

const count = (text: string, pattern: RegExp): number => text.match(pattern)?.length ?? 0;

/** Why the glob is refused, if it is. */
function faultOf(glob: string): string | undefined {
  if (glob.length > MAX_GLOB_LENGTH) return "is longer than the limit of 1,000 characters";
  const alternatives = alternativesOf(glob);
  if (alternatives.length > MAX_ALTERNATIVES || alternatives.join("").length > MAX_EXPANDED_LENGTH)
    return "has braces that expand past the limit of 100 alternatives or 4,000 characters. Use * instead";
  // Minimatch gives up on nested negations only in the middle of a match, which is too late for a clear error.
  if (alternatives.some((one) => count(one, /[@+*?!]\(/g) > MAX_GROUPS || count(one, /!\(/g) > 1))
    return "has more than the limit of 10 groups such as @(a|b), or more than one !(a). Split it into several globs";
  return undefined;
}

export const oneGlob = z
  .string()
  .refine((glob) => glob.trim() !== "", "is empty")
  .refine((glob) => !glob.includes("\0"), "holds a NUL character")
  .superRefine((glob, context) => {
    const message = faultOf(glob.replace(/^!/, ""));
    if (message) context.addIssue({ code: "custom", message });
  });

export const globList = z.array(oneGlob);

const escapeBrackets = (text: string): string =>
  text.replace(/\\.|[[\]()]/gs, (found) => `\\${found.slice(-1)}`);

/** Brackets as syntax, as text, and as text only where `[` begins a name: `app/[id]/*.[jt]s`. */
const bracketMeanings = (glob: string): string[] => [
  glob,
  escapeBrackets(glob),
  glob.replace(/(?<=^|\/)\[+[^\]/]*\]+/g, escapeBrackets),
];

function compile(glob: string): (path: string) => boolean {
  const meanings = alternativesOf(glob).flatMap((one) => bracketMeanings(one.replace(/\/\*\*$/, "")));
  const patterns = [...new Set(meanings)].map((one) => new Minimatch(`${one}/**`, OPTIONS));
  // With the slash, a final `/**` matches the path itself as well as all below it.
  return (path) => patterns.some((pattern) => pattern.match(`${path}/`));
}

function checked(glob: string): string {
  const fault = faultOf(glob);
  if (fault) throw new Refusal("invalid_argument", `The glob "${clip(glob, 100)}" ${fault}.`);
  return glob;
}

/** Whether the glob matches a path from its start, or a folder above it. Throws if the glob is past a limit. */
export const globPattern = (glob: string): ((path: string) => boolean) => compile(checked(glob));

const normalized = (glob: string): string =>
  glob
    .trim()
    .replace(/^(\.?\/)+/, "")
    .replace(/\/+$/, "")
    .replace(/^\.?$/, "**");

const isAnchored = (glob: string): boolean => glob.trim().replace(/\/+$/, "").includes("/");

export const isException = (glob: string): boolean => glob.startsWith("!");

function anyOf(globs: string[]): (path: string) => boolean {
  const patterns = globs.map((glob) =>
    compile(`${isAnchored(glob) ? "" : "**/"}${checked(normalized(glob))}`),
  );
  const literals = globs.map(normalized);
  return (path) => literals.includes(path) || patterns.some((matches) => matches(path));
}

/**
 * Globs as in .gitignore: a folder takes all below it, a bare name matches at any depth, and `!` makes an
 * exception.
 */
export function globMatcher(globs: string[]): (path: string) => boolean {
  const included = anyOf(globs.filter((glob) => !isException(glob)));
  const excepted = anyOf(globs.filter(isException).map((glob) => glob.slice(1)));
  return (path) => included(path) && !excepted(path);
}

/** Those of the globs that match none of the paths, which is usually a mistake. */
export const unmatchedGlobs = (globs: string[], paths: string[]): string[] =>
  globs.filter((glob) => !isException(glob) && !paths.some(anyOf([glob])));

/** Splits a glob before its first name that has a wildcard. */
export function splitGlob(glob: string): { base: string; rest: string } {
  const names = normalized(glob).split("/");
  const plain = isAnchored(glob) ? [...names, "*"].findIndex((name) => /[*?[({\\]/.test(name)) : 0;
  return { base: names.slice(0, plain).join("/"), rest: names.slice(plain).join("/") };
}

/** The folders below which all matches lie. */
export const searchRoots = (globs: string[]): string[] => [
  ...new Set(globs.filter((glob) => !isException(glob)).map((glob) => splitGlob(glob).base)),
];

/** A glob that was written for a subfolder, as seen from the folder above. */
export const globInside = (folder: string, glob: string): string =>
  folder === "" ? glob : `${folder}/${isAnchored(glob) ? "" : "**/"}${normalized(glob)}`;
