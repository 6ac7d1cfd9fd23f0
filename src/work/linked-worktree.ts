import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { removeFolder } from "../system/disk.js";
import { fieldsOf } from "../system/git/git.js";
import type { Repository } from "../system/git/repository.js";

// In format 1 a worktree was one that `git worktree add` makes. It becomes a repository of its own when it is next saved.

/** Its entry in the user's repository. Found from that side, since a subagent can rewrite the folder's `.git` file. */
export function linkedEntryOf(repo: Repository, path: string): string | undefined {
  const entries = join(repo.commonDir, "worktrees");
  const names = existsSync(entries)
    ? readdirSync(entries).filter((name) => name.startsWith(basename(path)))
    : [];
  return names
    .map((name) => join(entries, name))
    .find((entry) => {
      const pointer = join(entry, "gitdir");
      return (
        !existsSync(pointer) || resolve(entry, readFileSync(pointer, "utf8").trim()) === join(path, ".git")
      );
    });
}

export function includedInLinked(repo: Repository, path: string): string[] {
  const entry = linkedEntryOf(repo, path);
  const list = entry && join(entry, "claude-orchestrator-included");
  return list && existsSync(list) ? fieldsOf(readFileSync(list)) : [];
}

export async function removeLinkedEntry(repo: Repository, path: string): Promise<void> {
  const entry = linkedEntryOf(repo, path);
  if (entry) await removeFolder(entry);
}
