import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { aboutFiles, type Fact } from "../system/fact.js";
import type { Git } from "../system/git/git.js";
import { STASH } from "../system/git/own-history.js";
import { readConfig, withoutPrograms } from "../system/git/programs.js";
import { statOf } from "../system/git/raw-path.js";
import { nestedIn } from "../system/git/snapshot.js";
import { submoduleWith } from "../system/git/submodules.js";
import { gitlinksIn } from "../system/git/trees.js";
import type { Aside, Worktree } from "../task/events.js";
import type { Checkout } from "./checkout.js";

// Work that a subagent left beside its files, and that no merge brings.

/** The folders that the subagent made with `git worktree add`. They break if its repository is removed. */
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

/** Warnings for the given commits, by default all that were left, and for added worktrees. */
export const sideWorkNotes = (worktree: Worktree, aside = worktree.aside ?? []): Fact[] => [
  ...aside.map((left) => asideNote(left, worktree.path)),
  ...aboutFiles(
    "side_work",
    addedWorktrees(worktree),
    (names) =>
      `It made a git worktree of its own, ${names}. Work there is not merged. Its repository, ${worktree.path}, is kept while that folder exists.`,
  ),
];

/** The nested repositories that hold work. A commit has only a pointer to each, so that work cannot be saved. */
export async function nestedWork({ git, root, user }: Checkout, tree: string): Promise<string[]> {
  const found: string[] = [];
  for (const { commit, path } of await gitlinksIn(git, tree)) {
    const folder = join(root, path);
    const nested = user.git.at(folder).with({ GIT_ALLOW_PROTOCOL: "" });
    const isNewCommit = async (): Promise<boolean> =>
      (await nested.line(["rev-list", "-1", commit, "--not", "--remotes"])) !== "" &&
      !(await submoduleWith(user, path, commit));
    const holdsWork = existsSync(join(folder, ".git"))
      ? (await hasChanges(nested)) || (await isNewCommit())
      : existsSync(folder) && readdirSync(folder).length > 0;
    if (holdsWork) found.push(path);
  }
  return found;
}

/** Whether a repository that a subagent may have made has uncommitted changes. Runs nothing that its config names. */
async function hasChanges(git: Git): Promise<boolean> {
  const inert = withoutPrograms(git, await readConfig(git));
  if (await inert.line(["status", "--porcelain", "--ignore-submodules=dirty"])) return true;
  for (const path of await nestedIn(git))
    if (!statOf(join(git.cwd, path))?.isSymbolicLink() && (await hasChanges(git.at(join(git.cwd, path)))))
      return true;
  return false;
}
