import { commitAt, currentBranch, type Repository, updateRefs } from "../git/repository.js";
import type { Worktree } from "../task/events.js";

// The refs that keep a conversation's commits in the user's repository from `git gc`.

type RefOwner = Pick<Worktree, "branch">;

export const refOwner = (conversation: string): RefOwner => ({
  branch: `claude-orchestrator/${conversation}`,
});

const folderOf = ({ branch }: RefOwner): string => `refs/${branch}`;

export const branchRef = ({ branch }: RefOwner): string => `refs/heads/${branch}`;

/** For what the files match: the work, with what `setup` and `verify` made. */
export const filesRef = (worktree: RefOwner): string => `${folderOf(worktree)}/files`;

export const keepingRef = (worktree: RefOwner, kind: "merges" | "aside", commit: string): string =>
  `${folderOf(worktree)}/${kind}/${commit}`;

/** Leaves a branch that someone has moved or checked out: it is theirs now. */
export async function deleteBranch({ git }: Repository, worktree: Worktree): Promise<void> {
  const [commit, current] = await Promise.all([commitAt(git, branchRef(worktree)), currentBranch(git)]);
  if (commit && commit === worktree.tip && current !== worktree.branch)
    await git.run(["update-ref", "-d", branchRef(worktree), commit]);
}

export async function deleteKeepingRefs({ git }: Repository, worktree: RefOwner, kind = ""): Promise<void> {
  const refs = await git.lines(["for-each-ref", "--format=%(refname)", `${folderOf(worktree)}/${kind}`]);
  await updateRefs(git, Object.fromEntries(refs.map((ref) => [ref, undefined])));
}
