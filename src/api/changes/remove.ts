import { readFileSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { replaceWhole } from "../../system/disk.js";
import { messageOf } from "../../system/failure.js";
import { orNothing } from "../../system/or-nothing.js";
import type { Environment } from "../../system/process/environment.js";
import { commitEach } from "../../task/records.js";
import { isUnmerged, type TaskRow } from "../../task/row.js";
import type { TaskStore } from "../../task/store/task-store.js";
import { lastLandingOf } from "../../work/on-branch.js";
import { deleteKeepingRefs, refOwner } from "../../work/refs.js";
import { heldBy } from "../holds.js";
import type { Ports } from "../ports.js";
import { reliantOn } from "../start/after.js";

const DAY_MS = 24 * 3600 * 1000;

/** A file that is damaged, or from a newer release, is not ours to remove, whatever the index remembers of it. */
export function refuseUnreadable({ journal }: TaskStore, id: string): void {
  if (journal.has(id)) journal.read(id);
}

const costFileOf = (store: TaskStore, landing: string): string => store.fileOf(landing, "removed-cost");

/** What a landing's tasks had cost whose records are gone. Their branch cost that all the same. */
export const removedCost = (store: TaskStore, landing: string): number =>
  Number(orNothing(() => readFileSync(costFileOf(store, landing), "utf8"))) || 0;

function keepCost(store: TaskStore, { conversation, costUsd }: TaskRow): void {
  const landing = costUsd && lastLandingOf(store, conversation)?.spec.id;
  // A full disk must not keep a record from being removed.
  if (landing)
    orNothing(() => replaceWhole(costFileOf(store, landing), `${removedCost(store, landing) + costUsd}`));
}

/** Removes an ended task's record, and the worktree if that is this task's. Says whether it did. */
export function removeRecord(
  { store, worktrees }: Pick<Ports, "store" | "worktrees">,
  id: string,
  env: Environment,
  force: boolean,
): Promise<boolean> {
  const conversation = store.rows.get(id)?.conversation;
  if (conversation === undefined) return Promise.resolve(true);
  return worktrees.conversationLock.run(conversation, async () => {
    if (store.live.has(id)) return false;
    const users = worktrees.usersOf(conversation);
    const isOwner = users.at(-1)?.id === id && store.journal.has(id);
    if (isOwner && worktrees.isInUse(conversation)) return false;
    if (isOwner && !force) await commitEach(store, worktrees.saveHandEdits(conversation, { clientEnv: env }));
    const row = store.rows.get(id);
    if (!row) return true;
    if ((isUnmerged(row) || row.hasAside) && !force) return false;

    const worktree = isOwner ? worktrees.ownerOf(conversation)?.worktree : undefined;
    const earlier = worktree && users.at(-2)?.id;
    if (worktree && (worktree.tip || worktree.stranded || !earlier))
      await commitEach(store, worktrees.drop(conversation, { id, worktree }, earlier, { clientEnv: env }));
    // A pinned base and a landing's merge have refs even without a worktree.
    const spec =
      !worktree && store.rows.conversationOf(row).tasks.length === 1 && store.journal.has(id)
        ? store.state(id).spec
        : undefined;
    if (spec && (spec.base ?? spec.landing))
      await worktrees.open(spec.directory, { clientEnv: env }).then(
        (repo) => deleteKeepingRefs(repo, refOwner(conversation)),
        () => undefined,
      );
    store.remove(row);
    keepCost(store, row);
    if (earlier) await commitEach(store, worktrees.removeIfUnusedLocked(conversation, { clientEnv: env }));
    return true;
  });
}

/** Removes conversations that ended longer ago than `retention_days`, unless something would be lost. */
export async function applyRetention(
  ports: Pick<Ports, "store" | "worktrees" | "log">,
  days: number,
): Promise<void> {
  const { store } = ports;
  const cutoff = Date.now() - days * DAY_MS;
  const isExpired = (row: TaskRow): boolean =>
    (row.endedAt ?? Infinity) < cutoff && !isUnmerged(row) && !row.hasAside && !store.unreadable.has(row.id);
  for (const row of store.rows.all().filter(isExpired)) {
    if (!store.rows.conversationOf(row).tasks.every(isExpired) || reliantOn(store, row).length > 0) continue;
    if (heldBy(store, row).length > 0) continue;
    try {
      refuseUnreadable(store, row.id);
      await removeRecord(ports, row.id, process.env, false);
    } catch (error) {
      store.unreadable.set(row.id, messageOf(error));
      ports.log(`retention kept ${row.id}: ${messageOf(error)}`);
    }
    await setImmediate();
  }
}
