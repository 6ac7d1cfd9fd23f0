import { filter, map, type Observable, race, startWith, take, timer } from "rxjs";
import type { Change } from "../store/task-store.js";
import type { TaskRow } from "../task/row.js";
import type { Core } from "./core.js";

/** A blocked task counts: it will not move unless someone acts. */
export const isAtRest = (row: TaskRow | undefined): boolean =>
  !row || row.endedAt !== undefined || row.status === "blocked";

/** The project's tasks that are unfinished, or whose end nobody has been told of. */
export const outstanding = ({ store }: Core, project: string): string[] =>
  store.rows
    .all()
    .filter((row) => row.project === project && !row.reported)
    .map(({ id }) => id);

export interface Wait {
  rows: () => (TaskRow | undefined)[];
  until: "all" | "any";
  timeoutMs: number;
}

/** Emits once: whether the time ran out first. */
export function waitFor(change$: Observable<Change>, { rows, until, timeoutMs }: Wait): Observable<boolean> {
  const isDone = (): boolean => {
    const now = rows();
    return (
      now.every(isAtRest) ||
      (until === "any" && now.some(isAtRest)) ||
      now.some((row) => row?.status === "needs_input")
    );
  };
  const done$ = change$.pipe(
    filter(({ kind }) => kind === "status"),
    startWith(undefined),
    filter(isDone),
  );
  return race(done$.pipe(map(() => false)), timer(timeoutMs).pipe(map(() => true))).pipe(take(1));
}

/** A person looking at an agent's task must not take it out of the agent's next wait. */
export function markReported(core: Core, ids: string[], origin: TaskRow["origin"]): void {
  for (const id of ids) {
    const row = core.store.rows.get(id);
    if (row?.endedAt === undefined || row.reported || (row.origin === "agent" && origin !== "agent"))
      continue;
    try {
      core.store.commit(id, { type: "reported" });
    } catch {
      // It will be reported once more, which is better than failing this answer.
    }
  }
}
