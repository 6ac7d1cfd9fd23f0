import * as z from "zod";
import { globList } from "../../system/globs.js";
import { MAX_ANSWER, pageOf, PAGING_ROOM, sizeOf, withinLimit } from "../answer-size.js";
import { count, optional, paging, text, texts } from "../answers.js";
import { diff } from "../changes/diff.js";
import { defineTool, offset, READS } from "../tool.js";
import { inWords } from "../words.js";

const ROOM_FOR_PATCH = 4000;

const changedFile = z.object({
  path: text.describe("from the repository's root"),
  change: text,
  ...optional({
    from: text.describe("for a rename"),
    added: count.describe("unless binary"),
    removed: count,
  }),
});

export const getTaskDiff = defineTool({
  name: "get_task_diff",
  description: "A task's changes as a patch, during its run or after.",
  annotations: READS,
  schema: z.strictObject({
    task_id: z.string(),
    scope: z.enum(["own", "merge"]).optional().describe("Default own. merge: what a merge would write now"),
    paths: globList.optional().describe("Only these globs"),
    offset,
  }),
  answer: z.object({
    patch: text,
    ...optional({
      files: z.array(changedFile).describe("first page only"),
      also_merges: count.describe("under `own`: how many other files a merge would bring"),
      conflicts: texts.describe("under `merge`: why it would write nothing"),
      warnings: texts,
      note: text,
    }),
    ...paging,
  }),
  run: async ({ task_id, scope, paths, offset = 0 }, call) => ({
    task: task_id,
    ...(await diff(call, task_id, { scope, paths, withOutlook: offset === 0 })),
  }),
  present(data, { offset = 0 }, { store }) {
    const { files, alsoMerges, conflicts, warnings, note } = inWords(data);
    const firstPage = offset === 0 && {
      files: files.map((file) => ({ ...file, patch: undefined })),
      also_merges: alsoMerges || undefined,
      conflicts,
      warnings,
    };
    const fields = withinLimit(store, { ...firstPage, note }, MAX_ANSWER - ROOM_FOR_PATCH);
    const whole = files.map(({ patch }) => patch).join("");
    const { page, next } = pageOf(whole, offset, MAX_ANSWER - sizeOf(fields) - PAGING_ROOM);
    return { ...fields, patch: page, next_offset: next };
  },
});
