// Whether landed work is still on a branch. The journal says what we did, and git says what is true now.
import { isInside, realPath } from "../system/disk.js";
import { orNothing } from "../system/or-nothing.js";
import { readBlob } from "../system/git/blobs.js";
import type { Git } from "../system/git/git.js";
import { shownPath } from "../system/git/raw-path.js";
import { commitAt, contains, treeOf, treesOf } from "../system/git/repository.js";
import { applySteps, changedPaths, type Span } from "../system/git/trees.js";
import type { ReadonlyRecords } from "../task/records.js";
import type { TaskRow } from "../task/row.js";
import type { TaskState } from "../task/state.js";

// Bounds on the search for the commit in which work was squashed.
const MAX_PATHS = 100;
const MAX_COMMITS = 50;
const MAX_FILE_BYTES = 4 * 1024 * 1024;

// A task gets a new row with each change, so an ended landing's journal is read once.
const states = new WeakMap<TaskRow, TaskState>();

/** Oldest first. A damaged record is left out, since it must not stop other work. */
export const landingsIn = (records: ReadonlyRecords): TaskState[] =>
  records.rows.all().flatMap((row) => {
    if (row.kind !== "landing") return [];
    const state = states.get(row) ?? orNothing(() => records.state(row.id));
    if (state && row.endedAt !== undefined) states.set(row, state);
    return state ?? [];
  });

/** The landings that aimed at a branch of the repository at `root`, oldest first. */
export const landingsOn = (records: ReadonlyRecords, root: string, branch: string): TaskState[] =>
  landingsIn(records).filter(
    ({ spec }) =>
      spec.landing?.branch === branch && !spec.landing.isDryRun && isInside(root, realPath(spec.directory)),
  );

/** The newest landing that had the conversation in its plan, and was no dry run. */
export const lastLandingOf = (records: ReadonlyRecords, conversation: string): TaskState | undefined =>
  landingsIn(records).findLast(
    ({ spec: { landing } }) => landing?.tasks.includes(conversation) && !landing.isDryRun,
  );

async function spanBetween(git: Git, older: string, newer: string): Promise<Span> {
  const [from = "", to = ""] = await treesOf(git, [older, newer]);
  return { from, to };
}

/** What `commit` changed since its history parted from `other`'s. Nothing if they have no common history. */
export async function changeSinceFork(git: Git, commit: string, other: string): Promise<Span | undefined> {
  const fork = await git.line(["merge-base", commit, other], { accept: [1] });
  return fork ? spanBetween(git, fork, commit) : undefined;
}

/** How often a file has each of its lines. */
async function lineCounts(git: Git, blob: string): Promise<Map<string, number> | undefined> {
  const bytes = await readBlob(git, blob, MAX_FILE_BYTES);
  if (!bytes) return undefined;
  const counts = new Map<string, number>();
  for (const line of bytes.toString("latin1").split("\n")) counts.set(line, (counts.get(line) ?? 0) + 1);
  return counts;
}

/**
 * Whether these files of `tree` have the lines that the work added, and lack those that it removed. Git sees only a
 * conflict where other lines were put next to them, as when two tasks append to a file and are squashed.
 */
async function hasLinesOf(git: Git, tree: string, { from, to }: Span, paths: string[]): Promise<boolean> {
  for (const path of paths.map(shownPath)) {
    const [old, made, now] = await Promise.all(
      [from, to, tree].map((one) => lineCounts(git, `${one}:${path}`)),
    );
    if (!made || !now) return false;
    const changes = [...new Set([...made.keys(), ...(old?.keys() ?? [])])].map((line) => ({
      added: (made.get(line) ?? 0) - (old?.get(line) ?? 0),
      surplus: (now.get(line) ?? 0) - (made.get(line) ?? 0),
    }));
    // Work that only moved or removed lines leaves none to know it by.
    if (!changes.some(({ added }) => added > 0) || changes.some(({ added, surplus }) => added * surplus < 0))
      return false;
  }
  return true;
}

/** Whether the commit's files have the change. */
async function isIn(git: Git, scratch: string, commit: string, work: Span): Promise<boolean> {
  const before = await treeOf(git, commit);
  const { tree, conflicts } = await applySteps(git, scratch, before, [work]);
  if (conflicts.length === 0) return tree === before;
  const isRestThere = (await changedPaths(git, before, tree)).every((path) => conflicts.includes(path));
  return isRestThere && hasLinesOf(git, before, work, conflicts);
}

/** The commits that `git rev-list` gives for these arguments, and that touch the work's files. Oldest first. */
async function commitsTouching(git: Git, work: Span, revisions: string[]): Promise<string[]> {
  const paths = (await changedPaths(git, work.from, work.to)).slice(0, MAX_PATHS).map(shownPath);
  const found = await git.lines([
    "--literal-pathspecs",
    "rev-list",
    "--reverse",
    ...revisions,
    "--",
    ...paths,
  ]);
  return found.slice(0, MAX_COMMITS);
}

/** Whether one of the commits that `tip` has, and `since` lacks, holds the change. */
async function holdsChange(
  git: Git,
  scratch: string,
  tip: string,
  since: string,
  work: Span,
): Promise<boolean> {
  // The user may have edited the same lines since, so earlier commits are tried too.
  for (const commit of new Set([tip, ...(await commitsTouching(git, work, [`${since}..${tip}`]))]))
    if (await isIn(git, scratch, commit, work)) return true;
  return false;
}

/** Whether `base` has all the work of `tip`, by a merge, a squash or a rebase. `fork` is where that work began, if known. */
export async function hasTakenIn(
  git: Git,
  scratch: string,
  base: string,
  tip: string,
  fork?: string,
): Promise<boolean> {
  if (await contains(git, base, tip)) return true;
  const isForkKnown =
    fork !== undefined && !(await contains(git, base, fork)) && (await contains(git, tip, fork));
  // If the user has rewritten what lies under the work, only the work itself is looked for.
  const work = await (isForkKnown ? spanBetween(git, fork, tip) : changeSinceFork(git, tip, base));
  return work !== undefined && holdsChange(git, scratch, base, tip, work);
}

/**
 * The newest of `earlierTips` whose work `base` has in other commits, as after a squash. The branch has gone on
 * from there to `tip`, so it still has the old ones.
 */
export async function squashedUpTo(
  git: Git,
  scratch: string,
  base: string,
  tip: string,
  earlierTips: string[],
): Promise<string | undefined> {
  const ahead = await git.lines(["rev-list", `${base}..${tip}`]);
  for (const commit of ahead.filter((one) => one !== tip && earlierTips.includes(one)))
    if (await hasTakenIn(git, scratch, base, commit)) return commit;
  return undefined;
}

/** What one landed commit changed. */
export const changeOf = (git: Git, commit: string): Promise<Span> => spanBetween(git, `${commit}^`, commit);

/** The commits since `commit` that say, as `git revert` does, that they revert one. */
const revertsSince = (commit: string, tips: string[]): string[] => [
  "--ignore-missing",
  "--full-history",
  "--grep=^This reverts commit ",
  ...tips,
  `^${commit}`,
];

export const hasReverts = async (git: Git, since: string, tips: string[]): Promise<boolean> =>
  (await git.line(["rev-list", "--max-count=1", ...revertsSince(since, tips)])) !== "";

/**
 * Whether a revert in the history of `tip` or `otherTips` took the commit's work out, and `tip` still lacks it. The
 * files decide and not the id in the message, since what was reverted may be a rebased copy or a squash.
 */
export async function wasReverted(
  git: Git,
  scratch: string,
  tip: string,
  commit: string,
  otherTips: string[],
): Promise<boolean> {
  const tips = [tip, ...otherTips];
  if (!(await hasReverts(git, commit, tips)) || !(await commitAt(git, `${commit}^`))) return false;
  const work = await changeOf(git, commit);
  const has = (where: string, change = work): Promise<boolean> => isIn(git, scratch, where, change);
  if (await has(tip)) return false;
  for (const revert of await commitsTouching(git, work, revertsSince(commit, tips))) {
    if (await has(revert, { from: work.to, to: work.from })) return true;
    if ((await has(`${revert}^`)) && !(await has(revert))) return true;
  }
  return false;
}

/**
 * Whether `tip` has the work of a landed commit: as it is, or rebased, reworded or squashed, and not reverted. `laterTips` are where
 * its branch stood afterwards. They find work that a squash holds, and whose lines later work changed.
 */
export async function hasWorkOf(
  git: Git,
  scratch: string,
  tip: string,
  commit: string,
  laterTips: string[] = [],
): Promise<boolean> {
  if (await wasReverted(git, scratch, tip, commit, laterTips)) return false;
  if (await contains(git, tip, commit)) return true;
  if (!(await commitAt(git, `${commit}^`))) return false;
  if (await holdsChange(git, scratch, tip, commit, await changeOf(git, commit))) return true;
  for (const later of new Set(laterTips))
    if (
      later !== commit &&
      (await contains(git, later, commit)) &&
      (await hasTakenIn(git, scratch, tip, later))
    )
      return true;
  return false;
}

/** Where each landing on a branch left it. */
export const tipsOf = (landings: TaskState[]): string[] =>
  landings.flatMap(({ branchRecord, landed }) => branchRecord?.commit ?? landed?.at(-1)?.commit ?? []);
