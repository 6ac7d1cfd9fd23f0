import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { copyFile, mkdir, rm, stat, utimes } from "node:fs/promises";
import { join } from "node:path";
import { errnoOf } from "../task/failure.js";
import { type Git, nulTerminated } from "./git.js";
import type { Repository } from "./repository.js";

/** Runs git on an index of its own in `scratch`, so that the real one is never written. */
export async function withScratchIndex<T>(
  git: Git,
  scratch: string,
  work: (git: Git, index: string) => Promise<T>,
): Promise<T> {
  await mkdir(scratch, { recursive: true, mode: 0o700 });
  const index = join(scratch, `index-${randomUUID()}`);
  try {
    return await work(git.with({ GIT_INDEX_FILE: index }), index);
  } finally {
    await rm(index, { force: true });
  }
}

export interface Snapshot {
  tree: string;
  /** False when git could not read everything. */
  isWhole: boolean;
}

export interface SnapshotOptions {
  /** Paths to leave out, however they came into the index. */
  without?: string[];
  /** Runs while the snapshot is the index of the git that it is given. */
  meanwhile?: (git: Git) => Promise<void>;
}

/** The files as they are now, uncommitted and untracked ones included, as a git tree. */
export const snapshot = (
  repo: Repository,
  scratch: string,
  { without = [], meanwhile }: SnapshotOptions = {},
): Promise<Snapshot> =>
  withScratchIndex(repo.git, scratch, async (git, index) => {
    await copyIndex(join(repo.gitDir, "index"), index);
    await revealHiddenEdits(git, repo.root);
    const isWhole = await addAll(git);
    if (without.length > 0)
      await git.run(["update-index", "--force-remove", "-z", "--stdin"], { input: nulTerminated(without) });
    const [tree] = await Promise.all([git.line(["write-tree"]), meanwhile?.(git)]);
    return { tree, isWhole };
  });

/** Says whether git could read everything. */
export async function addAll(git: Git): Promise<boolean> {
  return (await git.run(["add", "--all", "--ignore-errors"], { accept: [1] })).code === 0;
}

// Starting from the real index spares hashing unchanged files. Its time must come along:
// by it git knows which entries are too recent to trust.
export async function copyIndex(from: string, to: string): Promise<void> {
  try {
    const { mtimeMs } = await stat(from);
    await copyFile(from, to);
    const seconds = Math.floor(mtimeMs) / 1000;
    await utimes(to, seconds, seconds);
  } catch (error) {
    if (errnoOf(error) !== "ENOENT") throw error;
  }
}

/** Git skips files marked assume-unchanged or skip-worktree, and a merge would overwrite edits that it never saw. */
async function revealHiddenEdits(git: Git, root: string): Promise<void> {
  const marked = (await git.fields(["ls-files", "-v", "-z"])).filter((entry) => /^[a-zS] /.test(entry));
  const present = marked
    .filter((entry) => entry[0] === "h" || existsSync(join(root, entry.slice(2))))
    .map((entry) => entry.slice(2));
  if (present.length === 0) return;
  for (const flag of ["--no-assume-unchanged", "--no-skip-worktree"])
    await git.run(["update-index", flag, "-z", "--stdin"], { input: nulTerminated(present) });
}
