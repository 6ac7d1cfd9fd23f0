import { boundaryAt } from "../system/text.js";
import type { TaskStore } from "../task/store/task-store.js";
import type { Truncated } from "./tool.js";

export type Fields = Record<string, unknown>;

export const MAX_ANSWER = 24_000;

/** Room for `next_offset` and a field's name. */
export const PAGING_ROOM = 60;

export const sizeOf = (value: unknown): number => JSON.stringify(value)?.length ?? 0;

/** As much of the text from an offset as takes at most `room` characters as JSON. */
export function pageOf(text: string, offset: number, room: number): { page: string; next?: number } {
  const fits = (end: number): boolean => sizeOf(text.slice(offset, boundaryAt(text, end))) <= room;
  let [low, high] = [offset, Math.max(offset, Math.min(text.length, offset + room))];
  if (fits(high)) low = high;
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (fits(middle)) low = middle;
    else high = middle - 1;
  }
  const end = Math.max(offset, boundaryAt(text, low));
  return { page: text.slice(offset, end), next: end < text.length ? end : undefined };
}

/** The leading items that take at most `room` characters as a JSON list. */
export function leading<T, V>(items: T[], room: number, view: (item: T) => V): V[] {
  const taken: V[] = [];
  let size = 2;
  for (const item of items) {
    const viewed = view(item);
    size += sizeOf(viewed) + 1;
    if (size > room) break;
    taken.push(viewed);
  }
  return taken;
}

/** As many of a list's items as fit beside the other fields. `items` begins at `offset`. */
export function pageOfList<Item, Shown, Others extends object>(
  items: Item[],
  offset: number,
  others: Others,
  show: (item: Item) => Shown,
): Others & { tasks: Shown[]; next_offset?: number } {
  const tasks = leading(items, MAX_ANSWER - sizeOf(others) - PAGING_ROOM, show);
  return { tasks, ...others, next_offset: tasks.length < items.length ? offset + tasks.length : undefined };
}

export type Spills = Pick<TaskStore, "journal" | "rows">;

/** Stores a field that is too long for an answer, with its task if it has one, and returns the file's path. */
export const spill = ({ journal, rows }: Spills, name: string, value: unknown, id?: string): string =>
  journal.spill(name, JSON.stringify(value, null, 1), id && rows.get(id)?.id);

/** Writes the largest fields to files until the rest fits, and names those in `truncated`. */
export function withinLimit<T extends object>(store: Spills, whole: T, room = MAX_ANSWER): T & Truncated {
  if (sizeOf(whole) <= room) return whole;
  const answer = whole as Fields & Truncated & { task_id?: string };
  const truncated = { ...answer.truncated };
  const kept: Fields = { ...answer, truncated };
  const largestFirst = Object.keys(answer)
    .filter((name) => name !== "truncated")
    .sort((a, b) => sizeOf(answer[b]) - sizeOf(answer[a]));
  for (const name of largestFirst) {
    if (sizeOf(kept) <= room || sizeOf(answer[name]) < 200) break;
    truncated[name] = spill(store, name, answer[name], answer.task_id);
    kept[name] = stubOf(name, answer[name]);
  }
  return kept as T;
}

// A request is of no use without its id, nor an error without its code.
const ESSENTIALS: Record<string, string[]> = {
  request: ["id", "type", "tool"],
  error: ["code"],
  goal: ["verdict"],
  verification: ["passed", "attempts", "exit_code", "proof", "stale"],
};

/** What stays of a field that does not fit. */
export function stubOf(name: string, value: unknown): Fields | undefined {
  const parts = ESSENTIALS[name];
  return parts && value
    ? Object.fromEntries(parts.map((part) => [part, (value as Fields)[part]]))
    : undefined;
}
