import { cpSync, existsSync, linkSync, mkdirSync, readdirSync, rmdirSync, rmSync, unlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { inSlices, removeFolder, renameFile } from "../../system/disk.js";
import { errnoOf } from "../../system/failure.js";
import {
  pathFromBytes,
  pruneFolders,
  rawPath,
  shownPath,
  signatureOf,
  statOf,
} from "../../system/git/raw-path.js";

/**
 * Replaces files in the user's tree, all or none. New files wait in `<stage>/new` and old ones move to
 * `<stage>/old`. No file is ever half written, and none is ever written over: the user may be saving it.
 */
export interface Swap {
  root: string;
  stage: string;
  leaving: string[];
  /** Each with the signature of its staged file. */
  arriving: [path: string, signature: string][];
}

/** The user saved a file in mid-swap. */
export class SavedMeanwhile extends Error {}

/** `expected` holds the signature of each leaving file as the merge read it. */
export async function performSwap(
  { root, stage, leaving, arriving }: Swap,
  expected: Map<string, string>,
): Promise<void> {
  const check = (file: string, signature: string | undefined, path: string): void => {
    if (signatureOf(file) !== signature) throw new SavedMeanwhile(shownPath(path));
  };
  const takeOut = (path: string): void => {
    check(join(root, path), expected.get(path), path);
    move(join(root, path), join(stage, "old", path));
  };
  const replaced = new Set(arriving.map(([path]) => path));
  await inSlices(
    leaving.filter((path) => !replaced.has(path)),
    takeOut,
  );
  await inSlices(replaced, (path) => {
    if (expected.has(path)) takeOut(path);
    else removeEmptyFolder(join(root, path));
    if (!moveIfFree(join(stage, "new", path), join(root, path))) throw new SavedMeanwhile(shownPath(path));
  });
  // An editor that had the old file open has written to it where it now lies.
  await inSlices(leaving, (path) => check(join(stage, "old", path), expected.get(path), path));
  await inSlices(arriving, ([path, signature]) => check(join(root, path), signature, path));
}

export async function finishSwap({ root, stage, leaving }: Swap): Promise<void> {
  await inSlices(new Set(leaving.map((path) => dirname(path))), (folder) => pruneFolders(root, folder));
  await removeFolder(stage);
}

/** Puts back the old files, from any point of a swap. Returns those whose place the user has filled since. */
export async function undoSwap({ root, stage, leaving, arriving }: Swap): Promise<string[]> {
  if (!existsSync(stage)) return [];
  await inSlices(arriving, ([path, signature]) => {
    const [placed, staged] = [join(root, path), join(stage, "undone", path)];
    if (signatureOf(placed) === signature) {
      move(placed, staged);
      if (signatureOf(staged) !== signature) moveIfFree(staged, placed);
    }
    pruneFolders(root, dirname(path));
  });
  const isBlocked = (path: string): boolean => {
    const old = join(stage, "old", path);
    // After a crash between linking and unlinking, both are the same file.
    return (
      statOf(old) !== undefined &&
      statOf(old)?.ino !== statOf(join(root, path))?.ino &&
      !moveIfFree(old, join(root, path))
    );
  };
  const blocked = (await inSlices(leaving, (path) => (isBlocked(path) ? shownPath(path) : []))).flat();
  if (blocked.length === 0) await removeFolder(stage);
  return blocked;
}

/** A rename would write over a file that was saved a moment ago; a link fails instead. */
function moveIfFree(from: string, to: string): boolean {
  if (statOf(to)) return false;
  mkdirSync(rawPath(dirname(to)), { recursive: true });
  try {
    // Some systems would link what a symbolic link points to.
    if (statOf(from)?.isSymbolicLink()) return (move(from, to), true);
    linkSync(rawPath(from), rawPath(to));
  } catch (error) {
    if (errnoOf(error) === "EEXIST") return false;
    // This disk has no links, or is another disk.
    return (move(from, to), true);
  }
  unlinkSync(rawPath(from));
  return true;
}

function move(from: string, to: string): void {
  mkdirSync(rawPath(dirname(to)), { recursive: true });
  try {
    renameFile(rawPath(from), rawPath(to));
  } catch (error) {
    if (errnoOf(error) !== "EXDEV") throw error;
    const draft = `${to}.claude-orchestrator-draft`;
    cpSync(from, draft, { preserveTimestamps: true, verbatimSymlinks: true });
    renameFile(draft, to);
    rmSync(from);
  }
}

const namesIn = (folder: string): string[] => readdirSync(rawPath(folder), "buffer").map(pathFromBytes);

/** Fails if there is any file below it. */
function removeEmptyFolder(path: string): void {
  if (!statOf(path)?.isDirectory()) return;
  for (const name of namesIn(path)) removeEmptyFolder(join(path, name));
  rmdirSync(rawPath(path));
}

/** Those of the new paths where something that git does not know, such as an ignored file, is in the way. */
export async function obstacles(root: string, added: string[], leaving: string[]): Promise<string[]> {
  if (added.length === 0) return [];
  const goes = new Set(leaving);
  const leavingInodes = new Set(await inSlices(leaving, (path) => statOf(join(root, path))?.ino));
  const isTaken = (path: string): boolean => {
    const stat = statOf(join(root, path));
    if (!stat || goes.has(path)) return false;
    if (stat.isDirectory()) return namesIn(join(root, path)).some((name) => isTaken(`${path}/${name}`));
    // Where case is ignored, a file being renamed to another case seems to be in its own way.
    return !(leavingInodes.has(stat.ino) && stat.nlink === 1);
  };
  const isBlocked = (path: string): boolean => {
    const parts = path.split("/");
    for (let depth = 1; depth < parts.length; depth++) {
      const parent = parts.slice(0, depth).join("/");
      const stat = statOf(join(root, parent));
      if (!stat || goes.has(parent)) return false;
      if (!stat.isDirectory()) return true;
    }
    return isTaken(path);
  };
  return (await inSlices(added, (path) => (isBlocked(path) ? path : []))).flat();
}
