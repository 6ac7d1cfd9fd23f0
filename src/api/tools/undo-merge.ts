import * as z from "zod";
import { optional, text, texts } from "../answers.js";
import { undoWork } from "../changes/undo.js";
import { CHANGES_ONCE, defineTool } from "../tool.js";
import { inWords } from "../words.js";

export const undoMerge = defineTool({
  name: "undo_merge",
  description:
    "Take a task's merge, or what it did in place, back out of the user's files, keeping their later edits.",
  annotations: { ...CHANGES_ONCE, idempotentHint: false },
  schema: z.strictObject({ task_id: z.string() }),
  answer: z.object({
    undone: z.boolean(),
    ...optional({ files: texts, conflicts: texts.describe("when not undone"), warnings: texts, note: text }),
  }),
  run: async ({ task_id: task }, call) => ({ task, ...(await undoWork(call, task)) }),
  present: (data) => ({ ...inWords(data), task: undefined }),
});
