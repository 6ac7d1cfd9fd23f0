import * as z from "zod";
import { KINDS } from "../../task/row.js";
import { addUsd } from "../../task/spend.js";
import { STATUSES } from "../../task/status.js";
import { pageOfList } from "../answer-size.js";
import { answerOf, count, listed, optional, paging, texts } from "../answers.js";
import { taskInList } from "../task-view.js";
import { defineTool, offset, READS } from "../tool.js";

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
  answer: z.object({
    tasks: z.array(listed),
    total: count,
    cost_usd: count,
    ...optional({
      unpriced: count.describe("tasks whose cost may be short"),
      warnings: texts.describe("records that cannot be read"),
    }),
    ...paging,
  }),
  run({ status, kind, all_projects, offset = 0 }, { store, caller }) {
    const rows = store.rows
      .all()
      .filter((row) => all_projects || row.project === caller.project)
      .filter((row) => (!status || row.status === status) && (!kind || row.kind === kind))
      .reverse();
    const unreadable = [...store.unreadable.values()].slice(0, 3);
    return {
      tasks: rows.slice(offset).map((row) => taskInList(store, row)),
      total: rows.length,
      cost_usd: rows.reduce((sum, { costUsd = 0 }) => addUsd(sum, costUsd), 0),
      unpriced: rows.filter(({ unpriced }) => unpriced).length || undefined,
      warnings: unreadable.length > 0 ? unreadable : undefined,
    };
  },
  present: ({ tasks, ...totals }, { all_projects, offset = 0 }) =>
    pageOfList(tasks, offset, totals, (task) => ({
      ...answerOf(listed, task),
      project: all_projects ? task.project : undefined,
    })),
});
