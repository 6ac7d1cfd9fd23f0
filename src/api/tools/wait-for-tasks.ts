import {
  auditTime,
  EMPTY,
  filter,
  firstValueFrom,
  fromEvent,
  ignoreElements,
  map,
  merge,
  race,
  startWith,
  switchMap,
  take,
  takeUntil,
  tap,
  timer,
  type Observable,
} from "rxjs";
import * as z from "zod";
import type { TaskRow } from "../../task/row.js";
import { activityOf } from "../../task/state.js";
import type { Change, TaskStore } from "../../task/store/task-store.js";
import { optional, text } from "../answers.js";
import { withBranchNotes } from "../branch-note.js";
import { type Caller, ourCommand } from "../caller.js";
import { taskNamed } from "../identify.js";
import { listedResult, markReported, resultList, viewForList } from "../results.js";
import { defineTool, READS } from "../tool.js";

const DEFAULT_SECONDS = 45;
// Clients give up on a call after 60.
const MAX_SECONDS = 55;
// Cursor sends one call at a time, so a wait holds up every other chat's calls.
const SECONDS_WITH_HOOKS = 5;
// A progress note goes out soon after a log line, and this often without one.
const HEARTBEAT_MS = 1000;

export const waitForTasks = defineTool({
  name: "wait_for_tasks",
  description:
    "Wait until tasks end or one needs input, and return their results. If timed_out, they still run: follow note, or call it again.",
  annotations: READS,
  schema: z.strictObject({
    task_ids: z
      .array(z.string())
      .optional()
      .describe("Default: this project's unfinished tasks, and ended ones not yet reported"),
    until: z.enum(["all", "any"]).optional().describe("Default all"),
    timeout_seconds: z.number().min(0).optional().describe("Default 45, at most 55"),
  }),
  answer: z
    .object({
      timed_out: z.boolean(),
      ...optional({
        note: text.describe("for Cursor, after a timeout: what to do in place of another call"),
      }),
      tasks: z.array(listedResult),
    })
    .describe(
      "A blocked task counts as ended, for `any` only once no other runs. Failures get the room first, and a passing check's output is one line. Sends progress notifications; cancelling it stops no task.",
    ),
  async run({ task_ids = [], until = "all", timeout_seconds }, call) {
    const { store, caller, signal } = call;
    const awaited =
      task_ids.length > 0
        ? task_ids.map((id) => taskNamed(call, id))
        : store.rows.all().filter((row) => row.project === caller.project && !row.reported);
    const ids = [...new Set(awaited.map(({ id }) => id))];
    const seconds =
      timeout_seconds ?? (call.isCursor && caller.hasHooks?.() ? SECONDS_WITH_HOOKS : DEFAULT_SECONDS);
    const timedOut$ = waitFor(store.change$, {
      rows: () => ids.map((id) => store.rows.get(id)),
      until,
      timeoutMs: Math.min(seconds, MAX_SECONDS) * 1000,
    });
    const progress$ = merge(...ids.map((id) => store.live.get(id)?.newLines$ ?? EMPTY)).pipe(
      auditTime(HEARTBEAT_MS / 2),
      startWith(undefined),
      switchMap(() => timer(0, HEARTBEAT_MS)),
      tap(() => call.progress(progressOf(store, ids))),
      ignoreElements(),
    );
    const waiting$ = merge(timedOut$, progress$).pipe(takeUntil(fromEvent(signal, "abort")));
    const timed_out = signal.aborted || (await firstValueFrom(waiting$, { defaultValue: true }));
    const views = signal.aborted ? [] : ids.map((id) => viewForList(store, id));
    const tasks = await withBranchNotes(call, views);
    // Nobody will read the answer to a cancelled call, so its tasks are still to be reported.
    return { timed_out, tasks: signal.aborted ? [] : tasks };
  },
  present({ timed_out, tasks }, _args, call) {
    const list = resultList(call.store, tasks, timed_out);
    markReported(
      call,
      list.tasks.map(({ task_id }) => task_id),
    );
    return {
      timed_out,
      note: timed_out && call.isCursor ? betterWayToWait(call.caller) : undefined,
      ...list,
    };
  },
});

function betterWayToWait({ env, hasHooks }: Caller): string {
  if (hasHooks?.())
    return "End your turn now, and do not wait again: you get a message when these have ended or one needs input.";
  return `For long work, run \`${ourCommand(env)} wait\` with these ids in a terminal: it returns when they have ended.`;
}

/** A blocked task counts: it will not move unless someone acts. */
const isAtRest = (row: TaskRow | undefined): boolean =>
  !row || row.endedAt !== undefined || row.status === "blocked";

function progressOf(store: TaskStore, ids: string[]): string {
  const open = ids.filter((id) => !isAtRest(store.rows.get(id)));
  const newest = open
    .flatMap((id) => store.live.get(id)?.state ?? [])
    .sort((a, b) => b.updatedAt - a.updatedAt)[0];
  const doing = newest ? `; ${newest.spec.options.name ?? newest.spec.id}: ${activityOf(newest)}` : "";
  return `${ids.length - open.length} of ${ids.length} ended${doing}`;
}

interface Wait {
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
