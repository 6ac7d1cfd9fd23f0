// Fitting one result, or many, into an answer.
import type * as z from "zod";
import { gistOf } from "../check/output-digest.js";
import { toFailure } from "../system/failure.js";
import { oneLine, plural } from "../system/text.js";
import type { TaskStore } from "../task/store/task-store.js";
import {
  leading,
  MAX_ANSWER,
  pageOf,
  PAGING_ROOM,
  sizeOf,
  spill,
  stubOf,
  withinLimit,
  type Fields,
  type Spills,
} from "./answer-size.js";
import { flag, optional, result, resultOf, type SomeOfTask, type TaskResult } from "./answers.js";
import type { Needs } from "./ports.js";
import { taskInList, taskView, type TaskView } from "./task-view.js";
import type { Truncated } from "./tool.js";

const MIN_PAGE = 1000;
// With less room than this, a file's path would take much of what it saved.
const ROOM_FOR_SPILLS = 4000;
const FIRST_PAGE_ONLY = [
  "caveats",
  "files_changed",
  "permission_denials",
  "structured_output",
  "undelivered",
  "earlier_results",
];

export const listedResult = result.extend(
  optional({
    reported: flag.describe("in a wait that timed out: an earlier answer had its result"),
    more: flag.describe("fields were left out; `get_task_result` has them"),
  }),
);
type Listed = z.infer<typeof listedResult>;

function withText(fields: Listed, text: string | undefined, offset: number, room: number): Listed {
  if (text === undefined) return fields;
  const { page, next } = pageOf(text, offset, room - sizeOf(fields) - PAGING_ROOM);
  const { task_id, status, ...rest } = fields;
  return { task_id, status, result: page, ...rest, next_offset: next };
}

const roomForFields = (text: string | undefined, room: number): number =>
  text === undefined ? room : room - PAGING_ROOM - Math.min(MIN_PAGE, sizeOf(text.slice(0, MIN_PAGE)));

export function resultPage(store: Spills, task: TaskView, offset: number): TaskResult {
  const text = task.result;
  const later = offset > 0 && Object.fromEntries(FIRST_PAGE_ONLY.map((name) => [name, undefined]));
  const fields = withinLimit(store, { ...resultOf(task), ...later }, roomForFields(text, MAX_ANSWER));
  return withText(fields, text, offset, MAX_ANSWER);
}

interface Entry {
  fields: Listed;
  text?: string;
}

/** A task's view with no more text than could fit, and one character so that paging still sees that there is more. */
export function viewForList(store: TaskStore, id: string): SomeOfTask {
  try {
    const task = taskView(store, id);
    return { ...task, result: task.result?.slice(0, MAX_ANSWER + 1) };
  } catch (error) {
    const row = store.rows.get(id);
    return {
      task_id: id,
      status: "stopped",
      ...(row && taskInList(store, row)),
      error: toFailure(error, "storage"),
    };
  }
}

function entryOf(task: SomeOfTask, skipsReported: boolean): Entry {
  const { task_id, status, name, reported, verification, tests_passed } = task;
  if (skipsReported && reported) return { fields: { task_id, status, name, reported } };
  const fields = resultOf(task);
  // Of a check that passed, the count of its tests or its last line is enough.
  if (verification?.passed) {
    const lastLine = oneLine(verification.output.slice(verification.output.lastIndexOf("\n") + 1), 200);
    const output = tests_passed === undefined ? lastLine : `${plural(tests_passed, "test")} passed`;
    fields.verification = {
      ...verification,
      output,
      failing: undefined,
      proved_by: verification.proved_by?.slice(0, 3),
    };
  }
  return { fields, text: task.result };
}

const fullEntry = ({ fields, text }: Entry): Listed => withText(fields, text, 0, Infinity);

const minimalEntry = ({ fields: { task_id, status, name } }: Entry): Listed => ({ task_id, status, name });

const isTrouble = ({ fields: { status } }: Entry): boolean =>
  !["completed", "running", "queued"].includes(status);

/** What fits of an entry. `more` says that get_task_result has fields that are missing here. */
function shortened(store: Spills, entry: Entry, room: number): Listed {
  const { fields, text } = entry;
  const full = fullEntry(entry);
  if (sizeOf(full) <= room) return full;
  // The failing part of a check's output is worth more than a file's path.
  const { verification } = fields;
  if (verification && verification.output.length > room / 2 + 1) {
    const output = gistOf(verification.output, Math.max(1, Math.floor(room / 2)));
    return shortened(
      store,
      { fields: { ...fields, verification: { ...verification, output }, more: true }, text },
      room,
    );
  }
  if (room >= ROOM_FOR_SPILLS)
    return withText(withinLimit(store, fields, roomForFields(text, room)), text, 0, room);

  const kept: Listed & Fields = minimalEntry(entry);
  const add = (name: string, value: unknown, limit: number): boolean => {
    const fits = sizeOf({ ...kept, [name]: value }) <= limit;
    if (fits) kept[name] = value;
    return fits;
  };
  add("more", true, room);
  let isComplete = true;
  for (const [name, value] of Object.entries(fields)) {
    const isUrgent = ["error", "caveats", "request", "verification", "held"].includes(name);
    if (
      name in kept ||
      value === undefined ||
      add(name, value, isUrgent || text === undefined ? room : room / 2)
    )
      continue;
    isComplete = false;
    add(name, stubOf(name, value), room);
  }
  if (text === undefined || room - sizeOf(kept) <= PAGING_ROOM) return kept;
  return withText({ ...kept, more: isComplete ? fields.more : true }, text, 0, room);
}

/** Every id and status, then the failures, then the rest. Each gets an even share, and what a short one leaves goes to the others. */
export function resultList(
  store: Spills,
  tasks: SomeOfTask[],
  skipsReported: boolean,
): { tasks: Listed[] } & Truncated {
  const room = MAX_ANSWER - 400;
  const entries = tasks.map((task) => entryOf(task, skipsReported));
  // Of many tasks, where each one's time went is not worth the reader's context.
  if (entries.length > 1) for (const { fields } of entries) delete fields.time;
  let spare = room - sizeOf(entries.map(minimalEntry));
  if (spare < 0) {
    const path = spill(store, "tasks", entries.map(minimalEntry));
    return { tasks: leading(entries, room - sizeOf(path), minimalEntry), truncated: { tasks: path } };
  }
  const fitted = new Map<Entry, Listed>();
  const bySize = entries
    .map((entry) => ({ entry, size: sizeOf(fullEntry(entry)) }))
    .sort((a, b) => a.size - b.size);
  const others = bySize.filter(({ entry }) => !isTrouble(entry));
  const reserve = Math.min(
    spare / 4,
    others.reduce((sum, { size }) => sum + size, 0),
  );
  for (const [group, kept] of [
    [bySize.filter(({ entry }) => isTrouble(entry)), reserve],
    [others, 0],
  ] as const)
    for (const [index, { entry }] of group.entries()) {
      const base = sizeOf(minimalEntry(entry));
      const answer = shortened(store, entry, base + Math.floor((spare - kept) / (group.length - index)));
      spare -= sizeOf(answer) - base;
      fitted.set(entry, answer);
    }
  return { tasks: entries.map((entry) => fitted.get(entry) ?? minimalEntry(entry)) };
}

/** A person looking at an agent's task must not take it out of the agent's next wait. */
export function markReported({ store, caller: { origin } }: Needs<"store">, ids: string[]): void {
  for (const id of ids) {
    const row = store.rows.get(id);
    if (row?.endedAt === undefined || row.reported || (row.origin === "agent" && origin !== "agent"))
      continue;
    try {
      store.commit(id, { type: "reported" });
    } catch {
      // It will be reported once more, which is better than failing this answer.
    }
  }
}
