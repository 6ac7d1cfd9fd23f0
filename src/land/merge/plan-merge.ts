import { join } from "node:path";
import { inSlices } from "../../system/disk.js";
import { explain, Refusal } from "../../system/failure.js";
import { diffTrees, pathsOf } from "../../system/git/diff.js";
import type { Git } from "../../system/git/git.js";
import { shownPath, statOf } from "../../system/git/raw-path.js";
import type { Repository } from "../../system/git/repository.js";
import { snapshot, type Snapshot } from "../../system/git/snapshot.js";
import { ABSENT, spansOf, type Span, type TreeChange } from "../../system/git/trees.js";
import { isException } from "../../system/globs.js";
import { someOf } from "../../system/text.js";
import { excluding, existingFilesOf } from "../../work/base.js";
import { joinWork, type Work } from "../guards.js";
import { obstacles } from "./swap.js";

/** What applying some work to the user's files would do. The diff, a dry run and the merge all come from this. */
export interface MergePlan extends Span {
  changes: TreeChange[];
  excluded: string[];
  /** The entries of `exclude` that left nothing out. */
  unmatched: string[];
  /** What stands in the way. Nothing is written while there is any. */
  conflicts: string[];
  obstacle?: "conflict" | "unresolved" | "ignored";
}

export interface MergeWork extends Work {
  exclude?: string[];
}

/** The user's files as a tree, with the changed files that git could not read and so has wrong. */
async function readUserFiles(
  repo: Repository,
  scratch: string,
  forced: string[],
): Promise<Snapshot & { missed: string[] }> {
  let missed: string[] = [];
  const meanwhile = async (git: Git, unread: string | undefined): Promise<void> => {
    if (unread) missed = await git.fields(["diff-files", "-z", "--name-only"]);
  };
  return { ...(await snapshot(repo, scratch, { forced, meanwhile })), missed };
}

/** The files in a conflict of the user's own, from a merge, a rebase or the like. */
async function unmergedInIndex(git: Git): Promise<Set<string>> {
  const entries = await git.fields(["ls-files", "-z", "--unmerged"]);
  return new Set(entries.map((entry) => entry.slice(entry.indexOf("\t") + 1)));
}

/**
 * An entry that is the whole path of a changed file means that file and is no glob, so a conflict's paths can be
 * passed as they are. It also means the file's other name, if the work or the user has renamed it.
 */
async function excluder(
  { git, root }: Repository,
  steps: Span[],
  users: string,
): Promise<(exclude: string[]) => (path: string) => boolean> {
  const files: string[][] = [];
  for (const { from, to } of spansOf(steps))
    for (const tree of [to, users])
      for (const file of await diffTrees(git, from, tree)) files.push(pathsOf([file]));
  const namesOf = (entry: string): string[] =>
    entry.includes("/") ? files.filter((names) => names.includes(entry.replace(/^\.?\//, ""))).flat() : [];
  return (exclude) => {
    const named = exclude.flatMap(namesOf);
    const matches = excluding(
      root,
      exclude.filter((entry) => namesOf(entry).length === 0),
    );
    return (path) => matches(path) || named.some((name) => `${shownPath(path)}/`.startsWith(`${name}/`));
  };
}

export async function planMerge(
  repo: Repository,
  scratch: string,
  { steps, exclude = [], undecided }: MergeWork,
): Promise<MergePlan> {
  const { git, root } = repo;
  const [user, inConflict] = await Promise.all([
    existingFilesOf(git, steps).then((forced) => readUserFiles(repo, scratch, forced)),
    unmergedInIndex(git),
  ]);
  const excludedBy = exclude.length > 0 ? await excluder(repo, steps, user.tree) : undefined;
  const joined = await joinWork(git, scratch, user.tree, { steps, undecided }, excludedBy?.(exclude));
  const { tree, changes, conflicts, excluded, unresolved, nested } = joined;
  const unmatched = exclude.filter(
    (entry) => excludedBy && !isException(entry) && !excluded.some(excludedBy([entry])),
  );
  const plan = { from: user.tree, to: tree, changes, excluded, unmatched };
  const stoppedBy = (obstacle: MergePlan["obstacle"], paths: string[]): MergePlan => ({
    ...plan,
    obstacle,
    conflicts: [...new Set(paths)].map(shownPath),
  });

  const pathsWhere = async (test: (change: TreeChange) => boolean): Promise<string[]> =>
    (await inSlices(changes, (change) => (test(change) ? change.path : []))).flat();
  const refuseAny = (paths: string[], message: (names: string) => string): void => {
    if (paths.length > 0) throw new Refusal("invalid_state", message(someOf(paths.map(shownPath))));
  };
  refuseAny(
    await pathsWhere(({ path }) => inConflict.has(path)),
    (names) =>
      `Nothing was changed: you are in the middle of a git conflict in ${names}. Resolve it and run "git add", or abort it, and try again.`,
  );

  if (conflicts.length > 0) return stoppedBy("conflict", [...conflicts, ...unresolved]);
  if (unresolved.length > 0) return stoppedBy("unresolved", unresolved);

  refuseAny(
    nested,
    (names) =>
      `The task changed submodules or nested repositories, which a merge cannot carry: ${names}. Exclude them, and take them from the worktree by hand.`,
  );
  refuseAny(
    await pathsWhere(({ path }) => user.missed.includes(path)),
    (names) => `Nothing was changed, since git could not read your ${names}: ${explain(user.unread)}`,
  );
  refuseAny(
    await pathsWhere(({ path, newMode }) => newMode === ABSENT && !statOf(join(root, path))),
    (names) =>
      `Nothing was changed: the work deletes ${names}, which your sparse checkout leaves out. Widen it with "git sparse-checkout add", or pass them in exclude.`,
  );
  const added = await pathsWhere(({ oldMode }) => oldMode === ABSENT);
  const blocked = await obstacles(root, added, await pathsWhere(({ oldMode }) => oldMode !== ABSENT));
  return blocked.length > 0 ? stoppedBy("ignored", blocked) : { ...plan, conflicts: [] };
}
