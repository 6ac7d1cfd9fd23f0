import { randomUUID } from "node:crypto";
import { copyFile, mkdir, rm, stat, utimes } from "node:fs/promises";
import { join } from "node:path";
import { inSlices } from "../disk.js";
import { errnoOf } from "../failure.js";
import { oneLine } from "../text.js";
import { type Git } from "./git.js";
import { isPlaceholder } from "./placeholders.js";
import { statOf } from "./raw-path.js";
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

/** Writes some of a tree's files to the disk, as a checkout would. */
export const checkOutFiles = (
  git: Git,
  scratch: string,
  tree: string,
  paths: string[],
  flag: string,
): Promise<void> =>
  withScratchIndex(git, scratch, async (indexed) => {
    await indexed.run(["read-tree", tree]);
    await indexed.run(["checkout-index", flag, "--ignore-skip-worktree-bits", "-z", "--stdin"], {
      input: paths,
    });
  });

/** The untracked files that git ignores. A folder that is ignored whole is one entry, which ends in a slash. */
export const ignoredEntries = (git: Git): Promise<string[]> =>
  git.fields(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]);

export interface Snapshot {
  tree: string;
  /** What git said of the files that it could not read. The tree has their old content, or lacks them. */
  unread?: string;
}

export interface SnapshotOptions {
  /** Files to take even if git ignores them. */
  forced?: string[];
  /** Finds more such files, given the paths in the index, which are taken anyway. */
  findForced?: (indexed: Set<string>) => Promise<string[]>;
  /** Runs with a git whose index holds the snapshot. */
  meanwhile?: (git: Git, unread: string | undefined) => Promise<void>;
}

/** The files as they are now, uncommitted and untracked ones included, as a git tree. */
export const snapshot = (
  repo: Repository,
  scratch: string,
  { forced = [], findForced, meanwhile }: SnapshotOptions = {},
): Promise<Snapshot> =>
  withScratchIndex(repo.git, scratch, async (git, index) => {
    const { unread, indexed } = await readIntoIndex(repo, index);
    const ignored = [...forced, ...((await findForced?.(new Set(indexed))) ?? [])];
    if (ignored.length > 0) await addIgnored(git, repo.root, ignored);
    const [tree] = await Promise.all([git.line(["write-tree"]), meanwhile?.(git, unread)]);
    return { tree, unread };
  });

/**
 * A snapshot before its tree is written: `index` becomes a copy of the repository's index, updated from the disk.
 * `indexed` are the paths that it held before the update.
 */
export async function readIntoIndex(
  repo: Repository,
  index: string,
): Promise<Pick<Snapshot, "unread"> & { indexed: string[] }> {
  const git = repo.git.with({ GIT_INDEX_FILE: index });
  await copyIndex(repo.index, index);
  const entries = await entriesOf(git);
  // Git skips files marked assume-unchanged or skip-worktree, and a merge would overwrite edits that it never saw.
  const marked = entries
    .filter(({ tag, path }) => tag === "h" || (/[a-zS]/.test(tag) && statOf(join(repo.root, path))))
    .map(({ path }) => path);
  await updateIndex(git, "--no-assume-unchanged", marked);
  await updateIndex(git, "--no-skip-worktree", marked);
  // `git add` would run `git status` in each nested repository, and so the programs that its config names.
  const nested = nestedAmong(entries, repo.root);
  await updateIndex(git, "--remove", nested, [128]);
  await updateIndex(git, "--assume-unchanged", nested, [128]);
  const unread = await addAll(git);
  await updateIndex(git, "--no-assume-unchanged", nested, [128]);
  return { unread, indexed: entries.map(({ path }) => path) };
}

export async function updateIndex(git: Git, flag: string, paths: string[], accept?: number[]): Promise<void> {
  if (paths.length > 0) await git.run(["update-index", flag, "-z", "--stdin"], { input: paths, accept });
}

/** Returns what git said of the files that it could not read. */
async function addAll(git: Git): Promise<string | undefined> {
  const add = ["add", "--all", "--sparse", "--ignore-errors", "--verbose"];
  const { code, stdout, stderr } = await git.run(add, { accept: [1] });
  const placeholders = [...stdout.toString().matchAll(/^add '(.*)'$/gm)]
    .map(([, path = ""]) => path)
    .filter((path) => isPlaceholder(git.cwd, path));
  await updateIndex(git, "--force-remove", placeholders);
  // For a folder that it cannot open, git only warns and exits with 0.
  const faults = stderr
    .split("\n")
    .filter((line) => /^error:|could not open directory|Permission denied/.test(line));
  return code === 0 && faults.length === 0 ? undefined : oneLine(faults.join("; ") || stderr, 500);
}

interface IndexEntry {
  /** As `git ls-files -v` prints it: "S" for skip-worktree, and lower case for assume-unchanged. */
  tag: string;
  isNested: boolean;
  path: string;
}

const entriesOf = async (git: Git): Promise<IndexEntry[]> =>
  (await git.fields(["ls-files", "-z", "-v", "--stage"])).map((entry) => ({
    tag: entry.charAt(0),
    isNested: entry.startsWith("160000", 2),
    path: entry.slice(entry.indexOf("\t") + 1),
  }));

const nestedAmong = (entries: IndexEntry[], root: string): string[] =>
  entries
    .filter(({ isNested, path }) => isNested && statOf(join(root, path, ".git")))
    .map(({ path }) => path);

/** The submodules and other nested repositories that are in the index and on the disk. */
export const nestedIn = async (git: Git): Promise<string[]> => nestedAmong(await entriesOf(git), git.cwd);

async function addIgnored(git: Git, root: string, paths: string[]): Promise<void> {
  const known = new Set(await git.fields(["ls-files", "-z"]));
  const isFile = (path: string): boolean => statOf(join(root, path))?.isDirectory() === false;
  const ignored = (await inSlices(paths, (path) => (!known.has(path) && isFile(path) ? path : []))).flat();
  // Git fails on a path behind a symbolic link, which is not a file of this tree anyway.
  await updateIndex(git, "--add", ignored, [128]);
}

/** Keeps the index's modification time, by which git knows which entries are too recent to trust. */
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
