import { join } from "node:path";
import type { Fact } from "../system/fact.js";
import { signatureOf, statOf } from "../system/git/raw-path.js";
import { commitTree, treeOf, treesOf, type Repository } from "../system/git/repository.js";
import type { Snapshot } from "../system/git/snapshot.js";
import { applySteps, distinctSteps, markedFiles, mergeFavouring, type Step } from "../system/git/trees.js";
import type { Base, Worktree } from "../task/events.js";
import { idsOf } from "../task/steps.js";
import { excluding, existingFilesOf, userFilesAsBase } from "./base.js";
import { markFilesAs, writeFiles, writeSubmodules, type Checkout } from "./checkout.js";
import { readFiles, type Visible } from "./read-work.js";

/** Where a task is to start. */
export interface Start {
  /** The conversation's worktree with its new tip, steps and conflicts. */
  worktree: Worktree & { tip: string };
  /** What to check out for `setup`: the tip, unless that holds conflict markers. */
  clean: string;
  /** What git said of the user's files that it could not read. */
  unread?: string;
  warnings?: Fact[];
}

/** The base, or else the user's files as they are now, with unmerged steps on top. */
export async function startFromUser(
  repo: Repository,
  scratch: string,
  worktree: Worktree,
  {
    conversation,
    steps: wanted,
    exclude,
    base,
  }: { conversation: string; steps: Step[]; exclude?: string[]; base?: Base },
): Promise<Start> {
  const { git } = repo;
  const steps = distinctSteps(wanted).filter(({ id }) => !base?.holds?.includes(id));
  const from: Base & Snapshot = base
    ? { ...base, tree: await treeOf(git, base.commit) }
    : await userFilesAsBase(repo, scratch, await existingFilesOf(git, steps));
  const { tree, unread, commit: user, userCommit, userBranch } = from;
  const isExcluded = exclude?.length ? excluding(repo.root, exclude) : undefined;
  const applied = await applySteps(git, scratch, tree, steps, isExcluded);
  const keepBranch = worktree.keepBranch || applied.excluded.length > 0 || undefined;
  // As parents of the tip, the steps stay reachable even if their own refs are deleted.
  const kept = [...steps.map(({ id }) => id), ...(keepBranch && worktree.tip ? [worktree.tip] : [])];
  const tip =
    kept.length === 0
      ? user
      : await commitTree(git, applied.tree, [user, ...kept], "Unmerged work that the task starts from");

  const isConflicted = applied.conflicts.length > 0;
  // Merged one by one these steps would conflict again, so one step that holds them all takes their place.
  const isReplaced = isConflicted || exclude !== undefined;
  const conflicts = [...new Set([...(worktree.conflicts ?? []), ...applied.conflicts])];
  const marked = isConflicted ? await markedFiles(git, tree, applied.tree) : [];
  const undecided = [
    ...Object.keys(worktree.undecided ?? {}),
    ...applied.files.filter((file) => !marked.includes(file)),
  ];
  return {
    worktree: {
      ...worktree,
      userBranch,
      userCommit,
      userFiles: user,
      tip,
      keepBranch,
      isOutdated: undefined,
      steps: isReplaced
        ? [{ id: tip, conversation, from: tree, to: applied.tree, parent: user, covers: idsOf(steps) }]
        : steps,
      replaced: isReplaced ? [...(worktree.replaced ?? []), ...steps] : worktree.replaced,
      conflicts: conflicts.length > 0 ? conflicts : undefined,
      undecided: undecided.length > 0 ? Object.fromEntries(undecided.map((file) => [file, ""])) : undefined,
    },
    clean: isConflicted ? user : tip,
    unread,
  };
}

/** Commits what `setup` changed, so that it is no part of the task's work. Returns the commit that the files now match. */
export async function absorbSetup(checkout: Checkout, scratch: string, worktree: Visible): Promise<string> {
  const { files, hidden } = await readFiles(checkout, scratch, worktree);
  const visible =
    files === (await treeOf(checkout.git, worktree.visible))
      ? worktree.visible
      : await commitTree(checkout.git, files, [worktree.visible], "Changes made by setup");
  await markFilesAs(checkout, visible, hidden);
  return visible;
}

/** Moves a checkout from the commit `work` to `tip`, keeping what `setup` changed (`work` to `visible`). */
export async function moveCheckout(
  checkout: Checkout,
  scratch: string,
  work: string,
  visible: string,
  tip: string,
): Promise<string> {
  if (work === tip) return visible;
  const moved = await withSetupChanges(checkout, scratch, work, visible, tip);
  await writeFiles(checkout, moved);
  await writeSubmodules(checkout, moved);
  return moved;
}

/** A commit of the tip with what `setup` changed between `work` and `visible`. */
export async function withSetupChanges(
  { git }: Checkout,
  scratch: string,
  work: string,
  visible: string,
  tip: string,
): Promise<string> {
  const [base = "", ours = "", theirs = ""] = await treesOf(git, [work, visible, tip]);
  const tree = await mergeFavouring(git, scratch, base, ours, theirs);
  return tree === theirs ? tip : commitTree(git, tree, [tip], "Changes made by setup");
}

/** Notes the size and time of each conflicted file that has no markers, to see later whether someone chose a side. */
export function withSignatures(worktree: Worktree): Worktree {
  const files = Object.keys(worktree.undecided ?? {}).filter(
    (file) => statOf(join(worktree.path, file))?.isDirectory() === false,
  );
  const undecided = files.map((file): [string, string] => [file, signatureOf(join(worktree.path, file))]);
  return { ...worktree, undecided: files.length > 0 ? Object.fromEntries(undecided) : undefined };
}
