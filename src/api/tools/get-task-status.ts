import * as z from "zod";
import { readLog } from "../../task/store/log-page.js";
import { leading, MAX_ANSWER, PAGING_ROOM, sizeOf, withinLimit } from "../answer-size.js";
import { answerOf, count, flag, optional, status, texts } from "../answers.js";
import { taskIdOf } from "../identify.js";
import { taskView } from "../task-view.js";
import { defineTool, READS } from "../tool.js";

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
  answer: status.extend(
    optional({
      logs: texts.describe("when asked for: the last 20 lines, or up to 200 after the cursor"),
      log_cursor: count,
      more_logs: flag.describe("while newer lines remain"),
    }),
  ),
  run({ task_id, include_logs, logs_after }, call) {
    const { store } = call;
    const id = taskIdOf(call, task_id);
    return {
      // A follower asks for this again and again, and its texts can be long.
      task: {
        ...taskView(store, id),
        result: undefined,
        earlier_results: undefined,
        structured_output: undefined,
      },
      lines: include_logs || logs_after !== undefined ? readLog(store, id, logs_after) : undefined,
      logCount: store.state(id).logCount,
    };
  },
  present({ task, lines, logCount }, _args, { store }) {
    if (!lines) return answerOf(status, task);
    const fields = withinLimit(store, answerOf(status, task), MAX_ANSWER - ROOM_FOR_LOGS);
    const logs = leading(lines, MAX_ANSWER - sizeOf(fields) - PAGING_ROOM, ({ text }) => text);
    const cursor = lines[logs.length - 1]?.n ?? logCount;
    return { ...fields, logs, log_cursor: cursor, more_logs: cursor < logCount || undefined };
  },
});
