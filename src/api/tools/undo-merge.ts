import * as z from "zod";
import type { Fact } from "../../system/fact.js";
import { optional, text, texts } from "../answers.js";
import { undoWork } from "../changes/undo-merge.js";
import { CHANGES_ONCE, defineTool } from "../tool.js";
import { inWords } from "../words.js";

const IN_THE_WAY: Fact = {
  code: "conflict",
  cause: "No file was changed. These have been edited since in the same lines, or something is in its way.",
};

interface Undone {
  task: string;
  undone: boolean;
  files?: string[];
  conflicts?: string[];
  warnings?: Fact[];
  note?: Fact;
}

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
  async run({ task_id: task }, call): Promise<Undone> {
    const { isUndone, files, warnings } = await undoWork(call, task);
    return {
      task,
      undone: isUndone,
      ...(isUndone ? { files, warnings } : { conflicts: files, note: IN_THE_WAY }),
    };
  },
  present: (data) => ({ ...inWords(data), task: undefined }),
});
