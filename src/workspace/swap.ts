import {
  cpSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmdirSync,
  rmSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { errnoOf } from "../task/failure.js";

/**
 * Replaces files in the user's tree, all or none. New files wait in `<stage>/new`, old ones move
 * to `<stage>/old`, and only renames touch the tree: no file is ever half written.
 */
export interface Swap {
  root: string;
  stage: string;
  leaving: string[];
  /** Each with the signature of its staged file. */
  arriving: [path: string, signature: string][];
}

const statOf = (path: string): ReturnType<typeof lstatSync> => {
  try {
    return lstatSync(path);
  } catch {
    return undefined;
  }
};

/** Differs once a file has been edited; survives a move. */
export function signatureOf(path: string): string {
  const stat = statOf(path);
  return stat
    ? stat.isDirectory()
      ? "folder"
      : `${stat.size} ${Math.round(Number(stat.mtimeMs))} ${stat.mode}`
    : "absent";
}

/** Synchronous, so that nothing else of ours sees the tree half swapped. */
export function performSwap({ root, stage, leaving, arriving }: Swap): void {
  for (const path of leaving) move(join(root, path), join(stage, "old", path));
  for (const [path] of arriving) {
    removeEmptyFolder(join(root, path));
    move(join(stage, "new", path), join(root, path));
  }
}

export function finishSwap({ root, stage, leaving }: Swap): void {
  for (const path of leaving) pruneParents(root, path);
  rmSync(stage, { recursive: true, force: true });
}

/** Puts back the old files, from any point of a swap. Returns those whose place the user has filled since. */
export function undoSwap({ root, stage, leaving, arriving }: Swap): string[] {
  for (const [path, signature] of arriving) {
    const wasPlaced = !statOf(join(stage, "new", path));
    // Moved back and not deleted, so that an undo that is cut short can be run again.
    if (wasPlaced && existsSync(stage) && signatureOf(join(root, path)) === signature)
      move(join(root, path), join(stage, "new", path));
    pruneParents(root, path);
  }
  const blocked: string[] = [];
  for (const path of leaving.filter((path) => statOf(join(stage, "old", path)))) {
    if (statOf(join(root, path))) blocked.push(path);
    else move(join(stage, "old", path), join(root, path));
  }
  if (blocked.length === 0) rmSync(stage, { recursive: true, force: true });
  return blocked;
}

function move(from: string, to: string): void {
  mkdirSync(dirname(to), { recursive: true });
  try {
    renameSync(from, to);
  } catch (error) {
    if (errnoOf(error) !== "EXDEV") throw error;
    const draft = `${to}.claude-orchestrator-draft`;
    cpSync(from, draft, { preserveTimestamps: true, verbatimSymlinks: true });
    renameSync(draft, to);
    rmSync(from);
  }
}

/** Fails if there is any file below it. */
function removeEmptyFolder(path: string): void {
  if (!statOf(path)?.isDirectory()) return;
  for (const name of readdirSync(path)) removeEmptyFolder(join(path, name));
  rmdirSync(path);
}

function pruneParents(root: string, path: string): void {
  for (let folder = dirname(path); folder !== "."; folder = dirname(folder)) {
    try {
      rmdirSync(join(root, folder));
    } catch (error) {
      if (errnoOf(error) !== "ENOENT") return;
    }
  }
}

/** Those of the new paths where something that git does not know, such as an ignored file, is in the way. */
export function obstacles(root: string, added: string[], leaving: string[]): string[] {
  const goes = new Set(leaving);
  const leavingInodes = new Set(leaving.map((path) => statOf(join(root, path))?.ino));
  const isTaken = (path: string): boolean => {
    const stat = statOf(join(root, path));
    if (!stat || goes.has(path)) return false;
    if (stat.isDirectory()) return readdirSync(join(root, path)).some((name) => isTaken(`${path}/${name}`));
    // Where case is ignored, a file being renamed to another case seems to be in its own way.
    return !(leavingInodes.has(stat.ino) && stat.nlink === 1);
  };
  return added.filter((path) => {
    const parts = path.split("/");
    for (let depth = 1; depth < parts.length; depth++) {
      const parent = parts.slice(0, depth).join("/");
      const stat = statOf(join(root, parent));
      if (!stat || goes.has(parent)) return false;
      if (!stat.isDirectory()) return true;
    }
    return isTaken(path);
  });
}
