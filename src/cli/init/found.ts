import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Json } from "../../agent/json.js";
import { parseJsonc } from "../../daemon/settings/jsonc.js";
import { realPath } from "../../system/disk.js";
import { messageOf, Refusal } from "../../system/failure.js";
import { statOf } from "../../system/git/raw-path.js";
import { globMatcher } from "../../system/globs.js";
import { decodeText } from "../../system/text.js";
import type { Call } from "./commands.js";

/** The files that a worktree would have, from the folder of one project. */
export interface Found {
  root: string;
  files: string[];
  /** Every command and action of the repository's CI, a line each. */
  ci?: string;
}

/** What one kind of project needs. Its commands are written as CI would call them. */
export interface Part {
  kind: string;
  setup?: string;
  inputs?: string[];
  /** The tests, unless CI calls others. */
  test?: string;
  /** Checks by their usual names, for a project whose CI calls none. */
  usual?: string[];
  /** Checks that CI runs in some way, for when its own command cannot be used. */
  standIns?: string[];
  /** Builds without which the tests would see old code. */
  builds?: string[];
  report?: string;
  /** Whether projects of this kind in the folders below belong to it. */
  hasMembers?: boolean;
  /** What goes before a command so that it finds the installed tools. */
  prefix?: string;
  /** Recognises a command that is run in the folder `below`, and gives its form for a worktree. */
  read?: (command: string, below: string) => Call | undefined;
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

/** Those of the commands whose pattern is found in CI. */
export const calledInCi = ({ ci = "" }: Found, commands: Record<string, RegExp>): string[] =>
  Object.entries(commands).flatMap(([command, pattern]) => (pattern.test(ci) ? command : []));
