import { z } from "zod";
import { MAX_ANSWER, pageOf, PAGING_ROOM, sizeOf, withinLimit } from "../answer-size.js";
import { CHANGES_ONCE, defineTool, offset, READS } from "../tool.js";

const globs = z.array(z.string().refine((glob) => glob.trim() !== "", "is empty"));

export const getTaskDiff = defineTool({
  name: "get_task_diff",
  description: "A task's own changes as a patch, during its run or after.",
  annotations: READS,
  schema: z.strictObject({
    task_id: z.string(),
    paths: globs.optional().describe("Only these paths or globs"),
    offset,
  }),
  run: async ({ task_id, paths, offset = 0 }, { operations }) => {
    const { files: diffs, note } = await operations.diff(task_id, paths);
    const files = offset > 0 ? undefined : diffs.map((file) => ({ ...file, patch: undefined }));
    const fields = withinLimit(operations, { files, note }, MAX_ANSWER - 4000);
    const { page, next } = pageOf(
      diffs.map(({ patch }) => patch).join(""),
      offset,
      MAX_ANSWER - sizeOf(fields) - PAGING_ROOM,
    );
    return { ...fields, patch: page, next_offset: next };
  },
});

export const mergeTask = defineTool({
  name: "merge_task",
  description:
    "Bring a worktree task's changes, and the unmerged work it started from, into the user's files, uncommitted. All or nothing: a conflict changes no file.",
  annotations: CHANGES_ONCE,
  schema: z.strictObject({
    task_id: z.string(),
    exclude: globs.optional().describe("Globs to leave out"),
    on_conflict: z
      .enum(["refuse", "resolve"])
      .optional()
      .describe("resolve: starts a follow-up to resolve it; wait for that, then merge again"),
    force: z.boolean().optional().describe("Even if it did not complete, or the branch has changed"),
  }),
  run: async ({ task_id, ...request }, { operations }) => {
    const result = await operations.merge(task_id, request);
    if (result.merged)
      return { ...result, excluded: result.excluded.length > 0 ? result.excluded : undefined };
    const { conflicts, resolver, isResolvable } = result;
    const next = resolver
      ? "Wait for this task, then merge again."
      : isResolvable
        ? 'Pass on_conflict "resolve" to hand it to the subagent, or exclude these files.'
        : "Files that git ignores are in the way. Move them, or exclude these paths.";
    return { merged: false, conflicts, task_id: resolver?.spec.id, note: `No file was changed. ${next}` };
  },
});
