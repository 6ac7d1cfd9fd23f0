import { readLog } from "../store/log-page.js";
import type { LogLine } from "../task/events.js";
import type { TaskRow } from "../task/row.js";
import type { TaskState } from "../task/state.js";
import type { Needs } from "./ports.js";
import { taskIdOf } from "./task-id.js";

/** A task as it is now. */
export interface TaskSnapshot {
  state: TaskState;
  row: TaskRow;
  continuedBy?: string;
  lastOutputAt?: number;
}

export function snapshot(needs: Needs<"store">, taskId: string): TaskSnapshot {
  const { store } = needs;
  const row = store.row(taskIdOf(needs, taskId));
  return {
    state: store.state(row.id),
    row,
    continuedBy: store.rows.conversation(row.conversation).find(({ resumedFrom }) => resumedFrom === row.id)
      ?.id,
    lastOutputAt: store.live.get(row.id)?.lastOutputAt,
  };
}

export const promptOf = (needs: Needs<"store">, taskId: string): string =>
  needs.store.prompt(needs.store.row(taskIdOf(needs, taskId)).id);

export const logAfter = ({ store }: Needs<"store">, id: string, cursor?: number): LogLine[] =>
  readLog(store, id, cursor);

/** The tasks, newest first, and what is wrong with the records that cannot be read. */
export const list = (
  { store, caller }: Needs<"store">,
  allProjects = false,
): { rows: TaskRow[]; unreadable: string[] } => ({
  rows: store.rows
    .all()
    .filter((row) => allProjects || row.project === caller.project)
    .reverse(),
  unreadable: [...store.unreadable.values()],
});

/** Stores a field that is too long for an answer, with its task if it has one, and returns the file's path. */
export const storeLongField = (
  { store }: Needs<"store">,
  name: string,
  value: unknown,
  id?: string,
): string => store.journal.spill(name, JSON.stringify(value, null, 1), id && store.rows.get(id)?.id);
