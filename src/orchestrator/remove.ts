import { setImmediate as nextTurn } from "node:timers/promises";
import type { Environment } from "../process/marker.js";
import { messageOf } from "../task/failure.js";
import type { TaskRow } from "../task/row.js";
import type { Core } from "./core.js";
import { reliantOn } from "./dependencies.js";
import { discard, holderOf, saveLatest, tidyInTurn } from "./worktrees.js";

const DAY_MS = 24 * 3600 * 1000;

/** A file that is damaged, or from a newer release, is not ours to remove, whatever the index remembers of it. */
export function refuseUnreadable({ store: { journal } }: Core, id: string): void {
  if (journal.has(id)) journal.read(id);
}

/** Removes an ended task's record, and the worktree if that is this task's. Says whether it did. */
export function removeRecord(core: Core, id: string, env: Environment, force: boolean): Promise<boolean> {
  const { store } = core;
  const conversation = store.rows.get(id)?.conversation;
  if (conversation === undefined) return Promise.resolve(true);
  return core.conversationTurns.run(conversation, async () => {
    if (store.live.has(id)) return false;
    const holders = store.rows.conversation(conversation).filter(({ hasWorktree }) => hasWorktree);
    const holds = holders.at(-1)?.id === id && store.journal.has(id);
    const isInUse =
      core.attached.has(conversation) ||
      store.rows.conversation(conversation).some(({ endedAt }) => endedAt === undefined);
    if (holds && isInUse) return false;
    const holder = holds
      ? force
        ? holderOf(core, conversation)
        : await saveLatest(core, conversation, env)
      : undefined;
    const row = store.rows.get(id);
    if (!row) return true;
    if (row.unmerged && !force) return false;

    const earlier = holder && holders.at(-2);
    const worktree = earlier && store.state(earlier.id).worktree;
    if (holder && (holder.worktree.tip || holder.worktree.stranded))
      await discard(core, holder, worktree && { id: earlier.id, worktree }, env);
    store.remove(row);
    if (earlier) await tidyInTurn(core, conversation, env);
    return true;
  });
}

/** Removes conversations that ended longer ago than `retention_days`, unless something would be lost. */
export async function applyRetention(core: Core, days: number): Promise<void> {
  const { store } = core;
  const cutoff = Date.now() - days * DAY_MS;
  const isExpired = ({ endedAt = Infinity, unmerged, id }: TaskRow): boolean =>
    endedAt < cutoff && !unmerged && !store.unreadable.has(id);
  for (const row of store.rows.all().filter(isExpired)) {
    if (!store.rows.conversation(row.conversation).every(isExpired) || reliantOn(store, row).length > 0)
      continue;
    try {
      refuseUnreadable(core, row.id);
      await removeRecord(core, row.id, process.env, false);
    } catch (error) {
      store.unreadable.set(row.id, messageOf(error));
      core.log(`retention kept ${row.id}: ${messageOf(error)}`);
    }
    await nextTurn();
  }
}
