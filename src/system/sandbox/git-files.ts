// What a sandboxed process must not leave behind in a repository.
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { readJson } from "../disk.js";
import { namesIn, removeIfEmpty } from "../git/placeholders.js";
import { statOf } from "../git/raw-path.js";

/** Files in `.git` that can make git run a program. Those that exist are mounted read-only. */
export const STEERS_GIT = ["config", "config.worktree", "commondir", "hooks"];

const listIn = (notes: string): string => join(notes, "git-files.json");

/** Records the names in `.git` before a process starts. The list is on disk, to survive a crash. */
export function noteGitFiles(folder: string, notes: string): void {
  if (!existsSync(listIn(notes))) writeFileSync(listIn(notes), JSON.stringify(namesIn(join(folder, ".git"))));
}

/**
 * Removes the sandbox's empty mount points from `.git`. Renames any new `STEERS_GIT` files, and returns their
 * paths.
 */
export function disarmGitFiles(folder: string, notes: string): string[] {
  const before = readJson<string[]>(listIn(notes));
  if (!before) return [];
  const made = namesIn(join(folder, ".git")).filter((name) => !before.includes(name));
  const renamed = made.flatMap((name) => {
    const path = join(folder, ".git", name);
    // A repository that is new needs its empty folders.
    if (before.length > 0) removeIfEmpty(path);
    if (!STEERS_GIT.includes(name) || !statOf(path)) return [];
    if (statOf(path)?.size === 0) return (rmSync(path, { recursive: true }), []);
    renameSync(path, `${path}.set-aside-${randomUUID().slice(0, 8)}`);
    return path;
  });
  rmSync(listIn(notes));
  return renamed;
}

// The CLI makes these in a repository, empty, to mount on. Empty ones mean nothing to git. Children come first.
const MOUNT_POINTS = [
  ...["info", "lfs/tmp", "lfs"].map((folder) => join(folder, ".claude-sandbox-noreplace")),
  ...["lfs/tmp", "lfs", "NOTES_MERGE_WORKTREE", "glab-cli", "remotes", "worktrees"],
];

/** The path that a pointer file such as `.git` or `commondir` holds, or `otherwise` if there is no such file. */
function pointedTo(file: string, otherwise: string): string {
  if (!statOf(file)?.isFile()) return otherwise;
  return resolve(file, "..", readFileSync(file, "utf8").replace("gitdir:", "").trim());
}

/** A checkout's own git folder, and the repository's. They differ for a linked worktree. */
export function gitFoldersOf(root: string): { own: string; common: string } {
  const own = pointedTo(join(root, ".git"), join(root, ".git"));
  return { own, common: pointedTo(join(own, "commondir"), own) };
}

/** For the user's repository, which the CLI touches even from a folder below its root, or from a linked worktree. */
export function removeMountPoints(root: string): void {
  const { own, common } = gitFoldersOf(root);
  for (const checkout of [root, dirname(common)])
    for (const name of [".claude/.cc-writes", ".claude"]) removeIfEmpty(join(checkout, name));
  for (const folder of [own, common]) {
    for (const name of MOUNT_POINTS) removeIfEmpty(join(folder, name));
    const config = join(folder, "config.worktree");
    if (statOf(config)?.size === 0) rmSync(config, { force: true });
  }
}
