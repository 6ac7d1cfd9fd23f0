import { createHash } from "node:crypto";
import { constants, existsSync } from "node:fs";
import { cp, mkdir, readdir, readFile, symlink, writeFile } from "node:fs/promises";
import { basename, dirname, join, relative, resolve } from "node:path";
import { isInside, readJson, realPath, walk } from "../system/disk.js";
import { signatureOf, statOf } from "../system/git/raw-path.js";

// A project may depend on `../sibling`, but the folder above a checkout is shared by all projects. So such a
// checkout lies in a folder of its own, among links to the siblings or copies of them,
// and its usual path is a link to it:
//
//   worktrees/t1a2b3c4               -> t1a2b3c4.siblings/app
//   worktrees/t1a2b3c4.siblings/app
//   worktrees/t1a2b3c4.siblings/lib  -> /home/user/code/lib

const SUFFIX = ".siblings";
const AMONG_SIBLINGS = /^(.*[\\/](?:worktrees|prepared)[\\/][tp][0-9a-f]+)\.siblings[\\/]/s;

/** The path by which the home knows a checkout: `worktrees/<id>` or `prepared/<slot>`. */
export const usualPathOf = (path: string): string => AMONG_SIBLINGS.exec(path)?.[1] ?? path;

/** The folder that holds a checkout and its siblings, if it has any. */
export const siblingsFolderOf = (path: string): string => usualPathOf(path) + SUFFIX;

export interface Siblings {
  /** The nearest folder that holds the project and every path that leads to a sibling. */
  top: string;
  /** The files and folders outside the project that it depends on. */
  paths: string[];
}

const MANIFEST =
  /^(package\.json|pnpm-workspace\.yaml|Cargo\.toml|go\.(mod|work)|pyproject\.toml|Pipfile|.*requirements.*\.(txt|in))$/;
// One rule for all their formats: a path that starts by going up, in quotes or up to the next space.
const PATH_UP = /["'](?:\w+:)?((?:\.\/)?\.\.\/[^"'\n]*)|(?<![\w./-])(?:\.\/)?\.\.\/[^\s"',;#[\]]*/g;
const NOT_SOURCE = /(^|\/)(\.[^/]*|node_modules|target|venv|__pycache__)$/;
const MAX_FOLDERS = 3000;

/** The paths that start with `..` in the manifests below a folder. Asks no git, so that it costs no process. */
async function namedBelow(start: string): Promise<{ from: string; path: string }[]> {
  const named = [];
  const folders = [start];
  for (const from of folders)
    for (const entry of await readdir(from, { withFileTypes: true }).catch(() => [])) {
      if (entry.isDirectory() && !NOT_SOURCE.test(entry.name) && folders.length < MAX_FOLDERS)
        folders.push(join(from, entry.name));
      if (!entry.isFile() || !MANIFEST.test(entry.name)) continue;
      const text = await readFile(join(from, entry.name), "utf8").catch(() => "");
      for (const [word, quoted] of text.matchAll(PATH_UP)) named.push({ from, path: quoted ?? word });
    }
  return named;
}

/** What the user's project names outside itself, and what that names in turn. */
export async function siblingsOf(root: string): Promise<Siblings> {
  const found = new Set([root]);
  let top = root;
  for (const folder of found)
    for (const { from, path } of await namedBelow(folder)) {
      const target = resolve(from, path);
      if (isInside(target, root) || !existsSync(target)) continue;
      const highest = resolve(from, /^(\.\.?\/)*/.exec(path)?.[0] ?? "");
      if (isInside(highest, top)) top = highest;
      if (!isInside(root, target)) found.add(target);
    }
  return { top, paths: [...found].slice(1) };
}

/** Where the checkout with this usual path is to lie. */
export const pathAmong = ({ top }: Siblings, root: string, usual: string): string =>
  top === root ? usual : join(siblingsFolderOf(usual), relative(top, root));

// npm, pnpm and setuptools write in a package that they install, and Yarn 1 cannot install one through a link.
const INSTALLED_BY = ["package.json", "pyproject.toml", "setup.py"];

/** We copy outside the sandbox, so never from a hidden folder, where credentials are. */
const needsCopy = (top: string, path: string): boolean =>
  INSTALLED_BY.some((name) => existsSync(join(path, name))) &&
  !/(^|[\\/])\.(?!\.[\\/])/.test(relative(top, realPath(path)));

const copiesFile = (checkout: string): string => join(siblingsFolderOf(checkout), ".copies.json");

/** The siblings beside a checkout that are copies and not links. */
export const copiesBeside = (checkout: string): string[] => readJson(copiesFile(checkout)) ?? [];

/** Puts the siblings around a new checkout of `root`. */
export async function placeSiblings({ top, paths }: Siblings, root: string, checkout: string): Promise<void> {
  if (top === root) return;
  const placeOf = (path: string): string => join(siblingsFolderOf(checkout), relative(top, path));
  const home = join(usualPathOf(checkout), "..", "..");
  const packages = paths.filter((path) => needsCopy(top, path) && !isInside(home, realPath(path)));
  const isInPackage = (path: string): boolean => packages.some((folder) => isInside(folder, path));
  async function place(path: string): Promise<void> {
    const isCopied = isInPackage(path) && !NOT_SOURCE.test(basename(path)) && path !== home;
    const copied = isCopied ? statOf(path) : undefined;
    const link = (): Promise<void> => symlink(path, placeOf(path), "junction");
    if (copied?.isDirectory() || packages.some((folder) => isInside(path, folder))) {
      await mkdir(placeOf(path));
      for (const name of await readdir(path).catch(() => [])) await place(join(path, name));
    } else if (copied?.isFile())
      await cp(path, placeOf(path), { preserveTimestamps: true, mode: constants.COPYFILE_FICLONE }).catch(
        link,
      );
    else await link();
  }
  // Place the whole of `../libs` for `../libs/a`, since a package may take settings from the folders above it.
  const outermost = (path: string): string =>
    isInside(dirname(path), root) ? path : outermost(dirname(path));
  for (const path of new Set(paths.map(outermost))) await place(path);
  const copies = packages.filter((path) => !isInPackage(dirname(path))).map(placeOf);
  await writeFile(copiesFile(checkout), JSON.stringify(copies));
  await symlink(checkout, usualPathOf(checkout), "junction");
}

/** Differs once a sibling has changed, since a prepared worktree may hold a copy of it. Empty without siblings. */
export async function hashOfSiblings({ top, paths }: Siblings): Promise<string> {
  const hash = createHash("sha256").update(top);
  const note = (file: string): boolean => (hash.update(`${file} ${signatureOf(file)}\0`), true);
  for (const path of paths) {
    note(path);
    // A sibling may be one file, such as a tarball.
    await walk(path, (below) => !NOT_SOURCE.test(below) && note(join(path, below))).catch(() => undefined);
  }
  return paths.length > 0 ? hash.digest("hex") : "";
}
