import * as z from "zod";
import { KINDS } from "../../task/row.js";
import { addUsd } from "../../task/spend.js";
import { STATUSES } from "../../task/status.js";
import { leading, MAX_ANSWER, PAGING_ROOM, sizeOf, withinLimit } from "../answer-size.js";
import { resultPage } from "../results.js";
import { defineTool, offset, READS } from "../tool.js";
import { rowView, statusView } from "../views.js";

const ROOM_FOR_LOGS = 4000;

export const getTaskStatus = defineTool({
  name: "get_task_status",
  description: "What a task is doing now. To learn when it ends, use wait_for_tasks instead of polling.",
  annotations: READS,
  schema: z.strictObject({
    task_id: z.string(),
    include_logs: z.boolean().optional().describe("Add its recent progress lines"),
    logs_after: z.int().min(0).optional().describe("An earlier log_cursor: only newer lines. 0 is the start"),
  }),
  run: ({ task_id, include_logs, logs_after }, { operations }) => {
    const task = operations.snapshot(task_id);
    const { state } = task;
    if (!include_logs && logs_after === undefined) return statusView(task);
    const status = withinLimit(operations, statusView(task), MAX_ANSWER - ROOM_FOR_LOGS);
    const lines = operations.logAfter(state.spec.id, logs_after);
    const logs = leading(lines, MAX_ANSWER - sizeOf(status) - PAGING_ROOM, ({ text }) => text);
    const cursor = lines[logs.length - 1]?.n ?? state.logCount;
    return { ...status, logs, log_cursor: cursor, more_logs: cursor < state.logCount || undefined };
  },
});

export const getTaskResult = defineTool({
  name: "get_task_result",
  description: "A task's outcome: text, cost, changed files, verdicts. Only status completed is a success.",
  annotations: READS,
  schema: z.strictObject({ task_id: z.string(), offset }),
  run: async ({ task_id, offset = 0 }, { operations }) => {
    if (offset === 0) await operations.noticeHandEdits(task_id);
    const answer = resultPage(operations, operations.snapshot(task_id), offset);
    operations.markReported([answer.task_id]);
    return answer;
  },
});

export const listTasks = defineTool({
  name: "list_tasks",
  description: "This project's tasks, newest first, with their total cost.",
  annotations: READS,
  schema: z.strictObject({
    status: z.enum(STATUSES).optional(),
    kind: z.enum(KINDS).optional(),
    all_projects: z.boolean().optional(),
    offset,
  }),
  run: ({ status, kind, all_projects, offset = 0 }, { operations }) => {
    const { rows: all, unreadable } = operations.list(all_projects);
    const rows = all.filter((row) => (!status || row.status === status) && (!kind || row.kind === kind));
    const totals = {
      total: rows.length,
      cost_usd: rows.reduce((sum, { costUsd = 0 }) => addUsd(sum, costUsd), 0),
      unpriced: rows.filter(({ unpriced }) => unpriced).length || undefined,
      warnings: unreadable.length > 0 ? unreadable.slice(0, 3) : undefined,
    };
    const room = MAX_ANSWER - sizeOf(totals) - PAGING_ROOM;
    const tasks = leading(rows.slice(offset), room, (row) => ({
      ...rowView(row),
      project: all_projects ? row.project : undefined,
    }));
    const next = offset + tasks.length;
    return { tasks, ...totals, next_offset: next < rows.length ? next : undefined };
  },
});
