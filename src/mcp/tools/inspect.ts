import { z } from "zod";
import { markReported } from "../../orchestrator/wait.js";
import { readLog } from "../../store/log-page.js";
import { STATUSES } from "../../task/events.js";
import { addUsd } from "../../task/spend.js";
import { leading, MAX_ANSWER, PAGING_ROOM, sizeOf, withinLimit } from "../answer-size.js";
import { resultPage } from "../results.js";
import { defineTool, offset, READS, taskIdOf } from "../tool.js";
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
  answers:
    "`task_id`, `name`, `kind`, `status`, `summary`, `session_id`, `pid`, `working_directory`, `branch`, `permission` (unless `full`), `activity`, `elapsed_ms`, `idle_ms`, `resume_at`, `billing`, `resumed_from`, `continued_by`, `error`, `goal`, `request`, `warnings`. With logs: `logs` (the last 20 lines, or up to 200 after the cursor), `log_cursor`, and `more_logs` while newer lines remain.",
  run: ({ task_id, include_logs, logs_after }, call) => {
    const { core } = call;
    const state = core.store.state(taskIdOf(call, task_id));
    if (!include_logs && logs_after === undefined) return statusView(core, state);
    const status = withinLimit(core, statusView(core, state), MAX_ANSWER - ROOM_FOR_LOGS);
    const lines = readLog(core.store, state.spec.id, logs_after);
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
  answers:
    "`task_id`, `status`, `result`, `error`, `cost_usd`, `duration_ms`, `num_turns`, `session_id`, `files_changed`, `unmerged`, `goal`, `verification`, `structured_output`, `permission_denials`, `warnings`, `undelivered` (steering that a failure or a stop kept from the model), `note`, `next_offset`. Later pages leave out the lists and `structured_output`. Before the end: `status`, `activity`, `request`, `resume_at`, and the text so far while only a background command is left.",
  run: ({ task_id, offset = 0 }, call) => {
    const id = taskIdOf(call, task_id);
    const answer = resultPage(call.core, call.core.store.state(id), offset);
    markReported(call.core, [id], call.caller.origin);
    return answer;
  },
});

export const listTasks = defineTool({
  name: "list_tasks",
  description: "This project's tasks, newest first, with their total cost.",
  annotations: READS,
  schema: z.strictObject({
    status: z.enum(STATUSES).optional(),
    kind: z.enum(["task", "goal"]).optional(),
    all_projects: z.boolean().optional(),
    offset,
  }),
  answers:
    "`tasks` (each `task_id`, `name`, `kind`, `status`, `summary`, `created_at`, `cost_usd`, `error_code`, `resumed_from`, `unmerged`, and `project` with `all_projects`), `total`, `cost_usd`, `unpriced`, `warnings` (records that cannot be read), `next_offset`.",
  run: ({ status, kind, all_projects, offset = 0 }, { core: { store }, caller }) => {
    const rows = store.rows
      .all()
      .filter(
        (row) =>
          (all_projects || row.project === caller.project) &&
          (!status || row.status === status) &&
          (!kind || row.kind === kind),
      )
      .reverse();
    const totals = {
      total: rows.length,
      cost_usd: rows.reduce((sum, { costUsd = 0 }) => addUsd(sum, costUsd), 0),
      unpriced: rows.filter(({ unpriced }) => unpriced).length || undefined,
      warnings: store.unreadable.size > 0 ? [...store.unreadable.values()].slice(0, 3) : undefined,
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
