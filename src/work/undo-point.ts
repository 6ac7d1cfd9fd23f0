import { closeSync, openSync, readSync } from "node:fs";
import { basename, join } from "node:path";
import { inSlices, makePrivateFolder, readJson, replaceWhole } from "../system/disk.js";
import { type Git } from "../system/git/git.js";
import { rawPath, statOf } from "../system/git/raw-path.js";
import { currentBranch, type Repository } from "../system/git/repository.js";
import { withScratchIndex } from "../system/git/snapshot.js";
import {
  ABSENT,
  isNestedRepository,
  treeChanges,
  treeWith,
  type Span,
  type TreeChange,
} from "../system/git/trees.js";
import type { ReadonlyRecords } from "../task/records.js";
import { borrow, keepObjects, readTree, type Difference, type Folders } from "./baseline.js";
import { takenBack } from "./taken-back.js";
import { scratchOf } from "./workspace.js";

// What it takes to undo a task that worked in place: the files that it changed, as they were before and after.
// They are git objects beside the task's record, so they go with that, and need nothing of the user's repository.

/** What git does not know of a file: its exact mode, and line ends that it normalises away. */
export interface LocalForm {
  mode: number;
  eol?: "lf" | "crlf";
}

/** Its two trees hold only the changed files. */
export interface UndoPoint extends Span {
  branch: string;
  /** The modes and line ends of those files that were uncommitted. */
  forms: [path: string, form: LocalForm][];
}

const noteOf = (records: ReadonlyRecords, id: string): string => records.fileOf(id, "undo/point.json");
const objectsOf = (records: ReadonlyRecords, id: string): string => records.fileOf(id, "undo/objects");

export const undoPointOf = (records: ReadonlyRecords, id: string): UndoPoint | undefined =>
  readJson(noteOf(records, id));

const formsNote = (scratch: string): string => join(scratch, "forms.json");

/** Notes what git does not record of the uncommitted files, so that a key file comes back as private as it was. */
export async function noteForms(root: string, scratch: string, paths: string[]): Promise<void> {
  const start = Buffer.alloc(4096);
  const forms = await inSlices(paths, (path): UndoPoint["forms"] => {
    const stat = statOf(join(root, path));
    if (!stat?.isFile()) return [];
    const mode = stat.mode & 0o777;
    try {
      const file = openSync(rawPath(join(root, path)), "r");
      const lineEnd = /\r?\n/.exec(start.toString("latin1", 0, readSync(file, start)))?.[0];
      closeSync(file);
      return [[path, { mode, eol: lineEnd === undefined ? undefined : lineEnd === "\n" ? "lf" : "crlf" }]];
    } catch {
      return [[path, { mode }]];
    }
  });
  if (paths.length > 0) replaceWhole(formsNote(scratch), JSON.stringify(forms.flat()), { sync: false });
}

/** Stores the undo point, and returns the files in which the task removed or took back uncommitted work. */
export async function keepUndoPoint(
  records: ReadonlyRecords,
  id: string,
  { repo, from, to, uncommitted }: Difference,
  { scratch, shared }: Folders,
): Promise<string[]> {
  const { git } = repo;
  const all = await treeChanges(git, from, to);
  const unseen = await ignoredBefore(repo, scratch, from, all);
  const changes = all.filter((change) => !isNestedRepository(change) && !unseen.has(change.path));
  if (changes.length === 0) return [];

  const objects = makePrivateFolder(objectsOf(records, id));
  const [before, after, committed, branch] = await Promise.all([
    treeWith(git, scratch, undefined, changes, "old"),
    treeWith(git, scratch, undefined, changes, "new"),
    treeWith(git, scratch, from, uncommitted, "old"),
    currentBranch(git),
  ]);
  const held = await git.lines(["rev-list", "--objects", "--no-object-names", before, after]);
  await keepObjects(git, held, [shared, join(repo.commonDir, "objects")], objects);
  const paths = new Set(changes.map(({ path }) => path));
  const forms = readJson<UndoPoint["forms"]>(formsNote(scratch)) ?? [];
  const point: UndoPoint = {
    from: before,
    to: after,
    branch,
    forms: forms.filter(([path]) => paths.has(path)),
  };
  replaceWhole(noteOf(records, id), JSON.stringify(point));
  return takenBack(git, { commit: committed, files: from }, { changes, to });
}

/** Files that only look new, because the task changed what git ignores. An undo must not delete them. */
async function ignoredBefore(
  { git }: Repository,
  scratch: string,
  before: string,
  changes: TreeChange[],
): Promise<Set<string>> {
  const isRules = (path: string): boolean => basename(path) === ".gitignore";
  const added = changes.filter(({ oldMode }) => oldMode === ABSENT).map(({ path }) => `./${path}`);
  if (added.length === 0 || !changes.some(({ path }) => isRules(path))) return new Set();
  const folder = makePrivateFolder(join(scratch, "old-rules"));
  return withScratchIndex(git.at(folder).with({ GIT_WORK_TREE: folder }), scratch, async (old) => {
    await old.run(["read-tree", before]);
    const rules = (await old.fields(["ls-files", "-z"])).filter(isRules);
    await old.run(["checkout-index", "--force", "-z", "--stdin"], { input: rules });
    const ignored = await old.fields(["check-ignore", "-z", "--stdin", "--no-index"], {
      input: added,
      accept: [1],
    });
    return new Set(ignored.map((path) => path.slice("./".length)));
  });
}

/** The user's repository, seeing the files as the task's baseline did, with the undo point's objects. */
export async function openForUndo(records: ReadonlyRecords, id: string, git: Git): Promise<Repository> {
  const scratch = scratchOf(records, id);
  const repo = await borrow(git, { scratch, shared: objectsOf(records, id) });
  await readTree(repo);
  // The merge asks the user's own index whether they are in the middle of a conflict.
  return { ...repo, git: repo.git.with({ GIT_INDEX_FILE: undefined }) };
}
