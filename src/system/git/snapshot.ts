import { randomUUID } from "node:crypto";
import { copyFile, mkdir, readFile, rm, stat, utimes } from "node:fs/promises";
import { join } from "node:path";
import { inSlices } from "../disk.js";
import { errnoOf } from "../failure.js";
import { oneLine } from "../text.js";
import { nulTerminated, type Git } from "./git.js";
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

export interface Snapshot {
  tree: string;
  /** What git said of the files that it could not read, and so has as they were or not at all. */
  unread?: string;
}

export interface SnapshotOptions {
  /** Files to take even if git ignores them. */
  forced?: string[];
  /** Runs while the snapshot is the index of the git that it is given. */
  meanwhile?: (git: Git, unread: string | undefined) => Promise<void>;
}

/** The files as they are now, uncommitted and untracked ones included, as a git tree. */
export const snapshot = (
  repo: Repository,
  scratch: string,
  { forced = [], meanwhile }: SnapshotOptions = {},
): Promise<Snapshot> =>
  withScratchIndex(repo.git, scratch, async (git, index) => {
    await copyIndex(repo.index, index);
    await revealHiddenEdits(git, repo.root);
    const unread = await addAll(git);
    if (forced.length > 0) await addIgnored(git, repo.root, forced);
    const [tree] = await Promise.all([git.line(["write-tree"]), meanwhile?.(git, unread)]);
    return { tree, unread };
  });

/** Returns what git said of the files that it could not read. A folder that it cannot open gets only a warning. */
export async function addAll(git: Git): Promise<string | undefined> {
  const nested = (await mayHoldNested(git.env["GIT_INDEX_FILE"] ?? "")) ? await nestedIn(git) : [];
  const mark = async (...flags: string[]): Promise<unknown> =>
    nested.length > 0 &&
    git.run(["update-index", ...flags, "-z", "--stdin"], { input: nulTerminated(nested), accept: [128] });
  // `git add` would run `git status` in each, and so the programs that its config names.
  await mark("--remove");
  await mark("--assume-unchanged");
  const { code, stdout, stderr } = await git.run(
    ["add", "--all", "--sparse", "--ignore-errors", "--verbose"],
    {
      accept: [1],
    },
  );
  await mark("--no-assume-unchanged");
  const placeholders = [...stdout.toString().matchAll(/^add '(.*)'$/gm)]
    .map(([, path = ""]) => path)
    .filter((path) => isPlaceholder(git.cwd, path));
  if (placeholders.length > 0)
    await git.run(["update-index", "--force-remove", "-z", "--stdin"], {
      input: nulTerminated(placeholders),
    });
  const faults = stderr
    .split("\n")
    .filter((line) => /^error:|could not open directory|Permission denied/.test(line));
  return code === 0 && faults.length === 0 ? undefined : oneLine(faults.join("; ") || stderr, 500);
}

/** Spares most tasks a git process. An index has the mode of such an entry as these bytes, unless it links to another index. */
const mayHoldNested = (index: string): Promise<boolean> =>
  readFile(index).then(
    (bytes) => bytes.includes(Buffer.of(0, 0, 0xe0, 0)) || bytes.includes("link\0"),
    () => true,
  );

/** The submodules and other repositories that the index knows, and that are there. */
export async function nestedIn(git: Git): Promise<string[]> {
  return (await git.fields(["ls-files", "-z", "--stage"]))
    .filter((entry) => entry.startsWith("160000"))
    .map((entry) => entry.slice(entry.indexOf("\t") + 1))
    .filter((path) => statOf(join(git.cwd, path, ".git")));
}

async function addIgnored(git: Git, root: string, paths: string[]): Promise<void> {
  const known = new Set(await git.fields(["ls-files", "-z"]));
  const isFile = (path: string): boolean => statOf(join(root, path))?.isDirectory() === false;
  const ignored = (await inSlices(paths, (path) => (!known.has(path) && isFile(path) ? path : []))).flat();
  // It gives up on a path that lies behind a link, which is then no file of this tree.
  if (ignored.length > 0)
    await git.run(["update-index", "--add", "-z", "--stdin"], {
      input: nulTerminated(ignored),
      accept: [128],
    });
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
export async function revealHiddenEdits(git: Git, root: string): Promise<void> {
  const marked = (await git.fields(["ls-files", "-v", "-z"])).filter((entry) => /^[a-zS] /.test(entry));
  const present = marked
    .filter((entry) => entry[0] === "h" || statOf(join(root, entry.slice(2))))
    .map((entry) => entry.slice(2));
  if (present.length === 0) return;
  for (const flag of ["--no-assume-unchanged", "--no-skip-worktree"])
    await git.run(["update-index", flag, "-z", "--stdin"], { input: nulTerminated(present) });
}
