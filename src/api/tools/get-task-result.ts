import * as z from "zod";
import { result } from "../answers.js";
import { withBranchNotes } from "../branch-note.js";
import { noticeHandEdits } from "../changes/diff.js";
import { holdsIn } from "../holds.js";
import { taskIdOf } from "../identify.js";
import { markReported, resultPage } from "../results.js";
import { taskView } from "../task-view.js";
import { defineTool, offset, READS } from "../tool.js";

export const getTaskResult = defineTool({
  name: "get_task_result",
  description: "A task's outcome: text, cost, changed files, verdicts. Only status completed is a success.",
  annotations: READS,
  schema: z.strictObject({ task_id: z.string(), offset }),
  answer: result.describe("Later pages leave out the lists and `structured_output`."),
  async run({ task_id, offset = 0 }, call) {
    const id = taskIdOf(call, task_id);
    if (offset === 0) await noticeHandEdits(call, id);
    const view = taskView(call.store, id);
    markReported(call, [id]);
    const [task = view] = await withBranchNotes(call, [view]);
    const held = task.unmerged && holdsIn(call.store)(task.conversation);
    return held ? { ...task, note: { ...held, cause: `A landing held it. ${held.cause}` } } : task;
  },
  present: (task, { offset = 0 }, { store }) => resultPage(store, task, offset),
});
