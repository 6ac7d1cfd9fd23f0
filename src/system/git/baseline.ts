import { existsSync, readFileSync, statSync } from "node:fs";
import { delimiter, isAbsolute, join, relative, resolve } from "node:path";
import { makePrivateFolder, replaceWhole } from "../disk.js";
import { toFailure } from "../failure.js";
import { withSlashes } from "../platform.js";
import { nulTerminated, type Git } from "./git.js";
import { keepObjects } from "./objects.js";
import { filterNames, readConfig, withoutPrograms } from "./programs.js";
import { statOf } from "./raw-path.js";
import { emptyTree, enclosingRoot, openRepository, type Repository } from "./repository.js";
import { addAll, copyIndex, revealHiddenEdits, withScratchIndex } from "./snapshot.js";
import { ABSENT, changesIn, GITLINK, type Span, type TreeChange } from "./trees.js";

// Tracking the changes of a task that works in the user's own tree. Every task pays for this,
// so one that changes nothing costs four git processes.

export interface Folders {
  /** The task's own. */
  scratch: string;
  /** Holds the uncommitted files that the tree's tasks started with, once for all of them. */
  shared: string;
}

/** What has changed since a baseline. */
export interface Difference extends Span {
  repo: Repository;
  /** The baseline's files against the commit that the user was on. */
  uncommitted: TreeChange[];
  unread?: string;
}

const uncommittedNote = (scratch: string): string => join(scratch, "uncommitted.json");

/**
 * The repository, with its index and new objects in our folders: watching a task must leave nothing in the user's .git.
 * The task can edit any script in the tree, so the user's filters do not run.
 */
export async function borrow(
  git: Git,
  { scratch, shared }: Folders,
  objects = join(scratch, "objects"),
): Promise<Repository> {
  const root = enclosingRoot(git.cwd) ?? git.cwd;
  const gitDir = join(root, ".git");
  const isPlain = statSync(gitDir, { throwIfNoEntry: false })?.isDirectory();
  const repo = isPlain ? { git: git.at(root), root, gitDir, commonDir: gitDir } : await openRepository(git);
  const others = [join(repo.commonDir, "objects"), ...(existsSync(shared) ? [shared] : [])];
  for (const folder of [objects, join(scratch, "objects")]) makePrivateFolder(folder);
  // Named, so that a file which the task puts into .git cannot lead to settings of its own.
  const named = repo.git.with({ GIT_DIR: repo.gitDir, GIT_COMMON_DIR: repo.commonDir });
  const programs = await readConfig(named);
  const index = join(scratch, "baseline-index");
  const env = {
    GIT_INDEX_FILE: index,
    GIT_OBJECT_DIRECTORY: objects,
    GIT_ALTERNATE_OBJECT_DIRECTORIES: others
      .map((path) => (path.includes(delimiter) ? JSON.stringify(path) : path))
      .join(delimiter),
  };
  return { ...repo, index, programs, git: withoutPrograms(named, programs).with(env) };
}

/** Puts the files as they are now into a borrowed repository's index. Returns those that have a filter turned off. */
export async function readTree({ git, gitDir, index, programs }: Repository): Promise<string[]> {
  await copyIndex(join(gitDir, "index"), index);
  await revealHiddenEdits(git, git.cwd);
  const unread = await addAll(git);
  // Files that are missing from it would later look like the task's.
  if (unread && toFailure(unread, "crashed").code === "storage") throw new Error(unread);
  const names = filterNames(programs);
  if (names.length === 0) return [];

  // The user's index has what the filter made of these, which could not be compared with them or put back.
  const input = nulTerminated(await git.fields(["ls-files", "-z"]));
  const fields = await git.fields(["check-attr", "-z", "--stdin", "filter"], { input });
  const filtered = fields.filter(
    (path, at) =>
      at % 3 === 0 && names.includes(fields[at + 2] ?? "") && statOf(join(git.cwd, path))?.isFile(),
  );
  if (filtered.length > 0)
    for (const flag of ["--force-remove", "--add"])
      await git.run(["update-index", flag, "-z", "--stdin"], { input: nulTerminated(filtered) });
  return filtered;
}

/** Also returns the uncommitted files. */
export async function takeBaseline(git: Git, folders: Folders): Promise<[Baseline, paths: string[]]> {
  const { scratch, shared } = folders;
  const repo = await borrow(git, folders, shared);
  const filtered = new Set(await readTree(repo));
  const against = async (tree: string): Promise<TreeChange[]> =>
    changesIn(await repo.git.fields(["diff-index", "--cached", "-z", "--no-renames", tree, "--"]));
  // A new repository has no HEAD.
  const changes = await against("HEAD").catch(async () => against(await emptyTree(repo.git)));
  const present = changes.filter(({ newMode }) => newMode !== ABSENT && newMode !== GITLINK);
  // What is only staged is in the user's repository, but not once the task has reset it and git has tidied up.
  const ids = present.map(({ newObject }) => newObject);
  await keepObjects(repo.git, ids, [join(repo.commonDir, "objects")], shared);
  // Without its filter, a file differs from its commit even if nobody has changed it.
  const uncommitted = changes.filter(({ path, oldMode }) => oldMode === ABSENT || !filtered.has(path));
  replaceWhole(uncommittedNote(scratch), JSON.stringify(uncommitted), { sync: false });
  return [{ root: enclosingRoot(git.cwd) ?? repo.root }, present.map(({ path }) => path)];
}

/** Nothing if no file has changed. The new files' objects go into `objects`, if that is given. */
export async function changesSince(
  { root }: Baseline,
  git: Git,
  folders: Folders,
  objects?: string,
): Promise<Difference | undefined> {
  const { scratch } = folders;
  // Without it every file would look new.
  statSync(join(scratch, "objects"));
  const repo = await borrow(git.at(root), folders, objects);
  const { stdout, stderr } = await repo.git.run(
    ["ls-files", "-z", "--modified", "--others", "--exclude-standard"],
    {
      maxBytes: 1,
    },
  );
  if (stdout.length === 0 && stderr === "") return undefined;
  const note = uncommittedNote(scratch);
  const uncommitted = existsSync(note) ? (JSON.parse(readFileSync(note, "utf8")) as TreeChange[]) : [];
  return withScratchIndex(repo.git, scratch, async (indexed, index) => {
    await copyIndex(repo.index, index);
    const from = await indexed.line(["write-tree"]);
    const unread = await addAll(indexed);
    return { repo, from, to: await indexed.line(["write-tree"]), uncommitted, unread };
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

/** The files as the task found them. */
export interface Baseline {
  root: string;
  /** In a worktree. A task in the user's own tree has an index file among its scratch files instead. */
  tree?: string;
}
