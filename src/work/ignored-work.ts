import { existsSync, readdirSync } from "node:fs";
import { cp } from "node:fs/promises";
import { basename, isAbsolute, join, relative, resolve } from "node:path";
import { isDirect } from "../system/disk.js";
import { aboutFiles, type Fact } from "../system/fact.js";
import { shownPath, statOf } from "../system/git/raw-path.js";
import { changedPaths } from "../system/git/trees.js";
import { withSlashes } from "../system/platform.js";
import type { ReadonlyRecords } from "../task/records.js";
import { directoryOf, type TaskState } from "../task/state.js";
import type { Checkout } from "./checkout.js";

// Files that git ignores are not merged, and go with the worktree. Those that the editing tools wrote, or
// that only the task's own rules ignore, are kept beside the task's record.

const keptFolder = (records: ReadonlyRecords, id: string): string => records.fileOf(id, "ignored");

/** Those of the paths that lie in `root`, as git names them. */
export const pathsBelow = (root: string, paths: string[]): string[] =>
  paths
    .map((path) => withSlashes(relative(root, path)))
    .filter((path) => !path.startsWith("../") && !isAbsolute(path));

/** The files that the editing tools wrote, from the worktree's root. */
export function editedFiles(state: TaskState, root: string): string[] {
  const paths = state.touched.map((path) => resolve(directoryOf(state), path));
  return pathsBelow(root, paths).filter((path) => !path.startsWith(".git/"));
}

/** Copies the ignored files that the task wrote and `tree` lacks, and returns warnings that name them. */
export async function keepIgnoredWork(
  records: ReadonlyRecords,
  state: TaskState,
  checkout: Checkout,
  tree: string,
): Promise<Fact[]> {
  const { git, root } = checkout;
  const { files, bigFolders } = await newlyIgnored(checkout, state.worktree?.userFiles ?? tree, tree);
  const unkept = [...bigFolders, ...files.filter((path) => shownPath(path) !== path)].map(shownPath);
  const notes = aboutFiles(
    "ignored_work",
    unkept,
    (names) => `It made git ignore files in ${names}. They are not merged, and go with the worktree.`,
  );
  const present = [...new Set([...editedFiles(state, root), ...files])].filter(
    (path) =>
      shownPath(path) === path && statOf(join(root, path))?.isFile() && isDirect(root, join(root, path)),
  );
  if (present.length === 0) return notes;
  const inTree = new Set(await git.fields(["ls-tree", "-r", "-z", "--name-only", tree]));
  const ignored = present.filter((path) => !inTree.has(path));
  const folder = keptFolder(records, state.spec.id);
  for (const path of ignored) await cp(join(root, path), join(folder, path));
  return [...keptNote(ignored, folder), ...notes];
}

const keptNote = (paths: string[], folder: string): Fact[] =>
  aboutFiles(
    "ignored_work",
    paths,
    (names) =>
      `It wrote ${names}, which git ignores and a merge does not bring. A copy is in ${folder} until the task's record is removed.`,
  );

const keptFiles = (folder: string): string[] =>
  existsSync(folder)
    ? readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((path) =>
        statOf(join(folder, path))?.isFile(),
      )
    : [];

export const ignoredWorkNotes = (records: ReadonlyRecords, ids: string[]): Fact[] =>
  ids.map((id) => keptFolder(records, id)).flatMap((folder) => keptNote(keptFiles(folder), folder));

/** Copies the kept files of earlier tasks into a new checkout. The newest copy wins, and no file is overwritten. */
export async function restoreIgnoredWork(
  records: ReadonlyRecords,
  ids: string[],
  root: string,
): Promise<void> {
  for (const folder of ids.map((id) => keptFolder(records, id)).reverse())
    for (const path of keptFiles(folder))
      if (!statOf(join(root, path)) && isDirect(root, join(root, path)))
        await cp(join(folder, path), join(root, path)).catch(() => undefined);
}

// A folder with more is installed or built, as `node_modules` is, and too big to copy.
const MAX_FILES_IN_FOLDER = 200;

/** What the `.gitignore` files in `tree` hide, and the user's rules do not. `start` is the user's files. */
async function newlyIgnored(
  { git, user }: Checkout,
  start: string,
  tree: string,
): Promise<{ files: string[]; bigFolders: string[] }> {
  const hasNewRules = (await changedPaths(git, start, tree)).some((path) => basename(path) === ".gitignore");
  const ignored = hasNewRules
    ? await git.fields(["ls-files", "-z", "--others", "--ignored", "--exclude-standard"])
    : [];
  if (ignored.length === 0) return { files: [], bigFolders: [] };
  // With "./" no name is read as pathspec magic. Git exits with 128 at a path behind a symbolic link.
  const input = ignored.map((path) => `./${path}`);
  const byUser = new Set(
    await user.git.fields(["check-ignore", "-z", "--stdin", "--no-index"], { input, accept: [1, 128] }),
  );
  const hidden = ignored.filter((path) => !byUser.has(`./${path}`));

  const topOf = (path: string): string => path.replace(/\/.*/s, "/");
  const counts = new Map<string, number>();
  for (const top of hidden.map(topOf)) counts.set(top, (counts.get(top) ?? 0) + 1);
  const bigFolders = [...counts].flatMap(([top, count]) => (count > MAX_FILES_IN_FOLDER ? top : []));
  return { files: hidden.filter((path) => !bigFolders.includes(topOf(path))), bigFolders };
}
