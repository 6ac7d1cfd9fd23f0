import * as z from "zod";
import { globPattern } from "./glob-pattern.js";

const MAX_GLOB_LENGTH = 1000;

export const globList = z.array(
  z
    .string()
    .refine((glob) => glob.trim() !== "", "is empty")
    .refine((glob) => !glob.includes("\0"), "holds a NUL character")
    .refine((glob) => glob.length <= MAX_GLOB_LENGTH, "is longer than the limit of 1,000 characters"),
);

const normalized = (glob: string): string =>
  glob
    .trim()
    .replace(/^(\.?\/)+/, "")
    .replace(/\/+$/, "")
    .replace(/^\.?$/, "**");

const isAnchored = (glob: string): boolean => glob.trim().replace(/\/+$/, "").includes("/");

const isException = (glob: string): boolean => glob.startsWith("!");

function anyOf(globs: string[]): (path: string) => boolean {
  const patterns = globs.map((glob) => globPattern(`${isAnchored(glob) ? "" : "**/"}${normalized(glob)}`));
  const literals = globs.map(normalized);
  return (path) => literals.includes(path) || patterns.some((matches) => matches(path));
}

/** Globs as in .gitignore: a folder takes all below it, a bare name matches at any depth, and `!` makes an exception. */
export function globMatcher(globs: string[]): (path: string) => boolean {
  const included = anyOf(globs.filter((glob) => !isException(glob)));
  const excepted = anyOf(globs.filter(isException).map((glob) => glob.slice(1)));
  return (path) => included(path) && !excepted(path);
}

/** Those of the globs that match none of the paths, which is usually a mistake. */
export const unmatchedGlobs = (globs: string[], paths: string[]): string[] =>
  globs.filter((glob) => !isException(glob) && !paths.some(anyOf([glob])));

/** A glob as the path that it spells out, and the rest. */
export function splitGlob(glob: string): { base: string; rest: string } {
  const names = normalized(glob).split("/");
  const plain = isAnchored(glob) ? [...names, "*"].findIndex((name) => /[*?[({\\]/.test(name)) : 0;
  return { base: names.slice(0, plain).join("/"), rest: names.slice(plain).join("/") };
}

/** The folders below which all matches lie. */
export const searchRoots = (globs: string[]): string[] => [
  ...new Set(globs.filter((glob) => !isException(glob)).map((glob) => splitGlob(glob).base)),
];
