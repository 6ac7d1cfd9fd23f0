import { createHash } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod";
import { validate } from "../../api/arguments.js";
import { isInside } from "../../system/disk.js";
import { messageOf, Refusal } from "../../system/failure.js";
import { statOf } from "../../system/git/raw-path.js";
import { enclosingRoot } from "../../system/git/repository.js";
import { sandboxSettings, type SandboxSettings } from "../../system/sandbox/settings.js";
import { clip, decodeText } from "../../system/text.js";
import { GLOB_OPTIONS, taskOptions, type TaskOptions } from "../../task/options.js";
import { lineOf, parseJsonc } from "./jsonc.js";

export const PROJECT_FILE = ".claude-orchestrator.json";
const MAX_BYTES = 256 * 1024;

export const projectSchema = z.strictObject({
  $schema: z.string().optional(),
  // A name and `after` belong to one task.
  defaults: taskOptions
    .omit({ name: true, after: true })
    .default({})
    .describe("Options for each task in this project"),
  sandbox: sandboxSettings.optional().describe('What a task with permission "sandboxed" may reach'),
});

export interface ProjectFile {
  path: string;
  /** Of its text, which is what a person trusts. */
  digest: string;
  defaults: TaskOptions;
  sandbox?: SandboxSettings;
}

/** The nearest one, up to the repository's root. Without a repository, up to `project`. */
export function findProjectFile(home: string, directory: string, project: string): string | undefined {
  // A worktree's copy is a subagent's to edit.
  if (["worktrees", "prepared"].some((folder) => isInside(join(home, folder), directory))) return undefined;
  const top = enclosingRoot(directory) ?? (isInside(project, directory) ? project : directory);
  for (let folder = directory; ; folder = dirname(folder)) {
    if (statOf(join(folder, PROJECT_FILE))) return join(folder, PROJECT_FILE);
    if (folder === top) return undefined;
  }
}

/** A fault is refused with its line and key. */
export function readProjectFile(path: string): ProjectFile {
  try {
    const stat = statSync(path);
    if (!stat.isFile()) throw new Error("it is not a file");
    if (stat.size > MAX_BYTES) throw new Error("it is larger than the limit of 256 KB");
    const text = decodeText(readFileSync(path));
    const placeOf = (at: PropertyKey[]): string => `line ${lineOf(text, at)}: `;
    const { defaults, sandbox } = validate(parseJsonc(text) ?? {}, projectSchema, "key", placeOf);
    refuseWayOut(text, defaults);
    return { path, digest: createHash("sha256").update(text).digest("hex"), defaults, sandbox };
  } catch (error) {
    throw new Refusal(
      "invalid_argument",
      `${path}: ${messageOf(error).replace(/\.?$/, ".")} Nothing starts in this project until that is corrected.`,
    );
  }
}

function refuseWayOut(text: string, defaults: TaskOptions): void {
  for (const key of ["working_directory", ...GLOB_OPTIONS] as const) {
    const leavesFolder = (path: string): boolean =>
      path.split(/[\\/]/).includes("..") || (key === "working_directory" && /^([\\/~]|\w+:)/.test(path));
    const outside = [defaults[key] ?? []].flat().find(leavesFolder);
    if (outside)
      throw new Error(
        `line ${lineOf(text, ["defaults", key])}: defaults.${key} has "${clip(outside, 100)}", which leaves the project. Give a path below the file`,
      );
  }
}

/** Each option on a line, for the person who is to trust it. Commands come first. */
export function describeFile({ defaults: { setup, verify, ...others }, sandbox }: ProjectFile): string[] {
  return Object.entries({ setup, verify, sandbox, ...others }).flatMap(([name, value]) =>
    value === undefined ? [] : `${name}: ${JSON.stringify(value)}`,
  );
}
