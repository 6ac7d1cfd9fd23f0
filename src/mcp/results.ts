import type { TaskSnapshot } from "../operations/inspect.js";
import type { Operations } from "../operations/operations.js";
import { toFailure } from "../task/failure.js";
import { gistOf } from "../task/output-digest.js";
import { oneLine } from "../task/text.js";
import { plural } from "../task/wording.js";
import type { Answers, TaskResult, Truncated } from "../wire/answers.js";
import {
  leading,
  MAX_ANSWER,
  pageOf,
  PAGING_ROOM,
  sizeOf,
  stubOf,
  withinLimit,
  type Fields,
} from "./answer-size.js";
import { resultText, resultView } from "./views.js";

// Fitting one result, or many, into an answer.

const MIN_PAGE = 1000;
// With less room than this, a file's path would take much of what it saved.
const ROOM_FOR_SPILLS = 4000;
const FIRST_PAGE_ONLY = [
  "files_changed",
  "permission_denials",
  "structured_output",
  "undelivered",
  "earlier_results",
];

type Listed = Answers["wait_for_tasks"]["tasks"][number];

function withText(fields: Listed, text: string | undefined, offset: number, room: number): Listed {
  if (text === undefined) return fields;
  const { page, next } = pageOf(text, offset, room - sizeOf(fields) - PAGING_ROOM);
  const { task_id, status, ...rest } = fields;
  return { task_id, status, result: page, ...rest, next_offset: next };
}

const roomForFields = (text: string | undefined, room: number): number =>
  text === undefined ? room : room - PAGING_ROOM - Math.min(MIN_PAGE, sizeOf(text.slice(0, MIN_PAGE)));

export function resultPage(operations: Operations, task: TaskSnapshot, offset: number): TaskResult {
  const text = resultText(task.state);
  const later = offset > 0 && Object.fromEntries(FIRST_PAGE_ONLY.map((name) => [name, undefined]));
  const fields = withinLimit(operations, { ...resultView(task), ...later }, roomForFields(text, MAX_ANSWER));
  return withText(fields, text, offset, MAX_ANSWER);
}

interface Entry {
  fields: Listed;
  text?: string;
}

/** Of a check that passed, the count of its tests or its last line is enough. */
function briefly({ state }: TaskSnapshot, fields: TaskResult): TaskResult {
  const { verification } = fields;
  if (!verification?.passed) return fields;
  const output = state.tests
    ? `${plural(state.tests.passed, "test")} passed`
    : oneLine(verification.output.slice(verification.output.lastIndexOf("\n") + 1), 200);
  return { ...fields, verification: { ...verification, output } };
}

function entryOf(operations: Operations, id: string, skipsReported: boolean): Entry {
  try {
    const task = operations.snapshot(id);
    const { name, status, reported } = task.row;
    if (skipsReported && reported) return { fields: { task_id: id, status, name, reported } };
    // One character more than can ever fit, so that paging still sees that there is more.
    return {
      fields: briefly(task, resultView(task)),
      text: resultText(task.state)?.slice(0, MAX_ANSWER + 1),
    };
  } catch (error) {
    const status = operations.list(true).rows.find((row) => row.id === id)?.status ?? "stopped";
    return { fields: { task_id: id, status, error: toFailure(error, "storage") } };
  }
}

const fullEntry = ({ fields, text }: Entry): Listed => withText(fields, text, 0, Infinity);

const minimalEntry = ({ fields: { task_id, status, name } }: Entry): Listed => ({ task_id, status, name });

const isTrouble = ({ fields: { status } }: Entry): boolean =>
  !["completed", "running", "queued"].includes(status);

/** What fits of an entry. `more` says that get_task_result has fields that are missing here. */
function shortened(operations: Operations, entry: Entry, room: number): Listed {
  const { fields, text } = entry;
  const full = fullEntry(entry);
  if (sizeOf(full) <= room) return full;
  // The failing part of a check's output is worth more than a file's path.
  const { verification } = fields;
  if (verification && verification.output.length > room / 2 + 1) {
    const output = gistOf(verification.output, Math.max(1, Math.floor(room / 2)));
    return shortened(
      operations,
      { fields: { ...fields, verification: { ...verification, output }, more: true }, text },
      room,
    );
  }
  if (room >= ROOM_FOR_SPILLS)
    return withText(withinLimit(operations, fields, roomForFields(text, room)), text, 0, room);

  const kept: Listed & Fields = minimalEntry(entry);
  const add = (name: string, value: unknown, limit: number): boolean => {
    const fits = sizeOf({ ...kept, [name]: value }) <= limit;
    if (fits) kept[name] = value;
    return fits;
  };
  add("more", true, room);
  let isComplete = true;
  for (const [name, value] of Object.entries(fields)) {
    const isUrgent = ["error", "request", "verification", "held"].includes(name);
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
  operations: Operations,
  ids: string[],
  skipsReported: boolean,
): { tasks: Listed[] } & Truncated {
  const room = MAX_ANSWER - 400;
  const entries = ids.map((id) => entryOf(operations, id, skipsReported));
  // Of many tasks, where each one's time went is not worth the reader's context.
  if (entries.length > 1) for (const { fields } of entries) delete fields.time;
  let spare = room - sizeOf(entries.map(minimalEntry));
  if (spare < 0) {
    const path = operations.storeLongField("tasks", entries.map(minimalEntry));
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
      const answer = shortened(operations, entry, base + Math.floor((spare - kept) / (group.length - index)));
      spare -= sizeOf(answer) - base;
      fitted.set(entry, answer);
    }
  return { tasks: entries.map((entry) => fitted.get(entry) ?? minimalEntry(entry)) };
}
