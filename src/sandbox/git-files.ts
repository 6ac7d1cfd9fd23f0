// What a sandboxed process must not leave behind in a repository.
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { namesIn, removeIfEmpty } from "../git/placeholders.js";
import { statOf } from "../git/raw-path.js";

/** Whoever writes one of these chooses programs for git to run. Those that are there are mounted read-only. */
export const STEERS_GIT = ["config", "config.worktree", "commondir", "hooks"];

const listIn = (notes: string): string => join(notes, "git-files.json");

/** On disk, so that it is known after a crash too. */
export function noteGitFiles(folder: string, notes: string): void {
  if (!existsSync(listIn(notes))) writeFileSync(listIn(notes), JSON.stringify(namesIn(join(folder, ".git"))));
}

/** Removes the empty things that the sandbox mounted on. Renames what git would obey, and returns that. */
export function disarmGitFiles(folder: string, notes: string): string[] {
  if (!existsSync(listIn(notes))) return [];
  const before = JSON.parse(readFileSync(listIn(notes), "utf8")) as string[];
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
