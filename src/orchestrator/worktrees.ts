import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { commitAt, currentBranch, openRepository, type Repository } from "../git/repository.js";
import type { Environment } from "../process/marker.js";
import type { Worktree } from "../task/events.js";
import { messageOf } from "../task/failure.js";
import type { TaskRow } from "../task/row.js";
import { removeCheckout } from "../workspace/checkout.js";
import { pointBranch } from "../workspace/worktree-open.js";
import { saveWork } from "../workspace/worktree-save.js";
import type { Core } from "./core.js";

// A conversation has one worktree. Its newest task that had it holds the truth about it.

export interface Holder {
  id: string;
  worktree: Worktree;
}

export const holderRowOf = ({ store }: Core, conversation: string): TaskRow | undefined =>
  store.rows.conversation(conversation).findLast(({ hasWorktree }) => hasWorktree);

export function holderOf(core: Core, conversation: string): Holder | undefined {
  const id = holderRowOf(core, conversation)?.id;
  const worktree = id === undefined ? undefined : core.store.state(id).worktree;
  return id === undefined || !worktree ? undefined : { id, worktree };
}

export const hasOwnWork = ({ steps, stranded }: Worktree, conversation: string): boolean =>
  stranded === true || steps.some((step) => step.conversation === conversation);

function record(core: Core, id: string, worktree: Worktree): Holder {
  core.store.commit(id, { type: "worktree", worktree });
  return { id, worktree: core.store.state(id).worktree ?? worktree };
}

/** Commits what is new in the worktree, a person's edits included. The caller holds the conversation's turn. */
export async function saveLatest(
  core: Core,
  conversation: string,
  env: Environment,
): Promise<Holder | undefined> {
  const holder = holderOf(core, conversation);
  if (!holder?.worktree.visible) return holder;
  const { id, worktree } = holder;
  const { name, summary } = core.store.row(id);
  const repo = await openRepository(core.git(worktree.root, env));
  const saved = await saveWork(
    repo,
    core.scratchOf(id),
    worktree,
    conversation,
    `${name ?? summary}\n\nTask ${id}`,
  );
  return saved === worktree ? holder : record(core, id, saved);
}

/** Removes a worktree that holds no unmerged work, and a branch that keeps none. Never throws. */
export const tidy = (core: Core, conversation: string, env: Environment): Promise<void> =>
  core.conversationTurns.run(conversation, () => tidyInTurn(core, conversation, env));

/** `ending` is a task that has just saved its work, and so does not count as using the worktree. */
export async function tidyInTurn(
  core: Core,
  conversation: string,
  env: Environment,
  ending?: string,
): Promise<void> {
  const rows = core.store.rows.conversation(conversation);
  if (
    core.attached.has(conversation) ||
    rows.some(({ id, endedAt }) => endedAt === undefined && id !== ending)
  )
    return;
  try {
    const isSaved = holderRowOf(core, conversation)?.id === ending;
    let holder = isSaved ? holderOf(core, conversation) : await saveLatest(core, conversation, env);
    if (!holder || holder.worktree.stranded) return;
    const { id, worktree } = holder;
    const keepsCheckout = worktree.visible !== undefined && hasOwnWork(worktree, conversation);
    if (keepsCheckout || (!worktree.tip && !existsSync(worktree.path))) return;

    const repo = await openRepository(core.git(worktree.root, env));
    // Recorded first: a half-removed checkout must never be read as work that deleted files.
    if (worktree.visible) holder = record(core, id, { ...worktree, visible: undefined });
    await removeCheckout(repo, worktree.path);
    if (worktree.steps.length > 0 || worktree.keepBranch) return;
    await deleteBranch(repo, worktree);
    record(core, id, { ...holder.worktree, tip: undefined, conflicts: undefined });
  } catch (error) {
    core.log(`kept the worktree of ${conversation}: ${messageOf(error)}`);
  }
}

/** Leaves a branch that someone has moved or checked out: it is theirs now. */
async function deleteBranch({ git }: Repository, { branch, tip }: Worktree): Promise<void> {
  const ref = `refs/heads/${branch}`;
  const [commit, current] = await Promise.all([commitAt(git, ref), currentBranch(git)]);
  if (commit && commit === tip && current !== branch) await git.run(["update-ref", "-d", ref, commit]);
}

/** Drops a holder's worktree, leaving the branch with the work of the tasks that remain, if any. */
export async function discard(
  core: Core,
  { worktree }: Holder,
  remaining: Holder | undefined,
  env: Environment,
): Promise<void> {
  if (remaining)
    record(core, remaining.id, { ...remaining.worktree, visible: undefined, stranded: undefined });
  const repo = await openRepository(core.git(worktree.root, env)).catch(() => undefined);
  if (!repo) return rm(worktree.path, { recursive: true, force: true });
  await removeCheckout(repo, worktree.path);
  const tip = remaining?.worktree.tip;
  if (tip) await pointBranch(repo, worktree, tip);
  else await deleteBranch(repo, worktree);
}
