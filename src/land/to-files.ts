import { aboutFiles } from "../system/fact.js";
import { Refusal } from "../system/failure.js";
import { shownPath } from "../system/git/raw-path.js";
import { currentBranch, type Repository } from "../system/git/repository.js";
import { changedPaths } from "../system/git/trees.js";
import { someOf } from "../system/text.js";
import { warning } from "../task/events.js";
import type { LandedTask, LandingPlan } from "../task/landing.js";
import type { Job } from "../task/ports.js";
import type { Procedure } from "../task/procedure.js";
import { idsOf } from "../task/steps.js";
import { existingFilesOf, userFilesAsBase } from "../work/base.js";
import { refOwner } from "../work/refs.js";
import { scratchOf } from "../work/workspace.js";
import type { Worktrees } from "../work/worktrees.js";
import { applyWork } from "./merge/apply-work.js";
import { refuseOtherBranch } from "./merge/branch-guard.js";
import type { Bookkeeping } from "./merge/merge-intent.js";
import { recordMerge } from "./merge/merge-record.js";
import type { MergePlan } from "./merge/plan-merge.js";
import type { LocalForms } from "./merge/stage-files.js";
import type { Layer, SitePorts, Target } from "./port.js";
import type { Unit } from "./unit.js";

// A landing into the user's files is one merge, and so one undo.

export async function filesTarget(
  worktrees: Worktrees,
  repo: Repository,
  scratch: string,
  units: Unit[],
  { accept }: LandingPlan,
): Promise<Omit<Target, "prefix">> {
  for (const { worktree, steps } of accept.includes("other_branch") ? [] : units)
    if (worktree && steps.length > 0) await refuseOtherBranch(repo, worktree, "land");
  const forced = await existingFilesOf(
    repo.git,
    units.flatMap(({ steps }) => steps),
  );
  return worktrees.treeLock.run(repo.root, () => userFilesAsBase(repo, scratch, forced));
}

export const landedIn = (layers: Layer[], commits: (string | undefined)[] = []): LandedTask[] =>
  layers.flatMap(({ unit, folded }, at) =>
    [...folded, unit].map(({ id, name }) => ({ task_id: id, name, commit: commits[at] })),
  );

export async function* writeToFiles(
  { worktrees, merges }: SitePorts,
  { task }: Job,
  repo: Repository,
  target: Target,
  layers: Layer[],
): Procedure<boolean> {
  const steps = layers.flatMap((layer) => layer.steps);
  const checked = layers.at(-1)?.tree ?? target.tree;
  const prepare = async (plan: MergePlan, forms: LocalForms): Promise<Bookkeeping> => ({
    steps: idsOf(steps),
    merge: await recordMerge(repo, { id: task.id, worktree: { ...refOwner(task.id), steps } }, plan, forms),
    landed: landedIn(layers),
  });
  const plan = await worktrees.treeLock.run(repo.root, async () => {
    if ((await currentBranch(repo.git)) !== target.userBranch) return undefined;
    const work = { steps: [{ from: target.tree, to: checked }] };
    return applyWork(merges, { repo, scratch: scratchOf(worktrees.records, task.id), work, prepare });
  });
  if (plan?.obstacle === "ignored")
    throw new Refusal(
      "not_landed",
      `Files that git ignores are in the way: ${someOf(plan.conflicts)}. Move them, and land again.`,
    );
  if (!plan || plan.obstacle) return false;

  const edited = (await changedPaths(repo.git, target.tree, plan.from)).map(shownPath);
  yield* [
    ...aboutFiles(
      "edited_meanwhile",
      edited,
      (names) => `You edited ${names} during the check. Those edits are kept, but were not part of it.`,
    ),
    ...plan.warnings,
  ].map(warning);
  return true;
}
