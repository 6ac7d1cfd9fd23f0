import { chmodSync, constants, copyFileSync, lstatSync, renameSync, utimesSync, type Stats } from "node:fs";
import { readFile } from "node:fs/promises";
import { join, posix } from "node:path";
import { inSlices, removeFolder, walk } from "../../system/disk.js";
import { statOf } from "../../system/git/raw-path.js";
import { CARGO_TARGET } from "../cargo-target.js";
import { slotFile } from "./pool.js";

// Notes the untracked files that `setup` made, and later cleans a slot of everything else.

export interface Made {
  /** Each path's stamp. A write, a chmod or a replacement changes it, and no program can set it back. */
  stamps: [path: string, stamp: string][];
  /** The modes of the root and of the folders with tracked files. Git would not restore these. */
  rootMode: number;
  modes: [folder: string, mode: number][];
}

export const stampOf = (stat: Stats): string =>
  stat.isDirectory()
    ? `${stat.mode}`
    : `${stat.mode} ${stat.ino} ${stat.size} ${stat.mtimeMs} ${stat.ctimeMs}`;

function foldersAbove(paths: Iterable<string>): Set<string> {
  const folders = new Set<string>();
  for (const path of paths)
    for (
      let folder = posix.dirname(path);
      folder !== "." && !folders.has(folder);
      folder = posix.dirname(folder)
    )
      folders.add(folder);
  return folders;
}

/** pnpm, uv and bun link files to a store that the user's own install shares. An edit here must not reach that. */
function unshared(file: string, stat: Stats): Stats {
  if (!stat.isFile() || stat.nlink === 1) return stat;
  const copy = `${file}.copy~`;
  copyFileSync(file, copy, constants.COPYFILE_FICLONE);
  utimesSync(copy, stat.atime, stat.mtime);
  renameSync(copy, file);
  return lstatSync(file);
}

export async function noteMade(root: string, tracked: Set<string>): Promise<Made> {
  const folders = foldersAbove(tracked).add(".git");
  const made: Made = { stamps: [], rootMode: lstatSync(root).mode, modes: [] };
  await walk(root, (path, stat) => {
    // The repository is made anew for each task, but for the submodules and the build that it holds.
    if (posix.dirname(path) === ".git" && ![".git/modules", CARGO_TARGET].includes(path)) return false;
    if (!(stat.isDirectory() ? folders : tracked).has(path))
      made.stamps.push([path, stampOf(unshared(join(root, path), stat))]);
    else if (stat.isDirectory()) made.modes.push([path, stat.mode]);
    return true;
  });
  return made;
}

/**
 * Removes all but what `setup` made and the tracked files that nobody has touched since `filledAt`.
 * Git cannot judge those: it overlooks a chmod, and an edit within the second that keeps size and date.
 * Says whether what `setup` made is untouched.
 */
export async function keepOnlyMade(
  root: string,
  made: Made,
  tracked: Set<string>,
  filledAt: number,
): Promise<boolean> {
  const stamps = new Map(made.stamps);
  const modes = new Map(made.modes);
  const folders = foldersAbove([...tracked, ...stamps.keys()]);
  const others: string[] = [];
  let untouched = 0;
  chmodSync(root, made.rootMode);
  await walk(root, (path, stat) => {
    const stamp = stamps.get(path);
    if (stamp !== undefined) {
      if (stamp === stampOf(stat)) untouched++;
      return true;
    }
    const stays = stat.isDirectory() ? folders.has(path) : tracked.has(path) && stat.ctimeMs < filledAt;
    const mode = modes.get(path) ?? made.rootMode;
    if (!stays) others.push(path);
    else if (stat.isDirectory() && stat.mode !== mode) chmodSync(join(root, path), mode);
    return stays;
  });
  if (untouched < stamps.size) return false;
  await Promise.all(others.map((path) => removeFolder(join(root, path))));
  return true;
}

// Builds and caches are rewritten by any run of the tests, and packages are not.
const INSTALLED = /(^|\/)(node_modules|site-packages)\//;
const CACHED = /\/(\.cache|\.vite|\.tmp|__pycache__)\//;

/** The files of installed packages in a slot that have changed or gone since `setup` made them. */
export async function editedInstall(root: string): Promise<string[]> {
  const text = await readFile(slotFile(root, "made"), "utf8").catch(() => undefined);
  const { made } = JSON.parse(text ?? "{}") as { made?: Made };
  const edited = await inSlices(
    (made?.stamps ?? []).filter(([path]) => INSTALLED.test(path) && !CACHED.test(path)),
    ([path, stamp]) => {
      const stat = statOf(join(root, path));
      return stat && stampOf(stat) === stamp ? [] : [path];
    },
  );
  return edited.flat();
}
