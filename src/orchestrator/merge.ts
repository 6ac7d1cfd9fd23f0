import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { currentBranch, openRepository } from "../git/repository.js";
import { idsOf } from "../git/trees.js";
import type { Environment } from "../process/marker.js";
import { ceilingFor } from "../settings/ceiling.js";
import { Refusal } from "../task/failure.js";
import type { TaskState } from "../task/state.js";
import { planMerge } from "../workspace/merge.js";
import { type Caller, refuseSubagent } from "./caller.js";
import type { Core } from "./core.js";
import { followUp } from "./follow-up.js";
import { MergeIntent } from "./merge-intent.js";
import { type Holder, saveLatest, tidy } from "./worktrees.js";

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

export async function merge(
  core: Core,
  caller: Caller,
  id: string,
  request: MergeRequest,
): Promise<MergeResult> {
  refuseSubagent(core, caller);
  if (ceilingFor(core.settings.strict(), caller.env) === "read_only")
    throw new Refusal(
      "not_permitted",
      'merge_task changes files, and max_permission is "read_only". Only the user can raise it.',
    );
  const { conversation } = core.store.row(id);
  const affected = new Set<string>();

  const result = await core.conversationTurns.run(conversation, async () => {
    const holder = await mergeable(core, caller.env, id, request.force ?? false);
    return core.treeTurns.run(holder.worktree.root, () =>
      mergeInTurn(core, caller.env, holder.id, request, affected),
    );
  });
  if (result.merged) await Promise.all([...affected].map((other) => tidy(core, other, caller.env)));
  else if (result.isResolvable && request.on_conflict === "resolve")
    result.resolver = await followUp(core, caller, id, RESOLVE, {}, { exclude: request.exclude ?? [] });
  return result;
}

async function mergeable(core: Core, env: Environment, id: string, force: boolean): Promise<Holder> {
  const { spec } = core.store.state(id);
  const rows = core.store.rows.conversation(spec.conversation);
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
  if (core.attached.has(spec.conversation))
    refuse("A person is attached to this conversation. Merge once they have left it.");

  const holder =
    (await saveLatest(core, spec.conversation, env)) ??
    refuse(`Task ${id} never started, so it has nothing to merge.`);
  const newest = rows.at(-1);
  const wasMerged = holder.worktree.steps.length === 0 && core.store.state(holder.id).mergedSteps.length > 0;
  if (newest && newest.status !== "completed" && !force && !wasMerged)
    refuse(
      `Task ${newest.id} is ${newest.status}, not completed. Finish it with send_instruction, or look at get_task_diff and pass force.`,
    );
  return holder;
}

async function mergeInTurn(
  core: Core,
  env: Environment,
  id: string,
  { exclude = [], force }: MergeRequest,
  affected: Set<string>,
): Promise<MergeResult> {
  // Read again: a merge that had its turn first may have brought in some of these steps.
  const { worktree } = core.store.state(id);
  const note = worktree?.stranded
    ? `Work that a commit cannot hold, such as a nested repository's, stays in ${worktree.path}.`
    : undefined;
  if (!worktree?.steps.length) return { merged: true, files: [], excluded: [], note };

  const repo = await openRepository(core.git(worktree.root, env));
  const branch = await currentBranch(repo.git);
  if (branch !== worktree.userBranch && !force)
    throw new Refusal(
      "invalid_state",
      `The task began on ${worktree.userBranch}, but ${repo.root} is now on ${branch}. Switch back, or pass force to merge here.`,
    );

  const stage = join(repo.gitDir, `claude-orchestrator-merge-${randomUUID()}`);
  const intent = new MergeIntent(core, repo.root, stage);
  const plan = await planMerge(repo, core.scratchOf(id), stage, worktree.steps, exclude).catch(
    (error: unknown) => {
      intent.drop();
      throw error;
    },
  );
  if (plan.kind !== "clean") {
    intent.drop();
    return { merged: false, conflicts: plan.conflicts, isResolvable: plan.kind === "conflict" };
  }
  const leftOut = plan.excluded.length > 0;
  intent
    .carryOut({ swap: plan.swap, steps: idsOf(worktree.steps), keepBranchOf: leftOut ? id : undefined })
    .forEach((other) => affected.add(other));
  return {
    merged: true,
    files: plan.files,
    excluded: plan.excluded,
    note: note ?? (leftOut ? `The excluded changes stay on the branch ${worktree.branch}.` : undefined),
  };
}
