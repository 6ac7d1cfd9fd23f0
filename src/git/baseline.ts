import { existsSync, statSync } from "node:fs";
import { delimiter, isAbsolute, join, relative, resolve } from "node:path";
import { makePrivateFolder } from "../process/disk.js";
import { withSlashes } from "../process/platform.js";
import type { Baseline } from "../task/events.js";
import { toFailure } from "../task/failure.js";
import { diffTrees, type FileDiff } from "./diff.js";
import { nulTerminated, type Git } from "./git.js";
import { enclosingRoot, openRepository, type Repository } from "./repository.js";
import { addAll, copyIndex, withScratchIndex } from "./snapshot.js";

// Tracking the changes of a task that works in the user's own tree. Every task pays for this,
// so one that changes nothing costs two git processes.

export interface Folders {
  /** The task's own. */
  scratch: string;
  /** Holds the uncommitted files that the tree's tasks started with, once for all of them. */
  shared: string;
}

const baselineIndex = (scratch: string): string => join(scratch, "baseline-index");

/** The repository, with its index and new objects in our folders: watching a task must leave nothing in the user's .git. */
async function borrow(
  git: Git,
  { scratch, shared }: Folders,
  objects = join(scratch, "objects"),
): Promise<Omit<Repository, "index">> {
  const root = enclosingRoot(git.cwd) ?? git.cwd;
  const gitDir = join(root, ".git");
  const isPlain = statSync(gitDir, { throwIfNoEntry: false })?.isDirectory();
  const repo = isPlain ? { git: git.at(root), root, gitDir, commonDir: gitDir } : await openRepository(git);
  const others = [join(repo.commonDir, "objects"), ...(existsSync(shared) ? [shared] : [])];
  for (const folder of [objects, join(scratch, "objects")]) makePrivateFolder(folder);
  const env = {
    // Named, so that a file which the task puts into .git cannot lead to settings of its own.
    GIT_DIR: repo.gitDir,
    GIT_COMMON_DIR: repo.commonDir,
    GIT_INDEX_FILE: baselineIndex(scratch),
    GIT_OBJECT_DIRECTORY: objects,
    GIT_ALTERNATE_OBJECT_DIRECTORIES: others
      .map((path) => (path.includes(delimiter) ? JSON.stringify(path) : path))
      .join(delimiter),
  };
  return { ...repo, git: repo.git.with(env) };
}

export async function takeBaseline(git: Git, folders: Folders): Promise<Baseline> {
  const { scratch, shared } = folders;
  const repo = await borrow(git, folders, shared);
  await copyIndex(join(repo.gitDir, "index"), baselineIndex(scratch));
  const unread = await addAll(repo.git);
  // Files that are missing from it would later look like the task's.
  if (unread && toFailure(unread, "crashed").code === "storage") throw new Error(unread);
  return { root: enclosingRoot(git.cwd) ?? repo.root };
}

export async function changesSince(
  { root }: Baseline,
  git: Git,
  folders: Folders,
): Promise<{ files: FileDiff[]; unread?: string }> {
  const { scratch } = folders;
  // Without it every file would look new.
  statSync(join(scratch, "objects"));
  const repo = await borrow(git.at(root), folders);
  const { stdout, stderr } = await repo.git.run(
    ["ls-files", "-z", "--modified", "--others", "--exclude-standard"],
    {
      maxBytes: 1,
    },
  );
  if (stdout.length === 0 && stderr === "") return { files: [] };
  return withScratchIndex(repo.git, scratch, async (indexed, index) => {
    await copyIndex(baselineIndex(scratch), index);
    const before = await indexed.line(["write-tree"]);
    const unread = await addAll(indexed);
    return { files: await diffTrees(indexed, before, await indexed.line(["write-tree"])), unread };
  });
}

/** Of the files that editing tools wrote, those that git does not see: ignored, or outside the repository. */
export async function unseenByGit(
  git: Git,
  root: string,
  directory: string,
  touched: string[],
  seen: string[],
): Promise<string[]> {
  const paths = touched.map((path) => ({
    whole: resolve(directory, path),
    inside: withSlashes(relative(root, resolve(directory, path))),
  }));
  const isOutside = ({ inside }: { inside: string }): boolean =>
    inside.startsWith("../") || isAbsolute(inside);
  const listed = new Set(seen);
  const unlisted = paths
    .filter((path) => !isOutside(path) && !listed.has(path.inside))
    .map(({ inside }) => inside);
  const ignored =
    unlisted.length === 0
      ? []
      : await git
          .at(root)
          .fields(["check-ignore", "-z", "--stdin"], { input: nulTerminated(unlisted), accept: [1, 128] });
  return [...ignored, ...paths.filter(isOutside).map(({ whole }) => whole)];
}
