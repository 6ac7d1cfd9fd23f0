import { Refusal } from "../../system/failure.js";
import { completedFor } from "../../task/dependencies.js";
import type { TaskSpec } from "../../task/events.js";
import type { TaskRow } from "../../task/row.js";
import { isOver } from "../../task/state.js";
import type { TaskStore } from "../../task/store/task-store.js";
import { taskIdOf } from "../identify.js";
import type { Needs } from "../ports.js";

type Planned = Pick<TaskSpec, "id" | "conversation" | "options">;

/** A name in the batch first, then the id of any task. */
export function resolveAfter(needs: Needs<"store">, batch: Planned[], references: string[]): string[] {
  const resolve = (reference: string): string => {
    const named = batch.filter(({ options }) => options.name?.trim() === reference.trim());
    if (named.length > 1)
      throw new Refusal(
        "invalid_argument",
        `after names "${reference}", but ${named.length} tasks of the batch have that name. Give them different names.`,
      );
    const id = named[0]?.id ?? needs.store.rows.get(taskIdOf(needs, reference))?.id;
    if (id) return id;
    throw new Refusal(
      "invalid_argument",
      `after names "${reference}", which is neither a name in this batch or this project nor a task's id.`,
    );
  };
  return [...new Set(references.map(resolve))];
}

/** A follow-up can close a cycle too: by waiting for a task that waits for its own conversation. */
export function refuseCycles(store: TaskStore, batch: Planned[]): void {
  const awaited = (id: string): Planned | undefined => {
    const row = store.rows.get(id);
    if (!row) return batch.find((task) => task.id === id);
    if (completedFor(store.rows, id)) return undefined;
    const newest = store.live.get(store.rows.conversationOf(row).newest.id)?.state;
    const followUp = batch.find(({ conversation }) => conversation === row.conversation);
    return followUp ?? (newest && !isOver(newest) ? newest.spec : undefined);
  };
  const clear = new Set<string>();
  const visit = (task: Planned | undefined, trail: Planned[]): void => {
    if (!task || clear.has(task.id)) return;
    if (trail.includes(task)) {
      const cycle = [...trail.slice(trail.indexOf(task)), task].map(({ id, options }) => options.name ?? id);
      throw new Refusal(
        "invalid_argument",
        `after forms a cycle: ${cycle.join(" → ")}. Remove one of those links.`,
      );
    }
    for (const id of task.options.after ?? []) visit(awaited(id), [...trail, task]);
    clear.add(task.id);
  };
  batch.forEach((task) => visit(task, []));
}

/** The unfinished tasks that still need this one's record: its follow-ups, and those that wait for it. */
export const reliantOn = (store: TaskStore, row: TaskRow): string[] =>
  [...store.live.values()]
    .filter(({ id, state: { spec, ending } }) => {
      const conversations = [
        ...(spec.landing?.tasks ?? []),
        spec.conversation,
        ...(spec.options.after ?? []).map((other) => store.rows.get(other)?.conversation),
      ];
      return id !== row.id && !ending && conversations.includes(row.conversation);
    })
    .map(({ id }) => id);
