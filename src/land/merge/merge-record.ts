import { shownPath } from "../../system/git/raw-path.js";
import {
  commitAt,
  commitTree,
  currentBranch,
  updateRefs,
  type Repository,
} from "../../system/git/repository.js";
import { snapshot } from "../../system/git/snapshot.js";
import { ABSENT, applySteps, changedPaths } from "../../system/git/trees.js";
import type { Merge, Worktree } from "../../task/events.js";
import { keepingRef } from "../../work/refs.js";
import type { LocalForm } from "../../work/undo-point.js";
import type { MergePlan } from "./plan-merge.js";
import type { LocalForms } from "./stage-files.js";

// A merge is kept in the user's repository as two commits, so that it can be undone whatever `git gc` removes.

/** The message lists the local forms of the files that it deleted, which an undo could not otherwise restore. */
export async function recordMerge(
  { git }: Repository,
  { id, worktree }: { id: string; worktree: Pick<Worktree, "branch" | "tip" | "steps"> },
  plan: MergePlan,
  forms: LocalForms,
): Promise<Merge> {
  const { from, to, changes } = plan;
  const deleted = changes.flatMap(({ path, newMode }) =>
    newMode === ABSENT && forms.has(path) ? [[path, forms.get(path)]] : [],
  );
  const before = await commitTree(git, from, [], `Your files before the merge of ${id}`);
  const parents = [before, worktree.tip, ...worktree.steps.map((step) => step.id)];
  const message = `Your files after the merge of ${id}\n\n${JSON.stringify(deleted)}`;
  const commit = await commitTree(git, to, parents, message);
  await updateRefs(git, { [keepingRef(worktree, "merges", commit)]: commit });
  return { commit, from, to, task: id, branch: await currentBranch(git) };
}

export async function deletedFormsOf({ git }: Repository, { commit }: Merge): Promise<LocalForms> {
  const text = await git.line(["cat-file", "commit", commit]);
  return new Map(JSON.parse(text.slice(text.lastIndexOf("\n"))) as [string, LocalForm][]);
}

/** The files in which the merges' work is no longer found: merging it again would change them, with no conflict. */
export async function revertedFiles(repo: Repository, scratch: string, merges: Merge[]): Promise<string[]> {
  const { git } = repo;
  // A merge's commits are removed with the record of the merged task, so they may be gone.
  const kept: Merge[] = [];
  for (const merge of merges) if (await commitAt(git, merge.commit)) kept.push(merge);
  if (kept.length === 0) return [];
  const forced = (await Promise.all(kept.map(({ from, to }) => changedPaths(git, from, to)))).flat();
  const now = (await snapshot(repo, scratch, { forced })).tree;
  const again = await applySteps(git, scratch, now, kept);
  const edited = new Set([...again.conflicts, ...again.files]);
  return (await changedPaths(git, now, again.tree)).filter((path) => !edited.has(path)).map(shownPath);
}
