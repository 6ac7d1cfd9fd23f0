import { existsSync } from "node:fs";
import { EMPTY } from "rxjs";
import { diffTrees, pathsOf } from "../git/diff.js";
import { openRepository, requireRepository, treeOf } from "../git/repository.js";
import { withLoginPath } from "../process/login-path.js";
import { fail, log, type TaskEvent } from "../task/events.js";
import { messageOf, Refusal } from "../task/failure.js";
import { openCheckout, snapshotCheckout } from "./checkout.js";
import { fingerprint } from "./fingerprint.js";
import { prepareWorktree } from "./prepare-worktree.js";
import { storeDiff } from "./stored-diff.js";
import { type Job, removeScratch, scratchOf, type Workspace } from "./workspace.js";
import { withConflictMarkers } from "./worktree-save.js";
import type { Worktrees } from "./worktrees.js";

/** A git worktree, shared by a conversation's tasks. */
export const isolated = (worktrees: Worktrees): Workspace => ({
  isSlowToPrepare: true,
  admit: async (directory, env) => requireRepository(directory, await withLoginPath(env)),
  noteBaseline: () => EMPTY,
  fingerprint,
  diffNote: () => undefined,
  unresolvedConflicts: async ({ task: { state } }) =>
    state.worktree ? withConflictMarkers(state.worktree) : [],

  async *prepare(job) {
    const { spec, baseline, worktree } = job.task.state;
    const isBackFromWaiting = baseline && worktree?.visible && existsSync(worktree.path);
    if (isBackFromWaiting) return;
    yield log("preparing its worktree");
    yield* worktrees.conversationLock.during(spec.conversation, prepareWorktree(worktrees, job));
  },

  async *settle(job) {
    yield* worktrees.conversationLock.during(
      job.task.state.spec.conversation,
      settleWorktree(worktrees, job),
    );
    await removeScratch(worktrees.records, job.task.state);
  },

  async liveDiff({ spec, baseline, worktree }, env) {
    if (!baseline?.tree || !worktree) return [];
    const repo = await openRepository(worktrees.git(worktree.root, env));
    const checkout = openCheckout(repo, worktree.path);
    if (!checkout)
      throw new Refusal(
        "invalid_state",
        `The worktree ${worktree.path} is gone. Ask again when the task has ended.`,
      );
    const { tree } = await snapshotCheckout(checkout, scratchOf(worktrees.records, spec.id));
    return diffTrees(repo.git, baseline.tree, tree);
  },
});

async function* settleWorktree(
  worktrees: Worktrees,
  { task, env: resolving }: Job,
): AsyncGenerator<TaskEvent> {
  const { id } = task;
  const { baseline, spec, worktree } = task.state;
  const env = await resolving;
  if (!worktree) return await worktrees.removeUnusedLocked(spec.conversation, env, id);
  try {
    const saved = await worktrees.save({ id, worktree }, env);
    if (saved !== worktree) yield { type: "worktree", worktree: saved };
    if (saved.visible && baseline?.tree) {
      const git = worktrees.git(worktree.root, env);
      const files = await diffTrees(git, baseline.tree, await treeOf(git, saved.visible));
      storeDiff(worktrees.records, id, files);
      yield { type: "changed", files: pathsOf(files) };
    }
  } catch (error) {
    const message = `Its work could not be recorded (${messageOf(error)}). The files are kept in ${worktree.path}; merge_task with force tries again.`;
    yield { type: "worktree", worktree: { ...(task.state.worktree ?? worktree), stranded: true } };
    yield* [log(message), fail("storage", message)];
    return;
  }
  if (worktrees.isInUse(spec.conversation, id)) return;
  for await (const next of worktrees.removal(spec.conversation, task.state.worktree ?? worktree, env))
    yield { type: "worktree", worktree: next };
}
