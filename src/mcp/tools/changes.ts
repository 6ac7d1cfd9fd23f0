import * as z from "zod";
import { globList } from "../../task/globs.js";
import { GUARDS } from "../../task/status.js";
import { MAX_ANSWER, pageOf, PAGING_ROOM, sizeOf, withinLimit } from "../answer-size.js";
import { CHANGES_ONCE, defineTool, offset, READS } from "../tool.js";

const listed = <T>(items: T[] | undefined): T[] | undefined => (items?.length ? items : undefined);

export const getTaskDiff = defineTool({
  name: "get_task_diff",
  description: "A task's changes as a patch, during its run or after.",
  annotations: READS,
  schema: z.strictObject({
    task_id: z.string(),
    scope: z
      .enum(["own", "merge"])
      .optional()
      .describe("Default own. merge: exactly what merge_task would write now"),
    paths: globList.optional().describe("Only these paths or globs"),
    offset,
  }),
  run: async ({ task_id, scope, paths, offset = 0 }, { operations }) => {
    const diff = await operations.diff(task_id, { scope, paths, withOutlook: offset === 0 });
    const firstPage = offset === 0 && {
      files: diff.files.map((file) => ({ ...file, patch: undefined })),
      also_merges: diff.alsoMerges || undefined,
      conflicts: diff.conflicts,
      warnings: listed(diff.warnings),
    };
    const fields = withinLimit(operations, { ...firstPage, note: diff.note }, MAX_ANSWER - 4000);
    const { page, next } = pageOf(
      diff.files.map(({ patch }) => patch).join(""),
      offset,
      MAX_ANSWER - sizeOf(fields) - PAGING_ROOM,
    );
    return { ...fields, patch: page, next_offset: next };
  },
});

const NEXT_STEPS = {
  conflict: 'Pass on_conflict "resolve" to hand it to the subagent, or exclude these files.',
  unresolved:
    'The task has not resolved these conflicts: they still hold markers, or nobody chose a side. Pass on_conflict "resolve" to hand them back, or exclude these files.',
  ignored: "Files that git ignores are in the way. Move them, or exclude these paths.",
};

export const mergeTask = defineTool({
  name: "merge_task",
  description:
    "Bring a worktree task's changes, and the unmerged work it started from, into the user's files, uncommitted. All or nothing: a conflict changes no file.",
  annotations: CHANGES_ONCE,
  schema: z.strictObject({
    task_id: z.string(),
    exclude: globList.optional().describe("Globs to leave out"),
    on_conflict: z
      .enum(["refuse", "resolve"])
      .optional()
      .describe("resolve: starts a follow-up to resolve it; wait for that, then merge again"),
    dry_run: z.boolean().optional().describe("Only say what it would do"),
    accept: z.array(z.enum(GUARDS)).optional().describe("Guards to waive"),
    force: z.boolean().optional().describe("Accepts unfinished and other_branch"),
  }),
  run: async ({ task_id, ...request }, { operations }) => {
    const { outcome, files, excluded, warnings, note, resolver } = await operations.merge(task_id, request);
    const common = { dry_run: request.dry_run || undefined, warnings: listed(warnings) };
    if (outcome === "conflict" || outcome === "unresolved" || outcome === "ignored") {
      const next = resolver ? "Wait for this task, then merge again." : NEXT_STEPS[outcome];
      return {
        merged: false,
        conflicts: files,
        task_id: resolver?.spec.id,
        note: `No file was changed. ${next}`,
        ...common,
      };
    }
    const wasMerged = outcome === "already_merged" || outcome === "missing";
    const merged = outcome !== "missing" && !request.dry_run;
    return {
      merged,
      already_merged: wasMerged || undefined,
      files,
      excluded: listed(excluded),
      note,
      ...common,
    };
  },
});

export const undoMerge = defineTool({
  name: "undo_merge",
  description:
    "Take a task's merge, or what it did in place, back out of the user's files, keeping their later edits. Merged work is unmerged again.",
  annotations: { ...CHANGES_ONCE, idempotentHint: false },
  schema: z.strictObject({ task_id: z.string() }),
  run: async ({ task_id }, { operations }) => {
    const { isUndone, files, warnings } = await operations.undoMerge(task_id);
    if (isUndone) return { undone: true, files, warnings: listed(warnings) };
    return {
      undone: false,
      conflicts: files,
      note: "No file was changed. These have been edited since in the same lines, or something is in its way.",
    };
  },
});
