// Putting one conversation's work on top of other work, or finding why it cannot go there.
import type { Fact } from "../system/fact.js";
import type { Git } from "../system/git/git.js";
import { shownPath } from "../system/git/raw-path.js";
import { commitTree, contains, emptyTree, type Repository } from "../system/git/repository.js";
import { ABSENT, changedPaths, treeChanges, type Step } from "../system/git/trees.js";
import { oneLine, someOf } from "../system/text.js";
import type { Worktree } from "../task/events.js";
import { FIXABLE, type HoldReason } from "../task/landing.js";
import { joinWork, workIn } from "./guards.js";
import { afterCommitting, missingCommits } from "./missing-commits.js";
import type { Target, Version } from "./port.js";
import { privateHold, type PrivateFiles } from "./private-files.js";
import type { Unit } from "./unit.js";

export interface Applying {
  repo: Repository;
  scratch: string;
  target: Target;
  /** For a branch. */
  privateFiles?: PrivateFiles;
  /** The task whose work a commit is, if it is a task's. */
  authorOf: (commit: string) => string | undefined;
}

const names = (paths: string[]): string => someOf(paths.map(shownPath));

export async function applyUnit(
  applying: Applying,
  onto: Version,
  unit: Unit,
  steps: Step[],
): Promise<Version | Fact<HoldReason>> {
  const { repo, scratch, target, privateFiles } = applying;
  const { git } = repo;
  const work = workIn(unit.worktree, steps);
  const { tree, changes, conflicts, unresolved, nested } = await joinWork(git, scratch, onto.tree, work);

  const needsUser =
    unit.worktree &&
    conflicts.length > 0 &&
    (await neededFromUser(git, target, onto, unit.worktree, conflicts));
  if (needsUser) return needsUser;
  const leaks = (await privateFiles?.leaksOf(unit, onto.tree, { changes })) ?? [];
  if (leaks.length > 0) return privateHold(leaks);
  if (conflicts.length > 0) {
    const others = await otherSides(applying, onto, unit, conflicts);
    return {
      code: "conflict",
      cause: `It conflicts with ${others} in ${names(conflicts)}.`,
      paths: conflicts.map(shownPath),
      ...FIXABLE,
    };
  }
  if (unresolved.length > 0)
    return {
      code: "conflict",
      cause: `It has not resolved its conflicts in ${names(unresolved)}.`,
      ...FIXABLE,
    };
  if (nested.length > 0)
    return {
      code: "conflict",
      cause: `It changed the submodules ${names(nested)}, which a landing cannot carry.`,
    };
  return { tree, commit: await commitTree(git, tree, [onto.commit], `The work of ${unit.id}`) };
}

/** Who else changed the files since the work began. */
async function otherSides(
  { repo, target, authorOf }: Applying,
  onto: Version,
  { worktree }: Unit,
  paths: string[],
): Promise<string> {
  const since = worktree?.userCommit ? ["--not", worktree.userCommit] : [];
  const format = ["-z", "-20", "--ignore-missing", "--no-merges", "--no-show-signature", "--format=%H %s"];
  const range = [onto.commit, ...since, "--", ...paths.slice(0, 100).map(shownPath)];
  const log = await repo.git.fields(["--literal-pathspecs", "log", ...format, ...range]);
  const others = log.map((entry) => {
    const [commit, subject] = [entry.slice(0, entry.indexOf(" ")), entry.slice(entry.indexOf(" ") + 1)];
    return (
      authorOf(commit) ??
      (target.onBranch ? `the commit "${oneLine(subject, 50)}"` : "the changes in your files")
    );
  });
  return someOf([...new Set(others)], 3) || "your own changes";
}

/** A hold for a conflict that only the user can end: the work began from changes of theirs that the branch lacks. */
async function neededFromUser(
  git: Git,
  target: Target,
  onto: Version,
  worktree: Worktree,
  conflicts: string[],
): Promise<Fact<HoldReason> | undefined> {
  if (!target.onBranch) return undefined;
  const { branch, base, baseCommit } = target.onBranch;
  const start = worktree.userCommit ?? (await emptyTree(git));
  const { userFiles = start } = worktree;
  const [theirs, lacking, own, onBranch] = await Promise.all([
    changedPaths(git, start, userFiles),
    changedPaths(git, onto.tree, userFiles),
    changedPaths(git, userFiles, worktree.steps.at(-1)?.to ?? userFiles),
    treeChanges(git, start, onto.tree),
  ]);
  // A file that the branch has renamed conflicts under its new name.
  const gone = onBranch.flatMap(({ path, newMode }) =>
    newMode === ABSENT && own.includes(path) ? path : [],
  );
  const needed = [...new Set([...conflicts, ...gone])].filter(
    (path) => theirs.includes(path) && lacking.includes(path),
  );
  const committed = needed.length > 0 ? await changedPaths(git, start, baseCommit) : [];
  const uncommitted = needed.filter((path) => !committed.includes(path));
  if (uncommitted.length > 0)
    return {
      code: "conflict",
      cause: `It builds on your uncommitted changes to ${names(uncommitted)}, which no commit may hold. ${afterCommitting(target)}`,
    };
  if (needed.length > 0 && !(await contains(git, target.commit, baseCommit)))
    return {
      code: "branch_behind",
      cause: `It builds on your changes to ${names(needed)}, which ${branch} lacks. Merge ${base} into ${branch} and land again, or land it on a new branch.`,
    };
  const missing = await missingCommits(git, target, worktree);
  return missing?.paths.some((path) => conflicts.includes(path)) ? missing.hold : undefined;
}
