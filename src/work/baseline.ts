import { createHash } from "node:crypto";
import { existsSync, linkSync, statSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { inSlices, makePrivateFolder, readJson, removeFolder, replaceWhole } from "../system/disk.js";
import { toFailure } from "../system/failure.js";
import { type Git } from "../system/git/git.js";
import { filterNames, readConfig, withoutPrograms } from "../system/git/programs.js";
import { statOf } from "../system/git/raw-path.js";
import { emptyTree, enclosingRoot, openRepository, type Repository } from "../system/git/repository.js";
import { copyIndex, readIntoIndex, snapshot, updateIndex, withScratchIndex } from "../system/git/snapshot.js";
import { ABSENT, changesIn, GITLINK, type Span, type TreeChange } from "../system/git/trees.js";
import { KeyedMutex } from "../system/keyed-mutex.js";
import type { Baseline } from "../task/events.js";
import type { TaskState } from "../task/state.js";

// A task in the user's own tree has a baseline: a snapshot from before it began, kept as an index file.
// One `git ls-files` against that index then tells whether the task changed anything.

export interface Folders {
  /** The task's scratch folder. */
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
  // With both folders given, a `commondir` file that the task writes into .git cannot point git at another config.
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

/** Snapshots the files into a borrowed repository's index. Returns the files whose filter is turned off. */
export async function readTree(repo: Repository): Promise<string[]> {
  const { git, gitDir, index, programs } = repo;
  const { unread } = await readIntoIndex({ ...repo, index: join(gitDir, "index") }, index);
  // On a full disk, files would be missing from the baseline, and later look like the task's.
  if (unread && toFailure(unread, "crashed").code === "storage") throw new Error(unread);
  const names = filterNames(programs);
  if (names.length === 0) return [];

  // The user's index holds the filtered content of these files. To compare and restore them, read them unfiltered.
  const input = await git.fields(["ls-files", "-z"]);
  const fields = await git.fields(["check-attr", "-z", "--stdin", "filter"], { input });
  const filtered = fields.filter(
    (path, at) =>
      at % 3 === 0 && names.includes(fields[at + 2] ?? "") && statOf(join(git.cwd, path))?.isFile(),
  );
  await updateIndex(git, "--force-remove", filtered);
  await updateIndex(git, "--add", filtered);
  return filtered;
}

/** Also returns the paths of the user's uncommitted files. */
export async function takeBaseline(git: Git, folders: Folders): Promise<[Baseline, paths: string[]]> {
  const { scratch, shared } = folders;
  const repo = await borrow(git, folders, shared);
  const filtered = new Set(await readTree(repo));
  const against = async (tree: string): Promise<TreeChange[]> =>
    changesIn(await repo.git.fields(["diff-index", "--cached", "-z", "--no-renames", tree, "--"]));
  // A new repository has no HEAD.
  const changes = await against("HEAD").catch(async () => against(await emptyTree(repo.git)));
  const present = changes.filter(({ newMode }) => newMode !== ABSENT && newMode !== GITLINK);
  // Staged content is in the user's repository now, but `git reset` and `git gc` in the task would remove it.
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
  // Throws if the scratch folder is gone, since every file would then look new.
  statSync(join(scratch, "objects"));
  const repo = await borrow(git.at(root), folders, objects);
  const listChanged = ["ls-files", "-z", "--modified", "--others", "--exclude-standard"];
  const { stdout, stderr } = await repo.git.run(listChanged, { maxBytes: 1 });
  if (stdout.length === 0 && stderr === "") return undefined;
  const uncommitted = readJson<TreeChange[]>(uncommittedNote(scratch)) ?? [];
  const { tree: to, unread } = await snapshot(repo, scratch);
  // On a copy, since `write-tree` locks the index and a live diff may be reading it too.
  const from = await withScratchIndex(repo.git, scratch, async (indexed, index) => {
    await copyIndex(repo.index, index);
    return indexed.line(["write-tree"]);
  });
  return { repo, from, to, uncommitted, unread };
}

const fileOf = (folder: string, id: string): string => join(folder, id.slice(0, 2), id.slice(2));

/**
 * Copies objects into `folder`, where no `git gc` of the user's removes them. A loose object in one of the `sources`
 * is hard-linked, and so takes no more room.
 */
export async function keepObjects(git: Git, ids: string[], sources: string[], folder: string): Promise<void> {
  const link = (id: string): boolean => {
    const target = fileOf(folder, id);
    if (existsSync(target)) return true;
    const source = sources.map((other) => fileOf(other, id)).find((file) => existsSync(file));
    if (!source) return false;
    try {
      makePrivateFolder(dirname(target));
      linkSync(source, target);
      return true;
    } catch {
      // It is on another disk.
      return false;
    }
  };
  const unlinked = (await inSlices(new Set(ids), (id) => (link(id) ? [] : `${id}\n`))).flat();
  if (unlinked.length === 0) return;
  const pack = join(makePrivateFolder(join(folder, "pack")), "pack");
  await git.run(["pack-objects", "--quiet", "--window=0", pack], { input: unlinked.join("") });
}

/** The git objects of the baselines in one working tree. They are removed when its last task has ended. */
export class SharedObjects {
  /** Keyed by the tree's root. Without it, tasks that start together would each write the same large file. */
  readonly lock = new KeyedMutex();

  constructor(
    private readonly home: string,
    private readonly live: () => TaskState[],
  ) {}

  folderOf(root: string): string {
    return join(this.home, "baselines", createHash("sha256").update(root).digest("hex").slice(0, 12));
  }

  /** Call it once the task's changes are recorded. */
  release(root: string): Promise<void> {
    return this.lock.run(root, async () => {
      const isNeeded = this.live().some(
        ({ baseline, filesChanged }) => baseline?.root === root && !filesChanged,
      );
      if (!isNeeded) await removeFolder(this.folderOf(root));
    });
  }
}
