import { join, relative, resolve } from "node:path";
import { isInside, realPath } from "../process/disk.js";
import { EDIT_TOOLS, fileOf } from "./describe-tool.js";
import { asText, type Json } from "./json.js";
import type { Limits } from "./permissions.js";
import { configDirectory, userHome } from "./user-settings.js";

// A prompt often names the project's own path, and an isolated subagent that wrote there would bypass the merge.

/** A worktree, and the user's tree that it is a copy of. */
export interface OwnFolder {
  path: string;
  root: string;
}

/** Asks the CLI to call back before each tool that can write. Unlike a deny rule, that lets us say where to write instead. */
export const WRITE_HOOK = {
  PreToolUse: [{ matcher: [...EDIT_TOOLS, "Bash"].join("|"), hookCallbackIds: ["own-folder"] }],
};

// Shell commands cannot be told apart for certain. These are the usual ways to change a folder, or to go and work in it.
const WRITERS = /^(cd|pushd|rm|rmdir|mv|touch|mkdir|tee|chmod|truncate|patch|unlink)$/;
const WRITES_LAST = /^(cp|ln|rsync|install)$/;
const GIT_READERS = /^(status|log|diff|show|ls-files|grep|blame|rev-parse)$/;

/** The words of a command that name what it writes to. */
function writtenBy(command: string): string[] {
  const tokens = command.match(/(?:"[^"]*"|'[^']*'|\\.|[^\s;&|<>()"'\\])+|>+|[;&|\n()]/gs) ?? [];
  const commands: string[][] = [[]];
  for (const token of tokens)
    if (/^[;&|\n()]$/.test(token)) commands.push([]);
    else commands.at(-1)?.push(token.replace(/"([^"]*)"|'([^']*)'|\\(.)/gs, "$1$2$3"));
  return commands.flatMap((words) => {
    const [program = "", ...args] = words;
    const editsInPlace =
      /^(sed|perl)$/.test(program) && args.some((arg) => /^(-[a-zA-Z]*i|--in-place)/.test(arg));
    const isGitWrite = program === "git" && !args.some((arg) => GIT_READERS.test(arg));
    return [
      ...words.filter((_, index) => words[index - 1]?.startsWith(">")),
      ...(WRITERS.test(program) || editsInPlace || isGitWrite
        ? args
        : WRITES_LAST.test(program)
          ? args.slice(-1)
          : []),
    ];
  });
}

/** What to tell a subagent whose tool call would write into the user's tree. */
export function writeOutside(
  { path, root }: OwnFolder,
  input: Json,
  { directory, env }: Limits,
): string | undefined {
  const file = fileOf(input);
  const targets =
    file === undefined
      ? writtenBy(asText(input["command"]) ?? "").filter((word) => /^(\/|~|\$HOME|\.\.)/.test(word))
      : [file];
  const target = targets
    .map((word) =>
      realPath(
        resolve(
          directory,
          word.replace(/^(~|\$HOME)(?=\/|$)/, () => userHome(env)),
        ),
      ),
    )
    .find((real) => isInside(root, real) && !isInside(path, real) && !isInside(configDirectory(env), real));
  return (
    target &&
    `${root} is the user's own copy of the project, and this task may not change it or work in it. Your copy is ${path}: use ${join(path, relative(root, target))} instead.`
  );
}
