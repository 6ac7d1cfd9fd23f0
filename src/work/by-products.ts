import { shownPath } from "../system/git/raw-path.js";
import { commitTree, treeOf, updateRefs } from "../system/git/repository.js";
import { ABSENT, changedPaths, takeFrom, treeChanges } from "../system/git/trees.js";
import type { Checkout } from "./checkout.js";
import { readFiles, type Visible } from "./read-work.js";
import { filesRef } from "./refs.js";

/**
 * Takes what a check wrote, such as a report, out of the task's work, as what `setup` wrote is. A file that the
 * task changed stays its work, with whatever a formatter in the check made of it. `dropped` are the files
 * that an earlier check created, the task changed by shell and this check wrote again.
 */
export async function withoutByProducts(
  checkout: Checkout,
  scratch: string,
  worktree: Visible,
  edited: string[],
): Promise<{ worktree: Visible; rewritten: string[]; dropped: string[] }> {
  const { git } = checkout;
  const { beforeCheck, visible, tip, ownHead = visible } = worktree;
  const settled = { ...worktree, beforeCheck: undefined };
  const untouched = { worktree: settled, rewritten: [], dropped: [] };
  if (!beforeCheck) return untouched;
  const { files } = await readFiles(checkout, scratch, worktree);
  if (files === beforeCheck) return untouched;
  // `git gc --prune=now` may have removed that tree. The check's files then count as work, which loses nothing.
  if (!(await git.succeeds(["cat-file", "-e", beforeCheck]))) return untouched;

  const [written, seen] = await Promise.all([changedPaths(git, beforeCheck, files), treeOf(git, visible)]);
  const [byTask, sinceTip] = await Promise.all([
    treeChanges(git, seen, beforeCheck),
    treeChanges(git, tip, seen),
  ]);
  // The subagent may have run the tests too, and so written an earlier check's report again.
  const generated = new Set(
    sinceTip
      .filter(({ oldMode, path }) => oldMode === ABSENT && !edited.includes(path))
      .map(({ path }) => path),
  );
  const own = new Set(byTask.map(({ path }) => path).filter((path) => !generated.has(path)));
  const byProducts = new Set(written.filter((path) => !own.has(path)));
  const dropped = byTask
    .filter(({ path, newMode }) => newMode !== ABSENT && byProducts.has(path))
    .map(({ path }) => shownPath(path));
  const tree = await takeFrom(git, scratch, seen, files, (path) => byProducts.has(path));
  if (tree === seen) return { ...untouched, dropped };
  const commit = await commitTree(git, tree, [visible], "Changes made by verify");
  await updateRefs(git, { [filesRef(worktree)]: commit });
  const rewritten = (await treeChanges(git, tip, tree)).filter(
    ({ path, oldMode }) => oldMode !== ABSENT && byProducts.has(path),
  );
  return {
    worktree: { ...settled, visible: commit, ownHead },
    rewritten: rewritten.map(({ path }) => shownPath(path)),
    dropped,
  };
}
