import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { aboutFiles, type Fact } from "../system/fact.js";
import { STASH } from "../system/git/own-history.js";
import { statOf } from "../system/git/raw-path.js";
import type { Aside, Worktree } from "../task/events.js";

// Work that a subagent left beside its files, and that no merge brings.

/** The folders that it made with `git worktree add`. They need the repository in its own. */
export function addedWorktrees({ path }: Worktree): string[] {
  const entries = join(path, ".git", "worktrees");
  return (statOf(entries)?.isDirectory() ? readdirSync(entries) : [])
    .map((name) => join(entries, name, "gitdir"))
    .filter((pointer) => statOf(pointer)?.isFile())
    .map((pointer) => resolve(dirname(pointer), readFileSync(pointer, "utf8").trim()))
    .filter((link) => statOf(link))
    .map((link) => dirname(link));
}

function asideNote({ name, commit, isStranded }: Aside, path: string): Fact {
  const command = `${name === STASH ? "git stash show -p -u" : "git show"} ${commit.slice(0, 12)}`;
  const where = isStranded
    ? `It is only in ${path}`
    : `"${command}" shows it until the task's record is removed`;
  return {
    code: "side_work",
    cause: `It left work on ${name}, which is not in its files and so is not merged. ${where}.`,
  };
}

/** `aside` narrows the commits that are named. */
export const sideWorkNotes = (worktree: Worktree, aside = worktree.aside ?? []): Fact[] => [
  ...aside.map((left) => asideNote(left, worktree.path)),
  ...aboutFiles(
    "side_work",
    addedWorktrees(worktree),
    (names) =>
      `It made a git worktree of its own, ${names}. Work there is not merged. Its repository, ${worktree.path}, is kept while that folder exists.`,
  ),
];
