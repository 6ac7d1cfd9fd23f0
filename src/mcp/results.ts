import type { Core } from "../orchestrator/core.js";
import { toFailure } from "../task/failure.js";
import type { TaskState } from "../task/state.js";
import { leading, MAX_ANSWER, pageOf, PAGING_ROOM, sizeOf, withinLimit, stubOf } from "./answer-size.js";
import type { Answer } from "./tool.js";
import { resultText, resultView } from "./views.js";

// Fitting one result, or many, into an answer.

const MIN_PAGE = 1000;
// With less room than this, a file's path would take much of what it saved.
const ROOM_FOR_SPILLS = 4000;
const FIRST_PAGE_ONLY = ["files_changed", "permission_denials", "structured_output", "undelivered"];

function withText(fields: Answer, text: string | undefined, offset: number, room: number): Answer {
  if (text === undefined) return fields;
  const { page, next } = pageOf(text, offset, room - sizeOf(fields) - PAGING_ROOM);
  const { task_id, status, ...rest } = fields;
  return { task_id, status, result: page, ...rest, next_offset: next };
}

const roomBeside = (text: string | undefined, room: number): number =>
  text === undefined ? room : room - PAGING_ROOM - Math.min(MIN_PAGE, sizeOf(text.slice(0, MIN_PAGE)));

export function resultPage(core: Core, state: TaskState, offset: number): Answer {
  const text = resultText(state);
  const fields = Object.entries(resultView(core, state)).filter(
    ([name]) => offset === 0 || !FIRST_PAGE_ONLY.includes(name),
  );
  return withText(
    withinLimit(core, Object.fromEntries(fields), roomBeside(text, MAX_ANSWER)),
    text,
    offset,
    MAX_ANSWER,
  );
}

interface Entry {
  fields: Answer;
  text?: string;
}

function entryOf(core: Core, id: string): Entry {
  try {
    const state = core.store.state(id);
    // One character more than can ever fit, so that paging still sees that there is more.
    return { fields: resultView(core, state), text: resultText(state)?.slice(0, MAX_ANSWER + 1) };
  } catch (error) {
    return {
      fields: {
        task_id: id,
        status: core.store.rows.get(id)?.status ?? "stopped",
        error: toFailure(error, "storage"),
      },
    };
  }
}

const whole = ({ fields, text }: Entry): Answer => withText(fields, text, 0, Infinity);

const least = ({ fields: { task_id, status } }: Entry): Answer => ({ task_id, status });

/** What fits of an entry. `more` says that get_task_result has fields that are missing here. */
function shortened(core: Core, entry: Entry, room: number): Answer {
  const { fields, text } = entry;
  const full = whole(entry);
  if (sizeOf(full) <= room) return full;
  if (room >= ROOM_FOR_SPILLS)
    return withText(withinLimit(core, fields, roomBeside(text, room)), text, 0, room);

  const kept: Answer = least(entry);
  const add = (name: string, value: unknown, limit: number): boolean => {
    const fits = sizeOf({ ...kept, [name]: value }) <= limit;
    if (fits) kept[name] = value;
    return fits;
  };
  add("more", true, room);
  let isComplete = true;
  for (const [name, value] of Object.entries(fields)) {
    const isUrgent = name === "error" || name === "request";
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
  return withText({ ...kept, more: isComplete ? undefined : true }, text, 0, room);
}

/** Every id and status, then an even share of the room for each; what a short one leaves goes to the rest. */
export function resultList(core: Core, ids: string[]): { tasks: Answer[]; truncated?: Answer } {
  const room = MAX_ANSWER - 100;
  const entries = ids.map((id) => entryOf(core, id));
  let spare = room - sizeOf(entries.map(least));
  if (spare < 0) {
    const path = core.store.journal.spill("tasks", JSON.stringify(entries.map(least), null, 1));
    return { tasks: leading(entries, room - sizeOf(path), least), truncated: { tasks: path } };
  }
  const fitted = new Map<Entry, Answer>();
  const bySize = entries
    .map((entry) => ({ entry, size: sizeOf(whole(entry)) }))
    .sort((a, b) => a.size - b.size);
  for (const [index, { entry }] of bySize.entries()) {
    const base = sizeOf(least(entry));
    const answer = shortened(core, entry, base + Math.floor(spare / (bySize.length - index)));
    spare -= sizeOf(answer) - base;
    fitted.set(entry, answer);
  }
  return { tasks: entries.map((entry) => fitted.get(entry) ?? least(entry)) };
}
