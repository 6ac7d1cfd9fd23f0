import { applyWork } from "../../land/merge/apply-work.js";
import { refuseUndoElsewhere } from "../../land/merge/branch-guard.js";
import type { Fact } from "../../system/fact.js";
import { Refusal } from "../../system/failure.js";
import { shownPath } from "../../system/git/raw-path.js";
import { labelOf } from "../../task/row.js";
import { canWrite, type TaskState } from "../../task/state.js";
import { openForUndo, undoPointOf } from "../../work/undo-point.js";
import { removeScratch, scratchOf } from "../../work/workspace.js";
import { refuseBusy } from "../caller.js";
import type { Merging } from "./merge.js";

export interface UndoResult {
  isUndone: boolean;
  /** Those that were changed, or those in conflict. */
  files: string[];
  warnings: Fact[];
}

/** Takes back the newest task of the conversation that changed the user's files and is not undone yet. */
export function undoInPlace(needs: Merging, taskId: string): Promise<UndoResult> {
  const { store, worktrees, merges, caller } = needs;
  return worktrees.conversationLock.run(store.row(taskId).conversation, async () => {
    const conversation = store.rows.conversationOf(store.row(taskId));
    refuseBusy(needs, conversation);
    const tasks = conversation.tasks.map(({ id }) => store.state(id));
    const undoable = tasks.filter(({ spec, isUndone }) => !isUndone && undoPointOf(store, spec.id));
    const task = undoable.at(-1);
    const point = task && undoPointOf(store, task.spec.id);
    if (!task?.baseline || !point)
      throw new Refusal("invalid_state", `Task ${labelOf(conversation.newest)} ${whyNot(tasks)}.`);

    const { id } = task.spec;
    const { root } = task.baseline;
    const plan = await worktrees.treeLock
      .run(root, async () => {
        const repo = await openForUndo(store, id, await worktrees.git(root, { clientEnv: caller.env }));
        return applyWork(merges, {
          repo,
          scratch: scratchOf(store, id),
          work: { steps: [{ from: point.to, to: point.from }] },
          forms: new Map(point.forms),
          async prepare({ changes }) {
            if (changes.length === 0) await refuseUndoElsewhere(repo, point.branch);
            return { steps: [], undoesInPlace: id };
          },
        });
      })
      .finally(() => removeScratch(store, task));
    if (plan.obstacle) return { isUndone: false, files: plan.conflicts, warnings: [] };
    const earlier = undoable.at(-2)?.spec.id;
    return {
      isUndone: true,
      files: plan.changes.map(({ path }) => shownPath(path)),
      warnings: [
        {
          code: "wider_undo",
          cause: `Any edits that others made while ${id} ran are taken back too; its diff still has them. Commits and what is staged are as it left them.`,
        },
        ...(earlier
          ? [
              {
                code: "earlier_work",
                cause: `The changes of ${earlier}, earlier in this conversation, remain. Undo again to take those back.`,
              },
            ]
          : []),
        ...plan.warnings,
      ],
    };
  });
}

function whyNot(tasks: TaskState[]): string {
  const mayHaveChanged = (task: TaskState): boolean =>
    task.baseline ? Boolean(task.filesChanged?.length || task.diffFault) : task.agentRan && canWrite(task);
  if (tasks.some((task) => !task.isUndone && mayHaveChanged(task)))
    return "has no snapshot to go back to. There is none outside git, of files that git ignores, where git could not read the tree, or from an earlier release";
  return tasks.some(({ isUndone }) => isUndone)
    ? "is undone already. Its diff still has the changes"
    : "changed no file, so there is nothing to undo";
}
