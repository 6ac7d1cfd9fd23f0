// Ignored files that are made from the code, such as dist/. A check must never run on those of other code.
import { existsSync, renameSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { isDirect, readJson, removeFolder, replaceWhole } from "../system/disk.js";
import { shownPath, statOf } from "../system/git/raw-path.js";
import { ignoredEntries, withScratchIndex } from "../system/git/snapshot.js";
import { globMatcher } from "../system/globs.js";
import { notesAt, type Checkout } from "./checkout.js";

/** What an install or a copy of the user's settings leaves. None of it depends on the code. */
const isInstalled = globMatcher([
  "{node_modules,bower_components,.yarn,.pnp.*,.pnpm-store,.husky,vendor,.bundle,Pods,deps}",
  "{.venv*,venv*,env,.tox,.eggs,*.egg-info,__pycache__}",
  "{.env*,*.env,*.local,*.local.*,*.log,*.lock,package-lock.json}",
]);

/** Some builds write only into what is installed, or into files that git does not ignore. */
export const isBuildCommand = (script: string): boolean =>
  /(^|[\s:])(build|generate|codegen|compile)(?=$|[\s:;&])/.test(script) ||
  /\bpip3? install (?![^;&\n]*(-e|--editable)\b)([^;&\n]* )?["']?\.(?=$|[\s;&[])/.test(script);

/** Its owner sees for itself what is out of date, as cargo does in target/, and would take long to fill it again. */
const isCache = (folder: string): boolean => existsSync(join(folder, "CACHEDIR.TAG"));

const isAbove = (folder: string, path: string): boolean => path.startsWith(`${folder}/`);
const overlap = (a: string, b: string): boolean => a === b || isAbove(a, b) || isAbove(b, a);

/** The ignored files and folders that are neither in the tree nor copied in. */
async function ignoredBeside({ git, root }: Checkout, scratch: string, tree: string): Promise<string[]> {
  const listed = await withScratchIndex(git, scratch, async (indexed) => {
    await indexed.run(["read-tree", tree]);
    return ignoredEntries(indexed);
  });
  const paths = listed.map((path) => path.replace(/\/$/, ""));
  const included = notesAt(root)?.included ?? [];
  // Git also lists a folder that holds nothing but ignored files, just before them.
  return paths.filter(
    (path, at) =>
      shownPath(path) === path &&
      !isAbove(path, paths[at + 1] ?? "") &&
      !included.some((copy) => overlap(copy, path)),
  );
}

export const builtBeside = async (checkout: Checkout, scratch: string, tree: string): Promise<string[]> =>
  (await ignoredBeside(checkout, scratch, tree)).filter(
    (path) => !isInstalled(path) && !isCache(join(checkout.root, path)),
  );

const setupNote = ({ notesFolder }: Checkout): string => join(notesFolder, "built.json");

/** Call it once `setup` has passed. Says whether that builds, and if so notes what it made. */
export async function noteBuild(
  checkout: Checkout,
  scratch: string,
  tree: string,
  setup: string,
): Promise<boolean> {
  const made = await ignoredBeside(checkout, scratch, tree);
  const builds = isBuildCommand(setup) || made.some((path) => !isInstalled(path));
  if (builds) replaceWhole(setupNote(checkout), JSON.stringify(made));
  return builds;
}

/** Says whether `setup` builds. If so it removes the last build, so that `setup` can run again as on a new checkout. */
export async function clearBuild(checkout: Checkout, setup: string): Promise<boolean> {
  const made = readJson<string[]>(setupNote(checkout));
  if (!made) return isBuildCommand(setup);
  for (const path of made) {
    const whole = join(checkout.root, path);
    const stays = statOf(whole)?.isDirectory() && (isInstalled(path) || isCache(whole));
    if (!stays && isDirect(checkout.root, whole)) await removeFolder(whole);
  }
  return true;
}

const asideFolder = ({ notesFolder }: Checkout): string => join(notesFolder, "aside");
const asideNote = (checkout: Checkout): string => join(asideFolder(checkout), "paths.json");

/** Moves built files out of the checkout. They may be the subagent's, so they are not removed. */
export function setAside(checkout: Checkout, built: string[]): void {
  if (built.length > 0) replaceWhole(asideNote(checkout), JSON.stringify(built));
  for (const [at, path] of built.entries()) {
    const whole = join(checkout.root, path);
    if (statOf(whole) && isDirect(checkout.root, whole))
      renameSync(whole, join(asideFolder(checkout), String(at)));
  }
}

/** Brings back what `setAside` moved, in place of what has been built there since. Safe to repeat after a crash. */
export async function bringBack(checkout: Checkout): Promise<void> {
  const moved = readJson<string[]>(asideNote(checkout));
  if (!moved) return;
  for (const [at, path] of moved.entries()) {
    const [whole, aside] = [join(checkout.root, path), join(asideFolder(checkout), String(at))];
    if (!statOf(aside) || !isDirect(checkout.root, whole)) continue;
    await removeFolder(whole);
    await mkdir(dirname(whole), { recursive: true });
    renameSync(aside, whole);
  }
  await removeFolder(asideFolder(checkout));
}

/** Removes the built files that are not among the `earlier` ones. */
export async function removeBuiltSince(
  checkout: Checkout,
  scratch: string,
  tree: string,
  earlier: string[],
): Promise<void> {
  for (const path of await builtBeside(checkout, scratch, tree))
    if (!earlier.some((own) => overlap(own, path))) await removeFolder(join(checkout.root, path));
}
