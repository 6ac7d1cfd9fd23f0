import { firstValueFrom, fromEvent, ignoreElements, merge, takeUntil, tap } from "rxjs";
import * as z from "zod";
import { resultList } from "../results.js";
import { defineTool, READS } from "../tool.js";

const DEFAULT_SECONDS = 45;
// Clients give up on a call after 60.
const MAX_SECONDS = 55;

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
  run: async ({ task_ids = [], until = "all", timeout_seconds = DEFAULT_SECONDS }, call) => {
    const { operations, signal } = call;
    const { ids, timedOut$, progress$ } = operations.wait(
      task_ids,
      until,
      Math.min(timeout_seconds, MAX_SECONDS) * 1000,
    );
    const waiting$ = merge(timedOut$, progress$.pipe(tap(call.progress), ignoreElements()));
    const timedOut =
      signal.aborted ||
      (await firstValueFrom(waiting$.pipe(takeUntil(fromEvent(signal, "abort"))), { defaultValue: true }));
    // Nobody will read this answer, so its tasks are still to be reported.
    if (signal.aborted) return { timed_out: true, tasks: [] };

    const list = resultList(operations, ids, timedOut);
    operations.markReported(ids.slice(0, list.tasks.length));
    return { timed_out: timedOut, ...list };
  },
});
