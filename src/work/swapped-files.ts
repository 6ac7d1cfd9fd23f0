import { createHash } from "node:crypto";
import { existsSync, lutimesSync, rmSync, unlinkSync } from "node:fs";
import { copyFile, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { inSlices, isDirect, makePrivateFolder, replaceWhole } from "../system/disk.js";
import { pruneFolders, rawPath, statOf } from "../system/git/raw-path.js";
import { commitTree, updateRefs } from "../system/git/repository.js";
import { checkOutFiles } from "../system/git/snapshot.js";
import { ABSENT, changedPaths, isNestedRepository, treeChanges } from "../system/git/trees.js";
import type { Worktree } from "../task/events.js";
import { bringBack, builtBeside, removeBuiltSince, setAside } from "./built.js";
import { swapNoteFile, swapNoteOf, type Checkout } from "./checkout.js";
import { filesOnDisk, type Visible } from "./read-work.js";
import { keepingRef } from "./refs.js";

// For `prove`, a worktree holds some of its starting files for a while.

const swappedRef = (worktree: Worktree): string => keepingRef(worktree, "aside", "swapped");

// Git alone would not bring a file back as it was: it converts line ends, and knows only two modes.
const copiesFolder = ({ notesFolder }: Checkout): string => join(notesFolder, "swapped");
const copyOf = (checkout: Checkout, path: string): string =>
  join(copiesFolder(checkout), createHash("sha256").update(rawPath(path)).digest("hex"));
const removeCopies = (checkout: Checkout): Promise<void> =>
  rm(copiesFolder(checkout), { recursive: true, force: true });

async function keepCopies(checkout: Checkout, paths: string[]): Promise<void> {
  await removeCopies(checkout);
  makePrivateFolder(copiesFolder(checkout));
  for (const path of paths) {
    const file = join(checkout.root, path);
    if (statOf(file)?.isFile()) await copyFile(rawPath(file), copyOf(checkout, path));
  }
}

export async function swapFiles(
  checkout: Checkout,
  scratch: string,
  worktree: Worktree,
  files: string,
  mix: string,
): Promise<void> {
  const { git } = checkout;
  const mixCommit = await commitTree(git, mix, [], "The files of a trial");
  const own = await commitTree(git, files, [mixCommit], "The task's files during a trial");
  await updateRefs(git, { [swappedRef(worktree)]: own });
  const swapped = await changedPaths(git, files, mix);
  await keepCopies(checkout, swapped);
  const built = await builtBeside(checkout, scratch, files);
  replaceWhole(swapNoteFile(checkout), JSON.stringify({ own, mix, built }));
  await writeChanges(checkout, scratch, files, mix);
  // What only the task's own rules hide is no build, and may be what makes the check pass.
  const hasOldRules = swapped.some((path) => basename(path) === ".gitignore");
  const stillIgnored = hasOldRules ? await builtBeside(checkout, scratch, files) : built;
  setAside(
    checkout,
    built.filter((path) => stillIgnored.includes(path)),
  );
}

/** Puts the task's files back if they are swapped out, and undoes what the check wrote meanwhile. */
export async function restoreSwapped(checkout: Checkout, scratch: string, worktree: Visible): Promise<void> {
  const note = swapNoteOf(checkout);
  if (!note) return bringBack(checkout);
  // First these, since they may include the rules of what git ignores.
  await writeChanges(checkout, scratch, note.mix, note.own, (path) => copyOf(checkout, path));
  const forced = await changedPaths(checkout.git, worktree.visible, note.own);
  const { files } = await filesOnDisk(checkout, scratch, worktree, forced);
  await writeChanges(checkout, scratch, files, note.own);
  if (note.built) await removeBuiltSince(checkout, scratch, note.own, note.built);
  await bringBack(checkout);
  rmSync(swapNoteFile(checkout));
  await removeCopies(checkout);
  await updateRefs(checkout.git, { [swappedRef(worktree)]: undefined });
}

async function writeChanges(
  { git, root }: Checkout,
  scratch: string,
  from: string,
  to: string,
  exactCopyOf?: (path: string) => string,
): Promise<void> {
  const changes = (await treeChanges(git, from, to)).filter((change) => !isNestedRepository(change));
  const arriving = changes.filter(({ newMode }) => newMode !== ABSENT).map(({ path }) => path);
  const earlier = new Map(arriving.map((path) => [path, statOf(join(root, path))]));
  await inSlices(changes, ({ path, newMode }) => {
    if (newMode !== ABSENT || statOf(join(root, path))?.isDirectory() !== false) return;
    if (!isDirect(root, join(root, path))) return;
    unlinkSync(rawPath(join(root, path)));
    pruneFolders(root, dirname(path));
  });
  if (arriving.length === 0) return;
  await checkOutFiles(git, scratch, to, arriving, "--force");
  for (const path of arriving) {
    const copy = exactCopyOf?.(path);
    if (copy && existsSync(copy)) await copyFile(copy, rawPath(join(root, path)));
  }
  // Python trusts its cache while a file's size and second are the same, so each version gets a second of its own.
  await inSlices(arriving, (path) => {
    const seconds = Math.max(Date.now(), (earlier.get(path)?.mtimeMs ?? 0) + 1000) / 1000;
    lutimesSync(rawPath(join(root, path)), seconds, seconds);
  });
}
