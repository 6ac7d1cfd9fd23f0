import { Refusal } from "../task/failure.js";
import { isUnmerged } from "../task/row.js";
import type { Status } from "../task/status.js";
import { someOf } from "../task/wording.js";
import { reliantOn } from "./after.js";
import { refuseSubagent } from "./caller.js";
import { diff } from "./diff.js";
import { halt } from "./halt.js";
import type { Needs } from "./ports.js";
import { refuseUnreadable, removeRecord } from "./remove.js";
import { taskIdOf } from "./task-id.js";

// Most processes are gone by then, so that the next call finds the task whole; a stubborn one delays nobody.
const PROMPT_END_MS = 300;
const CLEANUP_END_MS = 30_000;

export interface Stopped {
  id: string;
  status: Status;
  removed?: boolean;
  note?: string;
}

type Stopping = Needs<"store" | "worktrees" | "workspaceOf">;

export async function stop(
  needs: Stopping,
  taskIds: string[],
  { cleanup = false, force = false } = {},
): Promise<Stopped[]> {
  const { store, caller } = needs;
  refuseSubagent(caller);
  const ids = [...new Set(taskIds.map((id) => store.row(taskIdOf(needs, id)).id))];
  // A name stands for a conversation. Without its newest task, an earlier failure would look open again.
  const named = taskIds
    .filter((given) => cleanup && !taskIdOf(needs, given).startsWith(given.trim().toLowerCase()))
    .flatMap((name) => store.rows.conversation(store.row(taskIdOf(needs, name)).conversation));
  const earlier = named.filter(({ id }) => !ids.includes(id)).reverse();
  const all = [...ids, ...earlier.map(({ id }) => id)];
  if (cleanup) all.forEach((id) => refuseUnreadable(store, id));
  if (cleanup && !force) await refuseLossyCleanup(needs, all);

  await halt(store, all, cleanup ? CLEANUP_END_MS : PROMPT_END_MS);
  const answers: Stopped[] = ids.map((id) => ({
    id,
    status: store.live.get(id)?.state.ending?.status ?? store.rows.get(id)?.status ?? "stopped",
  }));
  if (!cleanup) return answers;
  for (const answer of answers) {
    answer.removed = await removeRecord(needs, answer.id, caller.env, force);
    if (!answer.removed)
      answer.note = "Kept: it has unmerged work, or is still ending. Use merge_task, or cleanup with force.";
  }
  for (const { id, conversation } of earlier)
    if (store.rows.conversation(conversation).at(-1)?.id === id)
      await removeRecord(needs, id, caller.env, force);
  return answers;
}

async function refuseLossyCleanup(needs: Stopping, ids: string[]): Promise<void> {
  const { store } = needs;
  for (const id of ids) {
    const row = store.row(id);
    const isAtWork = row.hasWorktree && store.live.has(id) && (await diff(needs, id)).files.length > 0;
    if (isUnmerged(row) || isAtWork)
      throw new Refusal(
        "invalid_state",
        `Task ${id} has unmerged work, so nothing was stopped or removed. Use merge_task, stop it without cleanup, or add force to discard the work.`,
      );
    if (row.hasAside)
      throw new Refusal(
        "invalid_state",
        `Task ${id} left work on a branch or a stash, so nothing was stopped or removed. get_task_diff names it; add force to discard it.`,
      );
    const reliant = reliantOn(store, row).filter((other) => !ids.includes(other));
    if (reliant.length > 0)
      throw new Refusal(
        "invalid_state",
        `${someOf(reliant)} still build on task ${id}, so nothing was stopped or removed. Name those too, stop it without cleanup, or add force.`,
      );
  }
}
