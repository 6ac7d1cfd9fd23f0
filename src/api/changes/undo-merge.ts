import { applyWork } from "../../land/merge/apply-work.js";
import { refuseUndoElsewhere } from "../../land/merge/branch-guard.js";
import { deletedFormsOf } from "../../land/merge/merge-record.js";
import { explain, Refusal } from "../../system/failure.js";
import { shownPath } from "../../system/git/raw-path.js";
import { commitTree, treeOf, updateRefs, type Repository } from "../../system/git/repository.js";
import type { Step } from "../../system/git/trees.js";
import type { Merge } from "../../task/events.js";
import { labelOf } from "../../task/row.js";
import { workRef } from "../../work/refs.js";
import { scratchOf } from "../../work/workspace.js";
import { afterStop } from "../attach.js";
import { refuseBusy } from "../caller.js";
import { taskIdOf } from "../identify.js";
import type { Needs } from "../ports.js";
import { refuseToWrite, type Merging } from "./merge.js";
import { undoInPlace, type UndoResult } from "./undo-in-place.js";

/** Takes the conversation's last merge out of the user's files, and makes its work unmerged again. */
export async function undoWork(needs: Merging, taskId: string): Promise<UndoResult> {
  const { store, worktrees, merges, caller } = needs;
  refuseToWrite(needs);
  const { id, conversation } = store.row(taskIdOf(needs, taskId));
  await afterStop(store, conversation);
  const { spec, worktree } = store.state(id);
  if (spec.options.isolation !== "worktree") return undoInPlace(needs, id);

  const { repo, restored, result } = await worktrees.conversationLock.run(conversation, async () => {
    refuseBusy(needs, store.rows.conversationOf(store.row(id)));
    const root = (worktree ?? worktrees.ownerOf(conversation)?.worktree)?.root ?? spec.directory;
    return worktrees.treeLock.run(root, async () => {
      const merge = lastMergeOf(needs, id);
      const repo = await worktrees.open(root, { clientEnv: caller.env });
      const restored = stepsToRestore(needs, merge);
      const plan = await applyWork(merges, {
        repo,
        scratch: scratchOf(store, id),
        work: { steps: [{ from: merge.to, to: merge.from }] },
        forms: await deletedFormsOf(repo, merge),
        async prepare({ changes }) {
          if (changes.length === 0) await refuseUndoElsewhere(repo, merge.branch);
          return { steps: [], undoes: { commit: merge.commit, steps: restored } };
        },
      });
      const asked = store.row(merge.task);
      const wider =
        asked.conversation === conversation || plan.obstacle
          ? []
          : [
              {
                code: "wider_undo",
                cause: `It was merged as part of ${labelOf(asked)}, so all of that merge is undone.`,
              },
            ];
      const files = plan.obstacle ? plan.conflicts : plan.changes.map(({ path }) => shownPath(path));
      return {
        repo,
        restored,
        result: { isUndone: !plan.obstacle, files, warnings: [...wider, ...plan.warnings] },
      };
    });
  });
  if (!result.isUndone) return result;
  for (const other of new Set(restored.flatMap(([task]) => store.rows.get(task)?.conversation ?? [])))
    await worktrees.conversationLock
      .run(other, () => restoreBranch(needs, repo, other))
      .catch((error: unknown) =>
        result.warnings.push({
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
  const tip = await commitTree(
    git,
    await treeOf(git, worktree.tip ?? last),
    parents,
    "Work whose merge was undone",
  );
  await updateRefs(git, { [workRef(worktree)]: tip });
  store.commit(owner.id, { type: "worktree", worktree: { ...worktree, tip, isOutdated: true } });
}
