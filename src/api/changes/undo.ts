import { applyWork, type Application } from "../../land/merge/apply-work.js";
import { refuseUndoElsewhere } from "../../land/merge/branch-guard.js";
import type { Bookkeeping } from "../../land/merge/merge-intent.js";
import { deletedFormsOf } from "../../land/merge/merge-record.js";
import type { Fact } from "../../system/fact.js";
import { explain, Refusal } from "../../system/failure.js";
import { shownPath } from "../../system/git/raw-path.js";
import { commitTree, treeOf, updateRefs, type Repository } from "../../system/git/repository.js";
import type { Span, Step } from "../../system/git/trees.js";
import type { Merge } from "../../task/events.js";
import { labelOf } from "../../task/row.js";
import { canWrite, type TaskState } from "../../task/state.js";
import { workRef } from "../../work/refs.js";
import { openForUndo, undoPointOf } from "../../work/undo-point.js";
import { scratchOf, removeScratch } from "../../work/workspace.js";
import { refuseBusy } from "../caller.js";
import { afterStop } from "../halt.js";
import { taskNamed } from "../identify.js";
import type { Needs } from "../ports.js";
import { refuseToWrite, type Merging } from "./merge.js";

export interface UndoResult {
  undone: boolean;
  files?: string[];
  conflicts?: string[];
  warnings?: Fact[];
  note?: Fact;
}

const IN_THE_WAY: Fact = {
  code: "conflict",
  cause: "No file was changed. These have been edited since in the same lines, or something is in its way.",
};

/** Writes the reverse of a change that was made on `branch` into the user's files. */
async function takeBack(
  { merges }: Merging,
  { from, to, branch }: Span & { branch?: string },
  where: Pick<Application, "repo" | "scratch" | "forms">,
  bookkeeping: Omit<Bookkeeping, "steps">,
): Promise<UndoResult> {
  const { obstacle, conflicts, changes, warnings } = await applyWork(merges, {
    ...where,
    work: { steps: [{ from: to, to: from }] },
    async prepare(plan) {
      if (plan.changes.length === 0) await refuseUndoElsewhere(where.repo, branch);
      return { steps: [], ...bookkeeping };
    },
  });
  if (obstacle) return { undone: false, conflicts, note: IN_THE_WAY };
  return { undone: true, files: changes.map(({ path }) => shownPath(path)), warnings };
}

/** Takes the conversation's last merge out of the user's files, and makes its work unmerged again. */
export async function undoWork(needs: Merging, taskId: string): Promise<UndoResult> {
  const { store, worktrees, caller } = needs;
  refuseToWrite(needs);
  const { id, conversation } = taskNamed(needs, taskId);
  await afterStop(store, conversation);
  const { spec, worktree } = store.state(id);
  if (spec.options.isolation !== "worktree") return undoInPlace(needs, id);

  const { repo, merge, restored, result } = await worktrees.conversationLock.run(conversation, async () => {
    refuseBusy(needs, store.rows.conversationOf(store.row(id)));
    const root = (worktree ?? worktrees.ownerOf(conversation)?.worktree)?.root ?? spec.directory;
    return worktrees.treeLock.run(root, async () => {
      const merge = lastMergeOf(needs, id);
      const repo = await worktrees.open(root, { clientEnv: caller.env });
      const restored = stepsToRestore(needs, merge);
      const where = { repo, scratch: scratchOf(store, id), forms: await deletedFormsOf(repo, merge) };
      const result = await takeBack(needs, merge, where, {
        undoes: { commit: merge.commit, steps: restored },
      });
      return { repo, merge, restored, result };
    });
  });
  if (!result.undone) return result;
  const asked = store.rows.get(merge.task);
  if (asked && asked.conversation !== conversation)
    result.warnings?.unshift({
      code: "wider_undo",
      cause: `It was merged as part of ${labelOf(asked)}, so all of that merge is undone.`,
    });
  for (const other of new Set(restored.flatMap(([task]) => store.rows.get(task)?.conversation ?? [])))
    await worktrees.conversationLock
      .run(other, () => restoreBranch(needs, repo, other))
      .catch((error: unknown) =>
        result.warnings?.push({
          code: "storage",
          cause: `The ref of ${other} could not be made again: ${explain(error)}`,
        }),
      );
  return result;
}

/** A merge is of a conversation, whichever of its tasks was named, and so is its undo. */
function lastMergeOf({ store }: Needs<"store">, id: string): Merge {
  const { tasks: rows, hasUnmergedWork } = store.rows.conversationOf(store.row(id));
  const holder = rows.findLast(({ merges }) => merges)?.id;
  const merge = holder === undefined ? undefined : store.state(holder).merges.at(-1);
  if (merge && store.rows.get(merge.task)) return merge;
  const branch = rows
    .map((row) => store.state(row.id))
    .map(({ landedOn, landed, spec: { landing } }) =>
      landed?.length && !landing?.isDryRun ? landing : landedOn,
    )
    .findLast((place) => place?.branch)?.branch;
  if (!merge && branch)
    throw new Refusal(
      "invalid_state",
      `${hasUnmergedWork ? `The newest work of ${id} is not merged. Its earlier work` : `The work of ${id}`} is on the branch ${branch}, and not in your files. Use git to take it off that branch.`,
    );
  const why = merge
    ? `was merged as part of ${merge.task}, whose record was removed`
    : rows.some((row) => row.kind !== "landing" && store.state(row.id).mergedSteps.length > 0)
      ? "was merged by an earlier release, which kept nothing to undo it with. Its diff still shows the changes"
      : "is not merged, so there is nothing to undo";
  throw new Refusal("invalid_state", `Task ${id} ${why}.`);
}

/** What the merge took from each task. A follow-up since then holds the conversation's work now, and gets it too. */
function stepsToRestore(
  { store, worktrees }: Needs<"store" | "worktrees">,
  { commit, task }: Merge,
): [string, Step[]][] {
  const restored = new Map<string, Step[]>([[task, []]]);
  for (const { id, conversation } of store.rows.all().filter(({ merges }) => merges?.includes(commit))) {
    const steps = store.state(id).merges.find((merge) => merge.commit === commit)?.steps ?? [];
    restored.set(id, steps).set(worktrees.usersOf(conversation).at(-1)?.id ?? id, steps);
  }
  return [...restored];
}

/** The merge deleted the branch, or a follow-up has started it anew. */
async function restoreBranch(
  { store, worktrees }: Merging,
  { git }: Repository,
  conversation: string,
): Promise<void> {
  const owner = worktrees.ownerOf(conversation);
  const last = owner?.worktree.steps.at(-1)?.id;
  if (!owner || !last || worktrees.isInUse(conversation)) return;
  const { worktree } = owner;
  const parents = [worktree.tip, ...worktree.steps.map(({ id }) => id)];
  const tree = await treeOf(git, worktree.tip ?? last);
  const tip = await commitTree(git, tree, parents, "Work whose merge was undone");
  await updateRefs(git, { [workRef(worktree)]: tip });
  store.commit(owner.id, { type: "worktree", worktree: { ...worktree, tip, isOutdated: true } });
}

/** Takes back the newest task of the conversation that changed the user's files and is not undone yet. */
function undoInPlace(needs: Merging, taskId: string): Promise<UndoResult> {
  const { store, worktrees, caller } = needs;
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
    const result = await worktrees.treeLock
      .run(root, async () => {
        const repo = await openForUndo(store, id, await worktrees.git(root, { clientEnv: caller.env }));
        const where = { repo, scratch: scratchOf(store, id), forms: new Map(point.forms) };
        return takeBack(needs, point, where, { undoesInPlace: id });
      })
      .finally(() => removeScratch(store, task));
    const earlier = undoable.at(-2)?.spec.id;
    if (earlier)
      result.warnings?.unshift({
        code: "earlier_work",
        cause: `The changes of ${earlier}, earlier in this conversation, remain. Undo again to take those back.`,
      });
    result.warnings?.unshift({
      code: "wider_undo",
      cause: `Any edits that others made while ${id} ran are taken back too; its diff still has them. Commits and what is staged are as it left them.`,
    });
    return result;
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
