import { readdirSync } from "node:fs";
import { rename } from "node:fs/promises";
import { dirname } from "node:path";
import { makePrivateFolder } from "../system/disk.js";
import { aboutFiles, CONTINUE, type Action } from "../system/fact.js";
import { explain } from "../system/failure.js";
import { linesOf, pathsOf } from "../system/git/diff.js";
import { statOf } from "../system/git/raw-path.js";
import type { Step } from "../system/git/trees.js";
import { fail, log, warning, type TaskEvent, type Worktree } from "../task/events.js";
import type { Job } from "../task/ports.js";
import type { Procedure, Yielded } from "../task/procedure.js";
import type { Amendment } from "../task/records.js";
import { checkOf, suspectsIn, type TaskState } from "../task/state.js";
import { ownSteps } from "../task/steps.js";
import { withoutByProducts } from "./by-products.js";
import { isIntact } from "./checkout.js";
import { editedFiles, keepIgnoredWork } from "./ignored-work.js";
import { isVisible, readWork } from "./read-work.js";
import { saveWork } from "./save-work.js";
import { restoreSwapped } from "./swapped-files.js";
import { changesOf } from "./whole-work.js";
import { scratchOf, storeDiff } from "./workspace.js";
import { type Worktrees } from "./worktrees.js";

export const lostMessage = ({ path }: Worktree): string =>
  `Its worktree, ${path}, was deleted while it worked, and what it had changed there is lost. A follow-up makes it again, with the work of the conversation's earlier tasks.`;

/** Saves what a task changed in its worktree, and removes the worktree if that was nothing. */
export async function* settleWorktree(
  worktrees: Worktrees,
  job: Job,
): AsyncGenerator<Yielded | Amendment, void> {
  const { task } = job;
  const { spec, worktree } = task.state;
  if (!worktree) return yield* worktrees.removeIfUnusedLocked(spec.conversation, job, task.id);
  try {
    if (isVisible(worktree))
      yield* isIntact(worktree.path) ? save(worktrees, job) : onLost(worktrees, job, worktree);
  } catch (error) {
    const message = `Its work could not be recorded: ${explain(error)} The files are kept in ${worktree.path}; a merge tries again.`;
    const next: Action[] = [{ do: "merge", accept: "unfinished" }];
    yield { type: "worktree", worktree: { ...(task.state.worktree ?? worktree), stranded: true } };
    if (!task.state.filesChanged) yield { type: "changed", files: task.state.touched, fault: message };
    yield* [
      log(message),
      task.state.ending
        ? warning({ code: "storage", cause: message, next })
        : fail("storage", message, { next }),
    ];
    return;
  }
  if (worktrees.isInUse(spec.conversation, task.id)) return;
  yield* worktrees.removeSaved(
    spec.conversation,
    { id: task.id, worktree: task.state.worktree ?? worktree },
    job,
  );
}

/** Takes what the last check wrote out of the task's work, unless that has been done. */
export async function settleCheck(worktrees: Worktrees, job: Job): Promise<TaskEvent[]> {
  const { id, state } = job.task;
  if (!isVisible(state.worktree) || !state.worktree.beforeCheck || !isIntact(state.worktree.path)) return [];
  const checkout = await worktrees.checkoutOf(state.worktree, job);
  const edited = editedFiles(state, checkout.root);
  const scratch = scratchOf(worktrees.records, id);
  const { worktree, rewritten, dropped } = await withoutByProducts(checkout, scratch, state.worktree, edited);
  const facts = [
    ...aboutFiles(
      "by_product",
      dropped,
      (names) => `It changed ${names}, which verify created and wrote again. That is left out of its work.`,
    ),
    ...aboutFiles(
      "by_product",
      rewritten,
      (names) => `verify changed ${names}, which the task had not. That is left out of its work.`,
    ),
  ];
  return [{ type: "worktree", worktree }, ...facts.map(warning)];
}

async function* save(worktrees: Worktrees, job: Job): Procedure {
  const { records } = worktrees;
  const { task } = job;
  yield* await settleCheck(worktrees, job);
  const { worktree, filesChanged } = task.state;
  if (!isVisible(worktree)) return;
  const checkout = await worktrees.checkoutOf(worktree, job);
  const scratch = scratchOf(records, task.id);
  await restoreSwapped(checkout, scratch, worktree);
  const reading = await readWork(checkout, scratch, worktree);
  // After a crash in this stage, the changed files may be recorded already.
  if (!filesChanged) {
    const own = ownSteps(worktree, task.state.spec.conversation);
    const { changed, shown, size } = await changesOf(checkout.git, scratch, own, reading);
    storeDiff(records, task.id, shown);
    yield* (await keepIgnoredWork(records, task.state, checkout, reading.to)).map(warning);
    yield { type: "changed", files: pathsOf(changed), lines: linesOf(changed), size };
  }
  const saved = await saveWork(checkout, worktree, reading, task.state.spec);
  yield* saved.warnings.map(warning);
  const judged = withProof(saved.worktree, task.state);
  if (judged !== worktree) yield { type: "worktree", worktree: judged };
  if (
    task.state.verification?.proof !== "suspect" &&
    suspectsIn(task.state).includes(task.state.spec.conversation)
  )
    yield warning({
      code: "suspect",
      cause: "Its work is still suspect: only a proof by the check that found that can clear it.",
      next: [{ do: "diff" }, { do: "merge", accept: "suspect" }],
    });
  await saved.finish();
}

/** Marks the conversation's own steps as suspect, or clears that. Tasks that build on the steps inherit the mark. */
function withProof(worktree: Worktree, state: TaskState): Worktree {
  const { spec, verification, filesChanged } = state;
  if (!verification?.proof) return worktree;
  const judges = [...(checkOf(state) ?? []), `tests: ${String(spec.options.test_files ?? "")}`];
  const suspect = verification.proof === "suspect" || undefined;
  // Another check may simply not see the fault.
  const mayClear = worktree.suspectBy?.every((one) => judges.includes(one)) ?? filesChanged?.length;
  if (!suspect && !mayClear) return worktree;
  const marked = (steps: Step[]): Step[] =>
    steps.map((step) => (step.conversation === spec.conversation ? { ...step, suspect } : step));
  return {
    ...worktree,
    suspectBy: suspect && (worktree.suspectBy ?? judges),
    steps: marked(worktree.steps),
    replaced: worktree.replaced && marked(worktree.replaced),
  };
}

/** If the subagent wrote files after its worktree was deleted, they are moved beside its record. */
async function* onLost({ records }: Worktrees, { task }: Job, worktree: Worktree): Procedure {
  const message = lostMessage(worktree);
  if (task.state.ending?.error?.code !== "worktree_lost")
    yield task.state.ending
      ? warning({ code: "worktree_lost", cause: message })
      : fail("worktree_lost", message, CONTINUE);
  yield { type: "worktree", worktree: { ...worktree, visible: undefined } };
  yield { type: "changed", files: [], fault: message };
  if (!statOf(worktree.path)?.isDirectory() || readdirSync(worktree.path).length === 0) return;
  const rescued = records.fileOf(task.id, "rescued");
  makePrivateFolder(dirname(rescued));
  await rename(worktree.path, rescued);
  yield warning({ code: "work_left", cause: `The files that it wrote afterwards are in ${rescued}.` });
}
