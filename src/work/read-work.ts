import { dirname, join } from "node:path";
import type { Git } from "../system/git/git.js";
import { forcedFiles, readOwnHistory, readOwnIndex, type OwnHistory } from "../system/git/own-history.js";
import { signatureOf, statOf } from "../system/git/raw-path.js";
import { treeOf, treesOf } from "../system/git/repository.js";
import { snapshot } from "../system/git/snapshot.js";
import { mergeFavouring, takeFrom, type Span } from "../system/git/trees.js";
import type { Worktree } from "../task/events.js";
import { isIntact, openCheckout, ownGitDirOf, swapNoteOf, type Checkout } from "./checkout.js";
import { leftBehindBy } from "./left-behind.js";

/** A checkout's files. */
interface Files {
  /** The files as a tree. */
  files: string;
  /** What git said of the files that it could not read. */
  unread?: string;
  /** Files that a sparse checkout keeps off the disk. */
  hidden: string[];
}

/** A checkout's files, compared with the commit that they last matched. `from` and `to` are the new work. */
export interface Reading extends Files, Span {
  /** The tree of `worktree.visible`. */
  seen: string;
  /** The tree of `worktree.tip`. */
  work: string;
  history: OwnHistory;
  /** Files that differ only because the subagent checked out another commit. */
  leftBehind: string[];
}

/** A worktree that has a usable checkout. */
export type Visible = Worktree & { tip: string; visible: string };

export const isVisible = (worktree: Worktree | undefined): worktree is Visible =>
  worktree?.tip !== undefined && worktree.visible !== undefined;

/** Asks the subagent's repository. One that it has deleted or damaged gives no answer, and must not cost its work. */
export async function askOwn<T>(
  checkout: Checkout,
  ask: (own: Git, gitDir: string) => Promise<T>,
): Promise<T | undefined> {
  const gitDir = ownGitDirOf(checkout);
  if (!gitDir) return undefined;
  // Its config may name a remote for missing objects, and a program to reach it with.
  const own = checkout.user.git
    .at(checkout.root)
    .with({ GIT_DIR: gitDir, GIT_WORK_TREE: checkout.root, GIT_ALLOW_PROTOCOL: "" });
  return ask(own, gitDir).catch(() => undefined);
}

/** The task's files as a tree, also while `prove` has others in their place. */
export async function readFiles(checkout: Checkout, scratch: string, worktree: Visible): Promise<Files> {
  const before = swapNoteOf(checkout);
  const found = await filesOnDisk(checkout, scratch, worktree);
  const note = before ?? swapNoteOf(checkout);
  return note ? { ...found, files: await treeOf(checkout.git, note.own) } : found;
}

/** The files as a tree, without those that were copied in, and with those that a sparse checkout hides. */
export async function filesOnDisk(
  checkout: Checkout,
  scratch: string,
  { visible }: Pick<Visible, "visible">,
  forced: string[] = [],
): Promise<Files> {
  const { git, root } = checkout;
  const { included } = await openCheckout(checkout, visible);
  const { tracked = [], hidden = [] } = (await askOwn(checkout, readOwnIndex)) ?? {};
  const { tree, unread } = await snapshot(checkout, scratch, {
    forced,
    findForced: async (indexed) =>
      tracked.every((path) => indexed.has(path)) ? [] : ((await askOwn(checkout, forcedFiles)) ?? []),
  });
  const sparse = new Set(hidden);
  const copies = new Set(included);
  const isCopy = (path: string): boolean => path !== "." && (copies.has(path) || isCopy(dirname(path)));
  const isNoWork = (path: string): boolean => isCopy(path) || (sparse.has(path) && !statOf(join(root, path)));
  const files =
    copies.size + sparse.size === 0 ? tree : await takeFrom(git, scratch, tree, visible, isNoWork);
  return { files, unread, hidden };
}

/** Changes nothing, so it can read a checkout in which a subagent is at work. */
export async function readWork(checkout: Checkout, scratch: string, worktree: Visible): Promise<Reading> {
  const { git } = checkout;
  const { tip, visible, ownHead = visible } = worktree;
  const { copied = [] } = await openCheckout(checkout, visible);
  const [found, [seen = "", work = ""], history = { aside: [] }] = await Promise.all([
    readFiles(checkout, scratch, worktree),
    treesOf(git, [visible, tip]),
    askOwn(checkout, (own, gitDir) => readOwnHistory(own, gitDir, ownHead, copied)),
  ]);
  const { files } = found;
  const base = history.movedTo;
  const moved = new Set(await leftBehindBy(history, git, scratch, worktree, files));
  const onBase = (tree: string): Promise<string> | string =>
    base && moved.size > 0 ? takeFrom(git, scratch, tree, base, (path) => moved.has(path)) : tree;
  const [before, from] = await Promise.all([onBase(seen), onBase(work)]);
  // Take out what `setup` changed. Where the task changed the same lines, keep the task's file.
  const to = await mergeFavouring(git, scratch, before, from, files);
  return { ...found, seen, work, history, from, to, leftBehind: [...moved] };
}

/**
 * The conflicts without markers on which nobody has chosen a side, by writing, touching or removing the file.
 * A move to another commit rewrites those that it leaves behind, which is no choice.
 */
export const stillUndecided = (
  { path, undecided = {}, visible }: Worktree,
  leftBehind: string[] = [],
): string[] =>
  Object.keys(undecided).filter(
    (file) =>
      !visible ||
      !isIntact(path) ||
      leftBehind.includes(file) ||
      signatureOf(join(path, file)) === undecided[file],
  );
