import { firstValueFrom, fromEvent, ignoreElements, merge, takeUntil, tap, timer } from "rxjs";
import { z } from "zod";
import { isAtRest, markReported, outstanding, waitFor } from "../../orchestrator/wait.js";
import { activityOf } from "../../task/state.js";
import { resultList } from "../results.js";
import { type Call, defineTool, READS, taskIdOf } from "../tool.js";

const DEFAULT_SECONDS = 45;
// Clients give up on a call after 60.
const MAX_SECONDS = 55;
const PROGRESS_MS = 1000;

function progressOf({ core: { store } }: Call, ids: string[]): string {
  const open = ids.filter((id) => !isAtRest(store.rows.get(id)));
  const newest = open
    .flatMap((id) => store.live.get(id)?.state ?? [])
    .sort((a, b) => b.updatedAt - a.updatedAt)[0];
  const doing = newest ? `; ${newest.spec.options.name ?? newest.spec.id}: ${activityOf(newest)}` : "";
  return `${ids.length - open.length} of ${ids.length} ended${doing}`;
}

export const waitForTasks = defineTool({
  name: "wait_for_tasks",
  description:
    "Wait until tasks end or one needs input, and return their results. If timed_out, they still run: call it again.",
  annotations: READS,
  schema: z.strictObject({
    task_ids: z
      .array(z.string())
      .optional()
      .describe("Default: this project's unfinished tasks, and ended ones not yet reported"),
    until: z.enum(["all", "any"]).optional().describe("Default all"),
    timeout_seconds: z.number().min(0).optional().describe("Default 45, at most 55"),
  }),
  answers:
    "`timed_out`, and `tasks`: each as `get_task_result` answers, as far as it fits; `more` marks one with fields left out. A blocked task counts as ended. Sends progress notifications; cancelling it stops no task.",
  run: async ({ task_ids = [], until = "all", timeout_seconds = DEFAULT_SECONDS }, call) => {
    const { core, caller, signal } = call;
    const ids =
      task_ids.length > 0
        ? [...new Set(task_ids.map((id) => core.store.row(taskIdOf(call, id)).id))]
        : outstanding(core, caller.project);
    const rows = (): ReturnType<typeof core.store.rows.get>[] => ids.map((id) => core.store.rows.get(id));
    const progress$ = timer(0, PROGRESS_MS).pipe(
      tap(() => call.progress(progressOf(call, ids))),
      ignoreElements(),
    );
    const wait$ = waitFor(core.store.change$, {
      rows,
      until,
      timeoutMs: Math.min(timeout_seconds, MAX_SECONDS) * 1000,
    });
    const timedOut =
      signal.aborted ||
      (await firstValueFrom(merge(wait$, progress$).pipe(takeUntil(fromEvent(signal, "abort"))), {
        defaultValue: true,
      }));
    // Nobody will read this answer, so its tasks are still to be reported.
    if (signal.aborted) return {};

    const list = resultList(core, ids);
    markReported(core, ids.slice(0, list.tasks.length), caller.origin);
    return { timed_out: timedOut, ...list };
  },
});
