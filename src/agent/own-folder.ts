import { join, relative, resolve } from "node:path";
import { isInside, realPath } from "../system/disk.js";
import { expandHome, localPath, withSlashes } from "../system/platform.js";
import { asText, type Json } from "./json.js";
import type { Limits } from "./permissions.js";
import { writtenBy } from "./shell-writes.js";
import { EDIT_TOOLS, fileOf } from "./tools.js";
import { configDirectory, userHome } from "./user-settings.js";

// A prompt often names the project's own path, and an isolated subagent that wrote there would bypass the merge.

/** A worktree, and the user's tree that it is a copy of. */
export interface OwnFolder {
  path: string;
  root: string;
}

/**
 * Asks the CLI to call back before each tool that can write. Unlike a deny rule, that lets us say where to
 * write instead.
 */
export const WRITE_HOOK = {
  PreToolUse: [{ matcher: [...EDIT_TOOLS, "Bash", "PowerShell"].join("|"), hookCallbackIds: ["own-folder"] }],
};

/** What to tell a subagent whose tool call would write into the user's tree. */
export function writeOutside(
  { path, root }: OwnFolder,
  input: Json,
  { directory, env }: Limits,
): string | undefined {
  const file = fileOf(input);
  const targets =
    file === undefined
      ? writtenBy(withSlashes(asText(input["command"]) ?? "")).filter((word) =>
          /^(\/|~|\$\{?HOME|\.\.|[a-z]:\/)/i.test(word),
        )
      : [file];
  const pathOf = (word: string): string =>
    word.startsWith("/")
      ? localPath(word)
      : expandHome(word.replace(/^\$(HOME|\{HOME\})(?=\/|$)/, "~"), userHome(env));
  const target = targets
    .map((word) => realPath(resolve(directory, pathOf(word))))
    .find((real) => isInside(root, real) && !isInside(path, real) && !isInside(configDirectory(env), real));
  return (
    target &&
    `${root} is the user's own copy of the project, and this task may not change it or work in it. Your copy is ${path}: use ${join(path, relative(root, target))} instead.`
  );
}
