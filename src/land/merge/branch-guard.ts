import { Refusal } from "../../system/failure.js";
import { commitAt, contains, currentBranch, type Repository } from "../../system/git/repository.js";
import type { Worktree } from "../../task/events.js";
import type { TaskState } from "../../task/state.js";

/** Refuses to bring work to another branch than the one that it began on. Another name for the same commit is the same place. */
export async function refuseOtherBranch(
  { git, root }: Repository,
  { userBranch, userCommit }: Worktree,
  doing: "merge" | "land",
): Promise<void> {
  const branch = await currentBranch(git);
  if (branch === userBranch) return;
  const [head, theirs] = await Promise.all([
    commitAt(git, "HEAD"),
    commitAt(git, `refs/heads/${userBranch}`),
  ]);
  if (head !== (theirs ?? userCommit) && (head !== userCommit || !head))
    throw new Refusal(
      "invalid_state",
      `The task's work is based on the branch ${userBranch}, but ${root} is now on ${branch}. Switch to that, unless the work belongs here.`,
      { next: [{ do: doing, accept: "other_branch" }] },
    );
}

/** Refuses an undo on another branch than the one that the work went to, since the work may still be there. */
export async function refuseUndoElsewhere(
  { git, root }: Repository,
  branch: string | undefined,
): Promise<void> {
  const current = await currentBranch(git);
  if (branch !== undefined && branch !== current)
    throw new Refusal(
      "invalid_state",
      `The work was done or merged on ${branch}, but ${root} is now on ${current}, which does not have it. Switch to ${branch} to undo it.`,
    );
}

/** The branch that a task's work, or the work under it, landed on, unless the user's own has that by now. */
export async function landedElsewhere(
  { git }: Repository,
  { landedOn }: Pick<TaskState, "landedOn">,
): Promise<string | undefined> {
  return landedOn && !(await contains(git, "HEAD", landedOn.commit)) ? landedOn.branch : undefined;
}
