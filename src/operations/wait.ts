import {
  auditTime,
  EMPTY,
  filter,
  map,
  merge,
  race,
  startWith,
  switchMap,
  take,
  timer,
  type Observable,
} from "rxjs";
import type { Change, TaskStore } from "../store/task-store.js";
import type { TaskRow } from "../task/row.js";
import { activityOf } from "../task/state.js";
import { shellWord } from "../task/text.js";
import type { Needs } from "./ports.js";
import { taskIdOf } from "./task-id.js";

// A progress note goes out soon after a log line, and this often without one.
const HEARTBEAT_MS = 1000;

/** A blocked task counts: it will not move unless someone acts. */
const isAtRest = (row: TaskRow | undefined): boolean =>
  !row || row.endedAt !== undefined || row.status === "blocked";

/** How the caller could wait without calling again: by being woken, or else with this command. */
export function waysToWait({ caller }: Needs<never>): { hasHooks: boolean; command: string } {
  const home = caller.env["CLAUDE_ORCHESTRATOR_HOME"];
  return {
    hasHooks: caller.hasHooks?.() ?? false,
    command: `${home ? `CLAUDE_ORCHESTRATOR_HOME=${shellWord(home)} ` : ""}claude-orchestrator wait`,
  };
}

export interface Awaited {
  ids: string[];
  /** Emits once: whether the time ran out first. */
  timedOut$: Observable<boolean>;
  progress$: Observable<string>;
}

/** With no ids: the project's tasks that are unfinished, or whose end nobody has been told of. */
export function wait(
  needs: Needs<"store">,
  taskIds: string[],
  until: Wait["until"],
  timeoutMs: number,
): Awaited {
  const { store, caller } = needs;
  const awaited =
    taskIds.length > 0
      ? taskIds.map((id) => store.row(taskIdOf(needs, id)))
      : store.rows.all().filter((row) => row.project === caller.project && !row.reported);
  const ids = [...new Set(awaited.map(({ id }) => id))];
  const rows = (): (TaskRow | undefined)[] => ids.map((id) => store.rows.get(id));
  const progress$ = merge(...ids.map((id) => store.live.get(id)?.newLines$ ?? EMPTY)).pipe(
    auditTime(HEARTBEAT_MS / 2),
    startWith(undefined),
    switchMap(() => timer(0, HEARTBEAT_MS)),
    map(() => progressOf(store, ids)),
  );
  return { ids, timedOut$: waitFor(store.change$, { rows, until, timeoutMs }), progress$ };
}

function progressOf(store: TaskStore, ids: string[]): string {
  const open = ids.filter((id) => !isAtRest(store.rows.get(id)));
  const newest = open
    .flatMap((id) => store.live.get(id)?.state ?? [])
    .sort((a, b) => b.updatedAt - a.updatedAt)[0];
  const doing = newest ? `; ${newest.spec.options.name ?? newest.spec.id}: ${activityOf(newest)}` : "";
  return `${ids.length - open.length} of ${ids.length} ended${doing}`;
}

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
      (until === "any" && now.some((row) => !row || row.endedAt !== undefined)) ||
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
