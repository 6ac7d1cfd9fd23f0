import { constants, copyFileSync, lstatSync, renameSync, type Stats, utimesSync } from "node:fs";
import { join, posix } from "node:path";
import { removeFolder } from "../../process/disk.js";
import { walk } from "../../process/walk.js";

// What `setup` left beside the files that git knows, and the way back to exactly that.

/** Each path's stamp. A write, a chmod or a replacement changes it, and no program can set it back. */
export type Made = [path: string, stamp: string][];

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
  const made: Made = [];
  await walk(root, (path, stat) => {
    // The repository is made anew for each task, but for the submodules that it holds.
    if (posix.dirname(path) === ".git" && path !== ".git/modules") return false;
    if (!(stat.isDirectory() ? folders : tracked).has(path))
      made.push([path, stampOf(unshared(join(root, path), stat))]);
    return true;
  });
  return made;
}

/** Removes all that is neither tracked nor made by `setup`. Says whether what that made is untouched. */
export async function keepOnlyMade(root: string, made: Made, tracked: Set<string>): Promise<boolean> {
  const stamps = new Map(made);
  const folders = foldersAbove([...tracked, ...stamps.keys()]);
  const others: string[] = [];
  let untouched = 0;
  await walk(root, (path, stat) => {
    const stamp = stamps.get(path);
    if (stamp === stampOf(stat)) untouched++;
    const stays = stamp !== undefined || (stat.isDirectory() ? folders : tracked).has(path);
    if (!stays) others.push(path);
    return stays;
  });
  if (untouched < stamps.size) return false;
  await Promise.all(others.map((path) => removeFolder(join(root, path))));
  return true;
}
