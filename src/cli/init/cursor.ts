import { readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { asTexts } from "../../agent/json.js";
import { statOf } from "../../system/git/raw-path.js";
import { decodeText, shellWord } from "../../system/text.js";
import { BUILDS, splitScript, inFolder, inSubshell, isPlain } from "./commands.js";
import { objectIn, type Found, type Part } from "./found.js";

export const CURSOR_FILE = ".cursor/worktrees.json";
const MOVES_FILES = /^(cp|ln|mv|rm|mkdir|echo)\b/;

const isBuild = (command: string): boolean =>
  (BUILDS.test(command) || command === "make") &&
  !MOVES_FILES.test(command) &&
  !/\b(install|add|docker)\b/.test(command);

/** One entry as it goes into `setup`. An entry that builds is split, so that `verify` can build anew. */
function piecesOf(entry: string): { text: string; build?: string }[] {
  const steps = splitScript(entry, ".");
  if (!entry.split("&&").every(isPlain) || !steps.some(({ command }) => isBuild(command)))
    return [
      { text: /[;|#\n]|&\s*$/.test(entry) ? `{ ${entry}\n}` : /^cd .*&&/.test(entry) ? `(${entry})` : entry },
    ];
  return steps.map(({ command, folder }) => ({
    text: inSubshell(folder, command),
    build: isBuild(command) ? inFolder(folder, command) : undefined,
  }));
}

/** How Cursor sets up its own worktrees: a list of commands, or a script beside the file. */
export function cursor({ root }: Found): Part | undefined {
  const settings = objectIn(
    CURSOR_FILE,
    statOf(join(root, CURSOR_FILE)) ? decodeText(readFileSync(join(root, CURSOR_FILE))) : "",
  );
  const given = settings["setup-worktree-unix"] ?? settings["setup-worktree"];
  const script = typeof given === "string" ? posix.join(".cursor", given) : undefined;
  // From the user's folder, since .cursor is often ignored.
  const commands = script
    ? [`bash "$ROOT_WORKTREE_PATH"/${shellWord(script)}`]
    : asTexts(given).filter((command) => !/^\s*(#|$)/.test(command));
  if (commands.length === 0) return undefined;
  const pieces = commands.flatMap(piecesOf);
  // A build stays in `setup` too if a later command may need it.
  const last = pieces.findLastIndex(({ text, build }) => !build && !MOVES_FILES.test(text));
  const steps = pieces.flatMap(({ text, build }, at) => (build && at > last ? [] : text));
  const usesRoot = script || commands.some((command) => command.includes("ROOT_WORKTREE_PATH"));
  return {
    kind: CURSOR_FILE,
    builds: pieces.flatMap(({ build }) => build ?? []),
    setup: [...(usesRoot ? ['export ROOT_WORKTREE_PATH="$CLAUDE_ORCHESTRATOR_PROJECT"'] : []), ...steps].join(
      " && ",
    ),
    inputs: [script ?? CURSOR_FILE],
  };
}
