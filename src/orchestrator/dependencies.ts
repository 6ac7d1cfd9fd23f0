import type { TaskStore } from "../store/task-store.js";
import type { Waiting } from "../task/events.js";
import { Refusal } from "../task/failure.js";
import type { TaskRow } from "../task/row.js";
import { someOf } from "../task/text.js";

export const normalId = (id: string): string => id.trim().toLowerCase();

export const labelOf = ({ id, name }: Pick<TaskRow, "id" | "name">): string =>
  name ? `${name} (${id})` : id;

/** The task itself and its follow-ups, oldest first. */
function withFollowUps(store: TaskStore, id: string): TaskRow[] {
  const row = store.rows.get(id);
  return row ? store.rows.conversation(row.conversation).filter(({ seq }) => seq >= row.seq) : [];
}

/** The newest task that completed for one named in `after`: itself or a follow-up. */
export const fulfilmentOf = (store: TaskStore, id: string): TaskRow | undefined =>
  withFollowUps(store, id).findLast(({ status }) => status === "completed");

/** Why a task with this `after` cannot start yet, if it cannot. */
export function waitForOthers(store: TaskStore, after: string[]): Waiting | undefined {
  const open = after
    .filter((id) => !fulfilmentOf(store, id))
    .map((id) => ({ id, name: store.rows.get(id)?.name, newest: withFollowUps(store, id).at(-1) }));
  if (open.length === 0) return undefined;
  const stuck = open.filter(
    ({ newest }) => !newest || !["queued", "running", "needs_input"].includes(newest.status),
  );
  if (stuck.length === 0)
    return { status: "queued", activity: `waiting for ${someOf(open.map(labelOf), 5)}` };
  const causes = stuck.map(
    (task) => `${labelOf(task)} ${task.newest ? `is ${task.newest.status}` : "was removed"}`,
  );
  return {
    status: "blocked",
    activity: `${someOf(causes, 5)}; starts when a follow-up (send_instruction) completes that`,
  };
}

export interface Planned {
  id: string;
  conversation: string;
  name?: string;
  after?: string[];
}

/** A name in the batch first, then the id of any task. */
export function resolveAfter(store: TaskStore, batch: Planned[], references: string[]): string[] {
  const resolve = (reference: string): string => {
    const named = batch.filter(({ name }) => name?.trim() === reference.trim());
    if (named.length > 1)
      throw new Refusal(
        "invalid_argument",
        `after names "${reference}", but ${named.length} tasks of the batch have that name. Give them different names.`,
      );
    const id = named[0]?.id ?? store.rows.get(normalId(reference))?.id;
    if (id) return id;
    throw new Refusal(
      "invalid_argument",
      `after names "${reference}", which is neither a name in this batch nor a task's id. For a task of an earlier call, pass its task_id.`,
    );
  };
  return [...new Set(references.map(resolve))];
}

/** A follow-up can close a cycle too: by waiting for a task that waits for its own conversation. */
export function refuseCycles(store: TaskStore, batch: Planned[]): void {
  const awaited = (id: string): Planned | undefined => {
    const row = store.rows.get(id);
    if (!row) return batch.find((task) => task.id === id);
    if (fulfilmentOf(store, id)) return undefined;
    const newest = store.rows.conversation(row.conversation).at(-1);
    return (
      batch.find(({ conversation }) => conversation === row.conversation) ??
      (newest?.endedAt === undefined ? newest : undefined)
    );
  };
  const clear = new Set<string>();
  const visit = (task: Planned | undefined, trail: Planned[]): void => {
    if (!task || clear.has(task.id)) return;
    if (trail.includes(task)) {
      const cycle = [...trail.slice(trail.indexOf(task)), task].map(({ id, name }) => name ?? id);
      throw new Refusal(
        "invalid_argument",
        `after forms a cycle: ${cycle.join(" → ")}. Remove one of those links.`,
      );
    }
    for (const id of task.after ?? []) visit(awaited(id), [...trail, task]);
    clear.add(task.id);
  };
  batch.forEach((task) => visit(task, []));
}

/** The unfinished tasks that still need this one's record: its follow-ups, and those that wait for it. */
export const reliantOn = (store: TaskStore, row: TaskRow): string[] =>
  [...store.live.values()]
    .filter(({ id, state: { spec, ending } }) => {
      const conversations = [
        spec.conversation,
        ...(spec.options.after ?? []).map((other) => store.rows.get(other)?.conversation),
      ];
      return id !== row.id && !ending && conversations.includes(row.conversation);
    })
    .map(({ id }) => id);
