import {
  closeSync,
  existsSync,
  fdatasyncSync,
  fstatSync,
  fsyncSync,
  ftruncateSync,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  writeFileSync,
  type Stats,
} from "node:fs";
import { chmod, readdir, rm } from "node:fs/promises";
import { basename, dirname, join, relative, sep } from "node:path";
import { setImmediate } from "node:timers/promises";
import { errnoOf } from "./failure.js";
import { orNothing } from "./or-nothing.js";
import type { Platform } from "./platform.js";

export const makePrivateFolder = (path: string): string => (
  mkdirSync(path, { recursive: true, mode: 0o700 }),
  path
);

/** Appends all of the text or none: half a line on a full disk would spoil the next one too. */
export function appendWhole(path: string, text: string, { sync = false, flags = "a" } = {}): void {
  const fd = openSync(path, flags, 0o600);
  try {
    const { size } = fstatSync(fd);
    try {
      writeFileSync(fd, text);
      if (sync) fdatasyncSync(fd);
    } catch (error) {
      ftruncateSync(fd, size);
      throw error;
    }
  } finally {
    closeSync(fd);
  }
}

const RENAME_PAUSES_MS = [5, 10, 20, 50, 100, 200, 400];

/** On Windows a file cannot be renamed for the moment in which a scanner or an editor has it open. */
export function renameFile(
  from: string | Buffer,
  to: string | Buffer,
  platform: Platform = process.platform,
  rename = renameSync,
): void {
  for (const pause of platform === "win32" ? RENAME_PAUSES_MS : [])
    try {
      return rename(from, to);
    } catch (error) {
      if (!["EPERM", "EBUSY", "EACCES"].includes(errnoOf(error) ?? "")) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, pause);
    }
  rename(from, to);
}

/** Replaces a file atomically: after a crash it is the old one or the new one, never a mix. */
export function replaceWhole(path: string, text: string, { sync = true } = {}): void {
  const draft = `${path}.draft`;
  makePrivateFolder(dirname(path));
  try {
    appendWhole(draft, text, { sync, flags: "w" });
    renameFile(draft, path);
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
}

/** A JSON file that we wrote ourselves, if it is there. */
export const readJson = <T>(path: string): T | undefined =>
  existsSync(path) ? (JSON.parse(readFileSync(path, "utf8")) as T) : undefined;

/** The paths of what a folder holds. None if it cannot be listed. */
export const pathsIn = (folder: string): string[] =>
  orNothing(() => readdirSync(folder))?.map((name) => join(folder, name)) ?? [];

/** Outermost first. */
export const foldersAbove = (path: string): string[] =>
  dirname(path) === path ? [] : [...foldersAbove(dirname(path)), dirname(path)];

/** Whether the path is the folder or lies below it. */
export const isInside = (folder: string, path: string): boolean =>
  join(path, sep).startsWith(join(folder, sep));

/** Follows the links in whatever part of the path exists. */
export function realPath(path: string): string {
  try {
    // Unlike Node's own, the system's gives the disk's spelling of case and accents, as git does.
    return realpathSync.native(path);
  } catch {
    return dirname(path) === path ? path : join(realPath(dirname(path)), basename(path));
  }
}

/** Whether no folder on the way from `root` is a link, through which a write or a read would end up elsewhere. */
export const isDirect = (root: string, path: string): boolean =>
  realPath(dirname(path)) === join(realPath(root), relative(root, dirname(path)));

/** Removes a folder, even one that holds read-only folders, as Go's module cache does. */
export async function removeFolder(path: string): Promise<void> {
  const remove = (): Promise<void> => rm(path, { recursive: true, force: true, maxRetries: 3 });
  const unlock = async (folder: string): Promise<void> => {
    await chmod(folder, 0o700).catch(() => undefined);
    for (const entry of await readdir(folder, { withFileTypes: true }).catch(() => []))
      if (entry.isDirectory()) await unlock(join(folder, entry.name));
  };
  await remove().catch(() => unlock(path).then(remove));
}

/** A new file survives a power cut only once its folder is flushed too. */
export function syncFolder(path: string): void {
  if (process.platform === "win32") return;
  const fd = openSync(path, "r");
  try {
    fsyncSync(fd);
  } finally {
    closeSync(fd);
  }
}

/**
 * Visits all below a folder, following no link, and enters the folders for which `visit` says so. Paths are
 * relative, with "/".
 */
export async function walk(root: string, visit: (path: string, stat: Stats) => boolean): Promise<void> {
  const paths = readdirSync(root);
  await inSlices(paths, (path) => {
    const stat = lstatSync(`${root}/${path}`);
    if (visit(path, stat) && stat.isDirectory())
      for (const name of readdirSync(`${root}/${path}`)) paths.push(`${path}/${name}`);
  });
}

const SLICE_MS = 10;

/** Runs synchronous work on each item, and lets other calls be answered now and then. */
export async function inSlices<T, R>(items: Iterable<T>, work: (item: T) => R): Promise<R[]> {
  const results: R[] = [];
  let since = performance.now();
  for (const item of items) {
    results.push(work(item));
    if (performance.now() - since < SLICE_MS) continue;
    await setImmediate();
    since = performance.now();
  }
  return results;
}
