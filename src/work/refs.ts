import { type Repository, updateRefs, WORK_REFS } from "../system/git/repository.js";
import type { Worktree } from "../task/events.js";

// The refs that keep a conversation's commits in the user's repository from `git gc`. They hold the user's
// uncommitted files, so none is a branch or a tag, which `git push --all` or `--tags` would publish.

type RefOwner = Pick<Worktree, "branch">;

export const refOwner = (conversation: string): RefOwner => ({
  branch: `claude-orchestrator/${conversation}`,
});

/** Git looks for a name under `refs/` too, so `branch` still names the work. */
export const workRef = ({ branch }: RefOwner): string => `refs/${branch}`;

/** The folder of a conversation's other refs. It is not under `workRef`, since a ref cannot also be a folder. */
export const keptFolder = (owner: RefOwner): string => workRef(owner).replace(WORK_REFS, `${WORK_REFS}/kept`);

/** Keeps the commit that the files match: the work, with what `setup` and `verify` made. */
export const filesRef = (worktree: RefOwner): string => `${keptFolder(worktree)}/files`;

export const keepingRef = (worktree: RefOwner, kind: "merges" | "aside" | "landed", commit: string): string =>
  `${keptFolder(worktree)}/${kind}/${commit}`;

export async function deleteKeepingRefs({ git }: Repository, worktree: RefOwner, kind = ""): Promise<void> {
  const refs = await git.lines(["for-each-ref", "--format=%(refname)", `${keptFolder(worktree)}/${kind}`]);
  await updateRefs(git, Object.fromEntries(refs.map((ref) => [ref, undefined])));
}
