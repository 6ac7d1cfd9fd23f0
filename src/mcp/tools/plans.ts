import * as z from "zod";
import { Refusal } from "../../task/failure.js";
import { taskOptions } from "../../task/options.js";
import { addUsd } from "../../task/spend.js";
import { GUARDS } from "../../task/status.js";
import { clip } from "../../task/text.js";
import { leading, MAX_ANSWER, PAGING_ROOM } from "../answer-size.js";
import { reportRow } from "../report-view.js";
import { defineTool, offset, READS, RUNS_A_SUBAGENT } from "../tool.js";
import { startView } from "../views.js";

export const landArguments = {
  branch: z
    .string()
    .max(200)
    .optional()
    .describe("One commit per task there, new or added to. Default: uncommitted, in the user's files"),
  verify: taskOptions.shape.verify.describe("Default: the project's, else each check of the tasks"),
  on_failure: z
    .enum(["hold", "fix"])
    .optional()
    .describe("fix: a task that conflicts or breaks the check gets one more try"),
  accept: z.array(z.enum(GUARDS)).optional(),
  dry_run: z.boolean().optional(),
};

export const landTasks = defineTool({
  name: "land_tasks",
  description:
    "Combine worktree tasks, check them together, and land what passes; the rest is held. Runs as a task, with no model: wait for it.",
  annotations: RUNS_A_SUBAGENT,
  schema: z.strictObject({
    task_ids: z
      .array(z.string())
      .max(1000)
      .optional()
      .describe("Default: this project's completed, unmerged work"),
    ...landArguments,
  }),
  run: async ({ task_ids = [], verify, ...request }, { operations }) =>
    startView(await operations.land(task_ids, { ...request, verify: verify || undefined })),
});

const UNIT_MS: Record<string, number> = { m: 60_000, h: 3600_000, d: 24 * 3600_000 };

function timeOf(since: string): number {
  const [, count, unit = ""] = /^(\d+(?:\.\d+)?) *(m|h|d)(in(ute)?|our|ay)?s?$/i.exec(since) ?? [];
  if (count) return Date.now() - Number(count) * (UNIT_MS[unit.toLowerCase()] ?? 0);
  if (/^\d{4}-\d\d-\d\d/.test(since) && !Number.isNaN(Date.parse(since))) return Date.parse(since);
  throw new Refusal(
    "invalid_argument",
    `since "${clip(since, 60)}" is no time. Pass one such as 2026-01-31T22:00, or an age such as 12h or 3d.`,
  );
}

export const getReport = defineTool({
  name: "get_report",
  description:
    "Call first after any absence: a row per conversation with its state, why, and the next call. What needs someone comes first.",
  annotations: READS,
  schema: z.strictObject({
    since: z
      .string()
      .optional()
      .describe("A time, or an age such as 12h. Default: all that is open, and the last day"),
    all_projects: z.boolean().optional(),
    offset,
  }),
  run: async ({ since, all_projects = false, offset = 0 }, { operations }) => {
    const { entries, omitted } = await operations.report(
      since?.trim() ? timeOf(since.trim()) : undefined,
      all_projects,
    );
    const cost_usd = entries
      .flatMap(({ rows }) => rows)
      .reduce((sum, { costUsd = 0 }) => addUsd(sum, costUsd), 0);
    const tasks = leading(entries.slice(offset), MAX_ANSWER - 2 * PAGING_ROOM, (entry) =>
      reportRow(operations, entry, all_projects),
    );
    const next = offset + tasks.length;
    return {
      tasks,
      cost_usd,
      allowance: operations.allowance(),
      omitted: omitted || undefined,
      next_offset: next < entries.length ? next : undefined,
    };
  },
});
