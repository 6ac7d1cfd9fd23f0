import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { currentBranch, openRepository } from "../git/repository.js";
import { idsOf } from "../git/trees.js";
import { ceilingFor } from "../task/ceiling.js";
import { Refusal } from "../task/failure.js";
import type { TaskState } from "../task/state.js";
import { planMerge } from "../workspace/merge.js";
import { scratchOf } from "../workspace/workspace.js";
import type { WorktreeOwner } from "../workspace/worktrees.js";
import type { Admitting } from "./admit.js";
import { refuseSubagent } from "./caller.js";
import { followUp } from "./follow-up.js";
import type { Needs } from "./ports.js";
import { taskIdOf } from "./task-id.js";

export interface MergeRequest {
  exclude?: string[];
  on_conflict?: "refuse" | "resolve";
  force?: boolean;
}

export type MergeResult =
  | { merged: true; files: string[]; excluded: string[]; note?: string }
  | { merged: false; conflicts: string[]; isResolvable: boolean; resolver?: TaskState };

const RESOLVE =
  "Your work conflicts with changes made to the project since you began. Resolve the conflicts, and make sure that your work still does what was asked.";

type Merging = Admitting & Needs<"worktrees" | "merges">;

export async function merge(needs: Merging, taskId: string, request: MergeRequest): Promise<MergeResult> {
  const { store, worktrees, caller } = needs;
  refuseSubagent(caller);
  if (ceilingFor(needs.settings.strict(), caller.env) === "read_only")
    throw new Refusal(
      "not_permitted",
      'merge_task changes files, and max_permission is "read_only". Only the user can raise it.',
    );
  const { id, conversation } = store.row(taskIdOf(needs, taskId));
  const affected = new Set<string>();

  const result = await worktrees.conversationLock.run(conversation, async () => {
    const owner = await mergeable(needs, id, request.force ?? false);
    return worktrees.treeLock.run(owner.worktree.root, () => mergeLocked(needs, owner.id, request, affected));
  });
  if (result.merged)
    await Promise.all([...affected].map((other) => worktrees.removeUnused(other, caller.env)));
  else if (result.isResolvable && request.on_conflict === "resolve")
    result.resolver = await followUp(needs, id, RESOLVE, {}, { exclude: request.exclude ?? [] });
  return result;
}

async function mergeable(
  { store, scheduler, worktrees, caller }: Merging,
  id: string,
  force: boolean,
): Promise<WorktreeOwner> {
  const { spec } = store.state(id);
  const rows = store.rows.conversation(spec.conversation);
  const refuse = (message: string): never => {
    throw new Refusal("invalid_state", message);
  };
  if (spec.options.isolation !== "worktree")
    refuse(`Task ${id} did not run in a worktree: its changes are already in ${spec.directory}.`);
  const unfinished = rows.find(({ endedAt }) => endedAt === undefined);
  if (unfinished)
    refuse(
      `Task ${unfinished.id} of this conversation has not ended. Use wait_for_tasks or stop_task first.`,
    );
  if (scheduler.isAttached(spec.conversation))
    refuse("A person is attached to this conversation. Merge once they have left it.");

  const owner =
    (await worktrees.saveLatest(spec.conversation, caller.env)) ??
    refuse(`Task ${id} never started, so it has nothing to merge.`);
  const newest = rows.at(-1);
  const wasMerged = owner.worktree.steps.length === 0 && store.state(owner.id).mergedSteps.length > 0;
  if (newest && newest.status !== "completed" && !force && !wasMerged)
    refuse(
      `Task ${newest.id} is ${newest.status}, not completed. Finish it with send_instruction, or look at get_task_diff and pass force.`,
    );
  return owner;
}

async function mergeLocked(
  { store, worktrees, merges, caller }: Merging,
  id: string,
  { exclude = [], force }: MergeRequest,
  affected: Set<string>,
): Promise<MergeResult> {
  // Read again: a merge that had the lock first may have brought in some of these steps.
  const { worktree } = store.state(id);
  const note = worktree?.stranded
    ? `Work that a commit cannot hold, such as a nested repository's, stays in ${worktree.path}.`
    : undefined;
  if (!worktree?.steps.length) return { merged: true, files: [], excluded: [], note };

  const repo = await openRepository(worktrees.git(worktree.root, caller.env));
  const branch = await currentBranch(repo.git);
  if (branch !== worktree.userBranch && !force)
    throw new Refusal(
      "invalid_state",
      `The task began on ${worktree.userBranch}, but ${repo.root} is now on ${branch}. Switch back, or pass force to merge here.`,
    );

  const stage = join(repo.gitDir, `claude-orchestrator-merge-${randomUUID()}`);
  merges.begin(repo.root, stage);
  const plan = await planMerge(repo, scratchOf(store, id), stage, worktree.steps, exclude).catch(
    (error: unknown) => {
      merges.drop(stage);
      throw error;
    },
  );
  if (plan.kind !== "clean") {
    merges.drop(stage);
    return { merged: false, conflicts: plan.conflicts, isResolvable: plan.kind === "conflict" };
  }
  const leftOut = plan.excluded.length > 0;
  merges
    .carryOut({ swap: plan.swap, steps: idsOf(worktree.steps), keepBranchOf: leftOut ? id : undefined })
    .forEach((other) => affected.add(other));
  return {
    merged: true,
    files: plan.files,
    excluded: plan.excluded,
    note: note ?? (leftOut ? `The excluded changes stay on the branch ${worktree.branch}.` : undefined),
  };
}
