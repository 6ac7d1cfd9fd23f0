import { Subject } from "rxjs";
import { settingsSchema } from "../../src/task/settings.js";
import { Catalogue } from "../../src/task/catalogue.js";
import { LiveTask } from "../../src/task/live-task.js";
import { initialState } from "../../src/task/reduce.js";
import { rowOf } from "../../src/task/row.js";

export const specOf = (id, fields = {}) => ({
  id,
  conversation: id,
  project: "/project",
  directory: "/project",
  cli: "claude",
  origin: "agent",
  clientCeiling: "full",
  summary: id,
  options: {},
  ...fields,
});

/** The fields of a spec that make it a follow-up to a conversation's first task. */
export const following = (id) => ({ conversation: id, resumedFrom: id });

export const ended = (status = "completed") => ({ type: "ended", status });
export const STOP = { type: "ending", status: "stopped" };
export const turn = (fields) => ({ type: "turn", turn: { turns: 1, durationMs: 1, denials: [], ...fields } });

/** Real live tasks and rows, with a list in place of each journal. */
export function fakeStore() {
  const tasks = new Map();
  const publish = (state) => {
    const [earlier, row] = [store.rows.get(state.spec.id), rowOf(state)];
    if (row.endedAt !== undefined) store.live.delete(row.id);
    store.rows.put(row);
    const isSame = earlier?.status === row.status && earlier.endedAt === row.endedAt;
    store.change$.next({ id: row.id, kind: isSame ? "detail" : "status" });
  };
  const store = {
    rows: new Catalogue(),
    live: new Map(),
    change$: new Subject(),
    liveStates: () => [...store.live.values()].map(({ state }) => state),
    state: (id) => tasks.get(id).task.state,
    prompt: (id) => `prompt of ${id}`,
    events: (id) => tasks.get(id).events,
    emit: (id, event) => tasks.get(id).task.push(tasks.get(id).task.stamp(event)),
    /** Adds a task to which these events have already happened. */
    add(id, fields = {}, past = []) {
      const events = [];
      const spec = specOf(id, { seq: tasks.size + 1, ...fields });
      const task = new LiveTask(initialState(spec, Date.now()), (event) => events.push(event));
      tasks.set(id, { task, events });
      store.live.set(id, task);
      task.state$.subscribe(publish);
      past.forEach((event) => store.emit(id, event));
      return task;
    },
  };
  return store;
}

/** `set` takes new values, or an error for a file with a fault. */
export function fakeSettings(values = {}) {
  let [valid, fault] = [settingsSchema.parse(values), undefined];
  const change$ = new Subject();
  return {
    change$,
    lenient: () => valid,
    strict() {
      if (fault) throw fault;
      return valid;
    },
    set(next) {
      fault = next instanceof Error ? next : undefined;
      if (!fault) valid = settingsSchema.parse(next);
      change$.next(undefined);
    },
  };
}
