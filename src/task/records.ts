import type { Catalogue } from "./catalogue.js";
import type { TaskEvent } from "./events.js";
import type { Procedure, Yielded } from "./procedure.js";
import type { TaskState } from "./state.js";

/** The home's tasks, to read. */
export interface ReadonlyRecords {
  rows: Catalogue;
  state(id: string): TaskState;
  prompt(id: string): string;
  /** A place for one of a task's other files, removed with it. */
  fileOf(id: string, name: string): string;
}

export interface TaskRecords extends ReadonlyRecords {
  /** Adds an event. It is on disk when this returns, or this throws and nothing has changed. */
  commit(id: string, event: TaskEvent): void;
}

/** An event for a given task, usually one that has ended and so has no stream of its own. */
export interface Amendment {
  type: "amendment";
  id: string;
  event: TaskEvent;
}

export const amend = (id: string, event: TaskEvent): Amendment => ({ type: "amendment", id, event });

/** Runs the steps, storing each amendment before the next step. A failure to store one is thrown at its `yield`. */
export async function commitEach<R>(records: TaskRecords, steps: AsyncGenerator<Amendment, R>): Promise<R> {
  let step = await steps.next();
  while (!step.done) step = await commitAndResume(records, step.value, steps);
  return step.value;
}

/** For a stage of the running task `id`. Its own events go out on its stream, and those of other tasks are stored. */
export async function* ownEvents(
  records: TaskRecords,
  id: string,
  steps: AsyncGenerator<Yielded | Amendment, void>,
): Procedure {
  try {
    for (let step = await steps.next(); !step.done;) {
      const { value } = step;
      if (value.type === "amendment" && value.id !== id) step = await commitAndResume(records, value, steps);
      else {
        yield value.type === "amendment" ? value.event : value;
        step = await steps.next();
      }
    }
  } finally {
    await steps.return();
  }
}

function commitAndResume<T, R>(
  records: TaskRecords,
  { id, event }: Amendment,
  steps: AsyncGenerator<T, R>,
): Promise<IteratorResult<T, R>> {
  try {
    records.commit(id, event);
  } catch (error) {
    return steps.throw(error);
  }
  return steps.next();
}
