import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { CONTINUE } from "../system/fact.js";
import { Refusal } from "../system/failure.js";
import { shownPath } from "../system/git/raw-path.js";
import { applySteps, markedFiles } from "../system/git/trees.js";
import type { Environment } from "../system/process/environment.js";
import { withLoginPath } from "../system/process/login-shell.js";
import { deferAsync } from "../system/streams.js";
import { log, type TaskEvent, type Worktree } from "../task/events.js";
import type { Job } from "../task/ports.js";
import type { Yielded } from "../task/procedure.js";
import type { Amendment } from "../task/records.js";
import type { TaskState } from "../task/state.js";
import { ownSteps } from "../task/steps.js";
import { clearBuild } from "./built.js";
import { globalConfigOf, isIntact } from "./checkout.js";
import { compare } from "./comparison.js";
import { linksBack } from "./links-back.js";
import { editedInstall } from "./pool/made.js";
import { inputsIn, recipeOf } from "./pool/recipe.js";
import { prepareWorktree } from "./prepare-worktree.js";
import { isVisible, readFiles, readWork, stillUndecided, type Visible } from "./read-work.js";
import { lostMessage, settleCheck, settleWorktree } from "./settle-worktree.js";
import { changesOf } from "./whole-work.js";
import { removeScratch, scratchOf, type CheckedWorktree, type DiffableWorkspace } from "./workspace.js";
import type { Worktrees } from "./worktrees.js";

/** A workspace whose stages can also amend the conversation's earlier task, as when they save edits made by hand. */
export interface Isolated extends Pick<DiffableWorkspace, "liveDiff">, CheckedWorktree {
  prepare(job: Job): AsyncGenerator<Yielded | Amendment, void>;
  settle(job: Job): AsyncGenerator<Yielded | Amendment, void>;
}

/** A worktree, shared by a conversation's tasks. */
export function isolated(worktrees: Worktrees): Isolated {
  const { records } = worktrees;
  /** The task's worktree, if it has got one. Throws if that is gone. */
  const intactWorktree = ({ worktree }: TaskState): Visible | undefined => {
    if (!isVisible(worktree)) return undefined;
    if (!isIntact(worktree.path)) throw new Refusal("worktree_lost", lostMessage(worktree), CONTINUE);
    return worktree;
  };

  return {
    requireIntact: (state) => void intactWorktree(state),
    afterCheck: (job) => deferAsync(() => settleCheck(worktrees, job)),

    async *prepare(job) {
      const { spec, baseline, worktree } = job.task.state;
      const isBackFromWaiting =
        baseline && worktree?.visible && existsSync(globalConfigOf(worktree.path)) && isIntact(worktree.path);
      if (isBackFromWaiting) return;
      yield log("preparing its worktree");
      yield* worktrees.conversationLock.during(
        spec.conversation,
        prepareWorktree(worktrees, job),
        job.signal,
      );
    },

    beforeCheck: (job) =>
      deferAsync(async (): Promise<TaskEvent[]> => {
        const worktree = intactWorktree(job.task.state);
        if (!worktree) return [];
        const checkout = await worktrees.checkoutOf(worktree, job);
        const { files } = await readFiles(checkout, scratchOf(records, job.task.id), worktree);
        return [{ type: "worktree", worktree: { ...worktree, beforeCheck: files } }];
      }),

    async setupKey(job) {
      const worktree = intactWorktree(job.task.state);
      const recipe = worktree && recipeOf(job.task.state.spec, worktree.prefix, job.task.state);
      if (!recipe) return undefined;
      const checkout = await worktrees.checkoutOf(worktree, job);
      const { files } = await readFiles(checkout, scratchOf(records, job.task.id), worktree);
      return (await inputsIn(checkout.git, recipe, files)).key;
    },

    async clearBuild(job) {
      const [worktree, { setup }] = [intactWorktree(job.task.state), job.task.state.spec.options];
      return Boolean(
        worktree && setup && (await clearBuild(await worktrees.checkoutOf(worktree, job), setup)),
      );
    },

    async editedInstall({ task: { state } }) {
      const { worktree } = state;
      return worktree && worktrees.pool.holds(worktree.path) && !worktree.isSetUpAgain
        ? editedInstall(worktree.path)
        : [];
    },

    linksBack: async ({ task: { state }, clientEnv }, script) =>
      state.worktree ? linksBack(state.worktree, script, await withLoginPath(clientEnv)) : [],

    async compare(job) {
      const { id, state } = job.task;
      const worktree = intactWorktree(state);
      if (!worktree) return undefined;
      const checkout = await worktrees.checkoutOf(worktree, job);
      return compare(checkout, scratchOf(records, id), worktree, state.spec.conversation);
    },

    async *settle(job) {
      const { spec, worktree } = job.task.state;
      // A task that has work to save waits for the lock even when it is stopped.
      yield* worktrees.conversationLock.during(
        spec.conversation,
        settleWorktree(worktrees, job),
        worktree ? undefined : job.signal,
      );
      await removeScratch(records, job.task.state);
    },

    async unresolvedConflicts(job) {
      const worktree = intactWorktree(job.task.state);
      if (!worktree) return [];
      const checkout = await worktrees.checkoutOf(worktree, job);
      const scratch = scratchOf(records, job.task.id);
      const reading = await readWork(checkout, scratch, worktree);
      // Look at what a merge would write. Checking out another commit removes markers from the files, but not from that.
      const start = worktree.steps[0]?.from ?? reading.work;
      const steps = [...worktree.steps, reading];
      const { tree, conflicts } = await applySteps(checkout.git, scratch, start, steps);
      const marked = await markedFiles(checkout.git, start, tree);
      const undecided = stillUndecided(worktree, reading.leftBehind);
      return [...new Set([...marked, ...conflicts, ...undecided])].map(shownPath);
    },

    async liveDiff(state, clientEnv) {
      const worktree = state.baseline && intactWorktree(state);
      if (!worktree) return [];
      const checkout = await worktrees.checkoutOf(worktree, { clientEnv });
      const scratch = scratchOf(records, state.spec.id);
      const reading = await readWork(checkout, scratch, worktree);
      return (await changesOf(checkout.git, scratch, ownSteps(worktree, state.spec.conversation), reading))
        .shown;
    },
  };
}

/** Variables that a subagent needs in order to work in its worktree. */
export const worktreeEnvironment = ({ pool }: Worktrees, { path }: Worktree): Environment => ({
  GIT_CONFIG_GLOBAL: globalConfigOf(path),
  // If the subagent deletes its repository, git must not go on to find one that holds our home.
  GIT_CEILING_DIRECTORIES: dirname(path),
  // The CLI keeps its notes by folder, and the next task in a reused folder must not read them.
  ...(pool.holds(path) && { CLAUDE_CODE_DISABLE_AUTO_MEMORY: "1" }),
});
