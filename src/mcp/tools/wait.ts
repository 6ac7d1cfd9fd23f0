import { firstValueFrom, fromEvent, ignoreElements, merge, takeUntil, tap } from "rxjs";
import * as z from "zod";
import { resultList } from "../results.js";
import { defineTool, READS } from "../tool.js";

const DEFAULT_SECONDS = 45;
// Clients give up on a call after 60.
const MAX_SECONDS = 55;

// Cursor sends one call at a time, so a wait holds up every other chat's calls.
const SECONDS_WITH_HOOKS = 5;

const END_TURN =
  "End your turn now, and do not wait again: you get a message when these have ended or one needs input.";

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
  run: async ({ task_ids = [], until = "all", timeout_seconds }, call) => {
    const { operations, signal, isCursor } = call;
    const ways = isCursor ? operations.waysToWait() : undefined;
    timeout_seconds ??= ways?.hasHooks ? SECONDS_WITH_HOOKS : DEFAULT_SECONDS;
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
    const note = ways?.hasHooks
      ? END_TURN
      : ways &&
        `For long work, run \`${ways.command}\` with these ids in a terminal: it returns when they have ended.`;
    return { timed_out: timedOut, note: timedOut ? note : undefined, ...list };
  },
});
