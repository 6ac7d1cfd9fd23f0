import { commitAt, currentBranch, type Repository, updateRefs } from "../git/repository.js";
import type { Worktree } from "../task/events.js";

// The refs that keep a conversation's commits in the user's repository from `git gc`.

const folderOf = ({ branch }: Worktree): string => `refs/${branch}`;

export const branchRef = ({ branch }: Worktree): string => `refs/heads/${branch}`;

/** For what the files match: the work, with what `setup` and `verify` made. */
export const filesRef = (worktree: Worktree): string => `${folderOf(worktree)}/files`;

export const keepingRef = (worktree: Worktree, kind: "merges" | "aside", commit: string): string =>
  `${folderOf(worktree)}/${kind}/${commit}`;

/** Leaves a branch that someone has moved or checked out: it is theirs now. */
export async function deleteBranch({ git }: Repository, worktree: Worktree): Promise<void> {
  const [commit, current] = await Promise.all([commitAt(git, branchRef(worktree)), currentBranch(git)]);
  if (commit && commit === worktree.tip && current !== worktree.branch)
    await git.run(["update-ref", "-d", branchRef(worktree), commit]);
}

export async function deleteKeepingRefs({ git }: Repository, worktree: Worktree): Promise<void> {
  const refs = await git.lines(["for-each-ref", "--format=%(refname)", folderOf(worktree)]);
  await updateRefs(git, Object.fromEntries(refs.map((ref) => [ref, undefined])));
}
