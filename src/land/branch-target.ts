// What a landing on a branch adds to. A branch follows the user's: if it may be rewritten, it is rebuilt on that.
import type { Fact } from "../system/fact.js";
import type { Git } from "../system/git/git.js";
import { contains, copyCommit, treeOf, type Repository } from "../system/git/repository.js";
import { applySteps } from "../system/git/trees.js";
import { someOf } from "../system/text.js";
import type { LandingPlan } from "../task/landing.js";
import type { TaskState } from "../task/state.js";
import type { BranchStart } from "../work/branch-start.js";
import { changeOf, squashedUpTo, tipsOf } from "../work/on-branch.js";
import type { Target, Version } from "./port.js";

type BranchTarget = Omit<Target, "prefix">;

const versionOf = async (git: Git, commit: string): Promise<Version> => ({
  commit,
  tree: await treeOf(git, commit),
});

const targetAt = async (git: Git, commit: string, onBranch: BranchStart): Promise<BranchTarget> => ({
  ...(await versionOf(git, commit)),
  userCommit: commit,
  userBranch: onBranch.branch,
  onBranch,
});

/** `asUser` makes commits in the user's name. `landings` are the branch's. */
export async function branchTarget(
  { git }: Repository,
  asUser: Git,
  scratch: string,
  plan: LandingPlan,
  found: BranchStart,
  landings: TaskState[],
): Promise<BranchTarget> {
  const { branch, base, baseCommit, commit, tip } = found;
  if (commit !== tip || commit === baseCommit) return targetAt(git, commit, found);
  // A pull request may have been merged while later work was added to its branch.
  const squashed =
    baseCommit === found.fork
      ? undefined
      : await squashedUpTo(git, scratch, baseCommit, tip, tipsOf(landings));
  const fork = squashed ?? found.fork;
  const ours = await git.lines(["rev-list", "--reverse", `${fork}..${tip}`]);
  const landed = landings.flatMap(({ landed = [] }) => landed.map((task) => task.commit));
  const isOurs = squashed ? ours.every((one) => landed.includes(one)) : found.isOurs;
  const pushed =
    isOurs &&
    ours[0] &&
    (await git.line(["for-each-ref", "--count=1", "--contains", ours[0], "refs/remotes"]));
  const start = { ...found, fork, isOurs: isOurs && !pushed };
  const target = await targetAt(git, commit, start);

  if (!(await contains(git, baseCommit, fork))) {
    const dropped = await git.lines(["log", "--no-show-signature", "--format=%h", `${baseCommit}..${fork}`]);
    const holds = (why: string): Fact[] => [
      {
        code: "old_commits",
        cause: `${branch} holds ${someOf(dropped, 3)}, which ${base} ${squashed ? "has in other commits" : "no longer has"}, and ${why}. Before you push it, run: git rebase --onto ${base} ${fork.slice(0, 12)} ${branch}`,
      },
    ];
    const moved = await rebuilt(asUser, scratch, target);
    if (moved) return { ...moved, warnings: holds("fails its checks without that") };
    const why = start.isOurs
      ? "could not be rebuilt"
      : "is not rewritten, since it was pushed or has commits of yours";
    target.warnings = holds(why);
  }
  // Someone has changed the branch, it is still to be signed, or no more than a check of it is asked for.
  if (plan.tasks.length === 0 || ((start.isChanged || start.unsigned) && !plan.isBatch)) {
    const under = await git.line(["merge-base", commit, baseCommit], { accept: [1] });
    target.under = await versionOf(git, under || commit);
  }
  return target;
}

/** The branch's commits on top of the user's branch as it is now. Nothing if it may not be rewritten, or conflicts. */
export async function rebuilt(
  asUser: Git,
  scratch: string,
  { onBranch: start }: BranchTarget,
): Promise<BranchTarget | undefined> {
  if (!start?.tip || !start.isOurs || start.checkedOutAt || start.isBeingRebased) return undefined;
  const { tip, fork, baseCommit } = start;
  if (fork === baseCommit) return undefined;
  const under = await versionOf(asUser, baseCommit);
  let top = under;
  for (const commit of await asUser.lines(["rev-list", "--reverse", `${fork}..${tip}`])) {
    const { tree, conflicts } = await applySteps(asUser, scratch, top.tree, [await changeOf(asUser, commit)]);
    if (conflicts.length > 0) return undefined;
    if (tree === top.tree) continue;
    top = { tree, commit: await copyCommit(asUser, commit, tree, top.commit) };
  }
  return { ...(await targetAt(asUser, top.commit, { ...start, fork: baseCommit })), under };
}
