import * as z from "zod";
import { MERGE_GUARDS, type Fact } from "../../system/fact.js";
import { globList } from "../../system/globs.js";
import { flag, optional, text, texts } from "../answers.js";
import { merge, type MergeResult } from "../changes/merge.js";
import { CHANGES_ONCE, defineTool } from "../tool.js";
import { inWords } from "../words.js";

const OBSTACLES = {
  conflict: "No file was changed.",
  unresolved:
    "No file was changed. The task has not resolved these conflicts: they still hold markers, or nobody chose a side.",
  ignored: "No file was changed. Files that git ignores are in the way. Move them, or leave these paths out.",
};

function noteOn(code: keyof typeof OBSTACLES, { files, resolver }: MergeResult): Fact {
  if (resolver)
    return {
      code,
      cause: "No file was changed. A follow-up resolves the conflicts; merge again once it has ended.",
      next: [{ do: "wait", task: resolver }],
    };
  const resolve = code === "ignored" ? [] : [{ do: "merge", fixes: true } as const];
  return { code, cause: OBSTACLES[code], paths: files, next: [...resolve, { do: "merge", exclude: files }] };
}

interface Merged {
  task: string;
  merged: boolean;
  already_merged?: true;
  dry_run?: true;
  files?: string[];
  excluded?: string[];
  conflicts?: string[];
  task_id?: string;
  warnings: Fact[];
  note?: Fact;
}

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
  async run({ task_id: task, ...request }, call): Promise<Merged> {
    const result = await merge(call, task, request);
    const { outcome, files, excluded, warnings, note, resolver } = result;
    const common = { task, dry_run: request.dry_run || undefined, warnings };
    if (outcome === "conflict" || outcome === "unresolved" || outcome === "ignored")
      return { merged: false, conflicts: files, task_id: resolver, note: noteOn(outcome, result), ...common };
    return {
      merged: outcome !== "missing" && !request.dry_run,
      already_merged: outcome === "already_merged" || outcome === "missing" || undefined,
      files,
      excluded: excluded.length > 0 ? excluded : undefined,
      note,
      ...common,
    };
  },
  present: (data) => ({ ...inWords(data), task: undefined }),
});
