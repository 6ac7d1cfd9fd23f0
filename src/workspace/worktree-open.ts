import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { commitAt, commitTree, currentBranch, type Repository, treeOf } from "../git/repository.js";
import { applySteps, distinctSteps, idsOf, mergeFavouring } from "../git/trees.js";
import type { Step, Worktree } from "../task/events.js";
import { globMatcher } from "../task/globs.js";
import { addCheckout, detachAt, resetCheckout, snapshotCheckout, snapshotForCheckout } from "./checkout.js";

/** Where a task is to start. */
export interface Start {
  /** The conversation's worktree with its new tip, steps and conflicts. */
  worktree: Worktree & { tip: string };
  /** What to check out for `setup`: the tip, unless that holds conflict markers. */
  clean: string;
  included: string[];
}

/** The user's files as they are now, with unmerged steps on top. */
export async function startFromUser(
  repo: Repository,
  scratch: string,
  worktree: Worktree,
  { conversation, steps: wanted, exclude }: { conversation: string; steps: Step[]; exclude?: string[] },
): Promise<Start> {
  const { git } = repo;
  const [{ tree, included }, head, userBranch] = await Promise.all([
    snapshotForCheckout(repo, scratch),
    commitAt(git, "HEAD"),
    currentBranch(git),
  ]);
  const user =
    head && (await treeOf(git, head)) === tree
      ? head
      : await commitTree(git, tree, [head], "Uncommitted changes at the task's start");
  const steps = distinctSteps(wanted);
  const applied = await applySteps(
    git,
    scratch,
    tree,
    steps,
    exclude?.length ? globMatcher(exclude) : undefined,
  );
  const keepBranch = worktree.keepBranch || applied.excluded.length > 0 || undefined;
  // As parents they stay reachable, whatever becomes of their own branches.
  const kept = [...steps.map(({ id }) => id), ...(keepBranch && worktree.tip ? [worktree.tip] : [])];
  const tip =
    kept.length === 0
      ? user
      : await commitTree(git, applied.tree, [user, ...kept], "Unmerged work that the task starts from");

  const isConflicted = applied.conflicts.length > 0;
  // Merged one by one these steps would conflict again, so one step that holds them all takes their place.
  const replacement =
    isConflicted || exclude
      ? [{ id: tip, conversation, from: tree, to: applied.tree, covers: idsOf(steps) }]
      : undefined;
  const conflicts = [...new Set([...(worktree.conflicts ?? []), ...applied.conflicts])];
  return {
    worktree: {
      ...worktree,
      userBranch,
      tip,
      keepBranch,
      steps: replacement ?? steps,
      conflicts: conflicts.length > 0 ? conflicts : undefined,
    },
    clean: isConflicted ? user : tip,
    included,
  };
}

/** The conversation's own work, for a checkout that is gone. */
export async function startFromTip(
  repo: Repository,
  scratch: string,
  worktree: Worktree & { tip: string },
): Promise<Start> {
  return { worktree, clean: worktree.tip, included: (await snapshotForCheckout(repo, scratch)).included };
}

export async function makeCheckout(
  repo: Repository,
  { worktree, clean, included }: Start,
): Promise<Repository> {
  const checkout = await addCheckout(repo, worktree.path, clean, included);
  await mkdir(join(worktree.path, worktree.prefix), { recursive: true });
  return checkout;
}

/** Commits what `setup` changed, so that it is no part of the task's work. Returns what the files now match. */
export async function absorbSetup(checkout: Repository, scratch: string, clean: string): Promise<string> {
  const { git } = checkout;
  const [{ tree }, before] = await Promise.all([snapshotCheckout(checkout, scratch), treeOf(git, clean)]);
  const visible = tree === before ? clean : await commitTree(git, tree, [clean], "Changes made by setup");
  await detachAt(git, visible);
  await git.run(["reset", "--quiet"]);
  return visible;
}

/** Brings a checkout of `work`, which with setup's changes matches `visible`, to another tip; setup's changes stay. */
export async function moveCheckout(
  checkout: Repository,
  scratch: string,
  work: string,
  visible: string,
  tip: string,
): Promise<string> {
  if (work === tip) return visible;
  const { git } = checkout;
  const [base, ours, theirs] = await Promise.all([treeOf(git, work), treeOf(git, visible), treeOf(git, tip)]);
  const tree = await mergeFavouring(git, scratch, base, ours, theirs);
  const moved = tree === theirs ? tip : await commitTree(git, tree, [tip], "Changes made by setup");
  await resetCheckout(checkout, moved);
  return moved;
}

export async function pointBranch({ git }: Repository, { branch }: Worktree, tip: string): Promise<void> {
  await git.run(["update-ref", `refs/heads/${branch}`, tip]);
}
