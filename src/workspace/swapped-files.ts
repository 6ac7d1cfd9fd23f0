import { lutimesSync, rmSync, unlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { nulTerminated } from "../git/git.js";
import { rawPath, statOf } from "../git/raw-path.js";
import { commitTree, updateRefs } from "../git/repository.js";
import { withScratchIndex } from "../git/snapshot.js";
import { ABSENT, changedPaths, GITLINK, treeChanges } from "../git/trees.js";
import { replaceWhole } from "../process/disk.js";
import { inSlices } from "../process/in-slices.js";
import type { Worktree } from "../task/events.js";
import type { Checkout } from "./checkout.js";
import { filesOnDisk, type Visible } from "./read-work.js";
import { keepingRef } from "./refs.js";
import { swapNoteFile, swapNoteOf } from "./swap-note.js";
import { pruneFolders } from "./swap.js";

// For `prove`, a worktree holds some of its starting files for a while.

const swappedRef = (worktree: Worktree): string => keepingRef(worktree, "aside", "swapped");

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
  replaceWhole(swapNoteFile(checkout), JSON.stringify({ own, mix }));
  await writeChanges(checkout, scratch, files, mix);
}

/** Puts the task's files back if they are swapped out, and undoes what the check wrote meanwhile. */
export async function restoreSwapped(checkout: Checkout, scratch: string, worktree: Visible): Promise<void> {
  const note = swapNoteOf(checkout);
  if (!note) return;
  // First these, since they may include the rules of what git ignores.
  await writeChanges(checkout, scratch, note.mix, note.own);
  const forced = await changedPaths(checkout.git, worktree.visible, note.own);
  await writeChanges(
    checkout,
    scratch,
    (await filesOnDisk(checkout, scratch, worktree, forced)).files,
    note.own,
  );
  rmSync(swapNoteFile(checkout));
  await updateRefs(checkout.git, { [swappedRef(worktree)]: undefined });
}

async function writeChanges(
  { git, root }: Checkout,
  scratch: string,
  from: string,
  to: string,
): Promise<void> {
  const changes = (await treeChanges(git, from, to)).filter(
    ({ oldMode, newMode }) => oldMode !== GITLINK && newMode !== GITLINK,
  );
  const arriving = changes.filter(({ newMode }) => newMode !== ABSENT).map(({ path }) => path);
  const earlier = new Map(arriving.map((path) => [path, statOf(join(root, path))]));
  await inSlices(changes, ({ path, newMode }) => {
    if (newMode !== ABSENT || statOf(join(root, path))?.isDirectory() !== false) return;
    unlinkSync(rawPath(join(root, path)));
    pruneFolders(root, dirname(path));
  });
  if (arriving.length === 0) return;
  await withScratchIndex(git, scratch, async (indexed) => {
    await indexed.run(["read-tree", to]);
    await indexed.run(["checkout-index", "--force", "--ignore-skip-worktree-bits", "-z", "--stdin"], {
      input: nulTerminated(arriving),
    });
  });
  // Python trusts its cache while a file's size and second are the same, so each version gets a second of its own.
  await inSlices(arriving, (path) => {
    const seconds = Math.max(Date.now(), (earlier.get(path)?.mtimeMs ?? 0) + 1000) / 1000;
    lutimesSync(rawPath(join(root, path)), seconds, seconds);
  });
}
