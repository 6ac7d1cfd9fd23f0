import * as z from "zod";
import { MERGE_GUARDS } from "../../system/fact.js";
import { globList } from "../../system/globs.js";
import { flag, optional, text, texts } from "../answers.js";
import { merge } from "../changes/merge.js";
import { CHANGES_ONCE, defineTool } from "../tool.js";
import { inWords } from "../words.js";

export const mergeTask = defineTool({
  name: "merge_task",
  description:
    "Bring a worktree task's changes, and unmerged work under them, into the user's files, uncommitted. A conflict changes no file.",
  annotations: CHANGES_ONCE,
  schema: z.strictObject({
    task_id: z.string(),
    exclude: globList.optional().describe("Globs to leave unmerged"),
    on_conflict: z
      .enum(["refuse", "resolve"])
      .optional()
      .describe("resolve: starts a follow-up; wait for it, then merge again"),
    dry_run: z.boolean().optional().describe("Only say what it would do"),
    accept: z.array(z.enum(MERGE_GUARDS)).optional().describe("Guards to waive"),
    force: z.boolean().optional().describe("Accepts unfinished and other_branch"),
  }),
  answer: z.object({
    merged: z.boolean(),
    ...optional({
      already_merged: flag.describe(
        "there was nothing left to bring; `merged` is false if the work has since left your files",
      ),
      dry_run: flag.describe("`merged` is then false"),
      files: texts,
      excluded: texts,
      conflicts: texts.describe("when not merged"),
      task_id: text.describe("the task that resolves them"),
      warnings: texts,
      note: text,
    }),
  }),
  run: async ({ task_id: task, ...request }, call) => ({
    task,
    ...(await merge(call, task, request)),
    dry_run: request.dry_run || undefined,
  }),
  present: (data) => ({ ...inWords(data), task: undefined }),
});
