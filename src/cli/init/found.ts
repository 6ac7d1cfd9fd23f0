import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Json } from "../../agent/json.js";
import { parseJsonc } from "../../daemon/settings/jsonc.js";
import { realPath } from "../../system/disk.js";
import { messageOf, Refusal } from "../../system/failure.js";
import { statOf } from "../../system/git/raw-path.js";
import { globMatcher } from "../../system/globs.js";
import { decodeText } from "../../system/text.js";

/** The project's files that a worktree would have, from its root. */
export interface Found {
  root: string;
  files: string[];
}

/** What one kind of project needs. */
export interface Part {
  kind: string;
  setup?: string;
  verify?: string;
  inputs?: string[];
}

export const textOf = ({ root, files }: Found, path: string): string =>
  files.includes(path) && statOf(realPath(join(root, path)))?.isFile()
    ? decodeText(readFileSync(join(root, path)))
    : "";

export function objectIn(path: string, text: string): Json {
  try {
    return { ...(parseJsonc(text) as object) };
  } catch (error) {
    throw new Refusal("invalid_argument", `${path}: ${messageOf(error)}. Correct it, and run init again.`);
  }
}

/** Those of the globs that match a file. */
export const present = ({ files }: Found, globs: string[]): string[] =>
  globs.filter((glob) => files.some(globMatcher([glob])));
