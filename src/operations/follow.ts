import { defer, EMPTY, filter, map, merge, mergeMap, type Observable } from "rxjs";
import type { Change, TaskStore } from "../store/task-store.js";
import type { LogLine } from "../task/events.js";
import type { Needs } from "./ports.js";
import { taskIdOf } from "./task-id.js";

// The streams behind live views.

/** A new line from a task's log buffer, or news that something else about it has changed. */
export type Update = LogLine | "changed";

export function followTask(needs: Needs<"store">, taskId: string): Observable<Update> {
  const { store } = needs;
  const { id } = store.row(taskIdOf(needs, taskId));
  return merge(
    changes(store, (change) => change.id === id),
    defer(() => store.live.get(id)?.newLines$ ?? EMPTY),
  );
}

/** The project's list of tasks. */
export const followProject = ({ store, caller: { project } }: Needs<"store">): Observable<Update> =>
  changes(store, ({ id, kind }) => kind === "status" && (store.rows.get(id)?.project ?? project) === project);

export const followAll = ({ store }: Needs<"store">): Observable<Update> =>
  merge(
    changes(store, () => true),
    store.live$.pipe(mergeMap((task) => task.newLines$)),
  );

const changes = (store: TaskStore, concerns: (change: Change) => boolean): Observable<Update> =>
  store.change$.pipe(
    filter(concerns),
    map(() => "changed"),
  );
