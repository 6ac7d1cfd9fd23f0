// Work that landed on a branch, and that the user has since deleted or dropped, lands again when it is named.
import { commitAt, type Repository } from "../system/git/repository.js";
import type { Step } from "../system/git/trees.js";
import { idsOf } from "../task/steps.js";
import { changeOf, hasWorkOf, landingsIn, tipsOf } from "../work/on-branch.js";
import type { SitePorts, Target } from "./port.js";
import type { Unit } from "./unit.js";

/** Makes the conversation's landed commits that the target lacks unmerged work again. Says whether there were any. */
export async function restoreDropped(
  { store, worktrees }: SitePorts,
  { git }: Repository,
  scratch: string,
  target: Target,
  { conversation, tasks, hasEnded }: Unit,
): Promise<boolean> {
  const landings = landingsIn(store).filter(({ landed }) => landed?.length);
  const commits = new Map(
    landings.flatMap(({ landed = [] }) =>
      landed.flatMap(({ task_id, commit }) =>
        commit && tasks.includes(task_id) ? [[task_id, commit] as const] : [],
      ),
    ),
  );
  const steps: Step[] = [];
  for (const id of hasEnded ? commits.values() : []) {
    const parent = await commitAt(git, `${id}^`);
    if (parent && !(await hasWorkOf(git, scratch, target.commit, id, tipsOf(landings))))
      steps.push({ id, conversation, parent, ...(await changeOf(git, id)) });
  }
  return worktrees.conversationLock.run(conversation, () => {
    const owner = worktrees.ownerOf(conversation);
    const dropped = steps.filter(({ id }) => !owner || !idsOf(owner.worktree.steps).includes(id));
    if (!owner || dropped.length === 0 || worktrees.isInUse(conversation)) return Promise.resolve(false);
    const worktree = { ...owner.worktree, steps: [...dropped, ...owner.worktree.steps] };
    store.commit(owner.id, { type: "worktree", worktree });
    return Promise.resolve(true);
  });
}
