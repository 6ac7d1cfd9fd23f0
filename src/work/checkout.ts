import { existsSync, readdirSync } from "node:fs";
import { cp, mkdir, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { isDirect, makePrivateFolder, readJson, removeFolder, replaceWhole } from "../system/disk.js";
import {
  createOwnRepository,
  isOwnRepository,
  refreshOwnRefs,
  resetOwnRepository,
} from "../system/git/own-repository.js";
import { withUsersPrograms } from "../system/git/programs.js";
import { statOf } from "../system/git/raw-path.js";
import type { Repository } from "../system/git/repository.js";
import { updateIndex } from "../system/git/snapshot.js";
import { fillSubmodules } from "../system/git/submodules.js";
import { siblingsFolderOf, usualPathOf } from "./siblings.js";

// The files of one worktree. We read and write them with the user's repository and an index of our own, and
// never with the repository in the folder, which is the subagent's to do with as it likes.

/** A worktree's files as a working tree of the user's repository. */
export interface Checkout extends Repository {
  user: Repository;
  /** Holds our index and the `CheckoutNotes`. It lies outside the subagent's folder. */
  notesFolder: string;
}

export interface CheckoutNotes {
  /** Ignored files and folders that were copied in, and are never work. */
  included: string[];
  /** The commits of the refs that its own repository was given. */
  copied?: string[];
  /** The folders of the submodules that were filled from the user's. */
  submodules?: string[];
  /** The folder's inode and birth time, to notice when it is deleted and made again. */
  identity?: string;
}

function notesFolderOf(path: string): string {
  const usual = usualPathOf(path);
  return join(usual, "..", "..", "checkouts", basename(usual));
}

export const globalConfigOf = (path: string): string => join(notesFolderOf(path), "gitconfig");

export function checkoutAt(user: Repository, path: string): Checkout {
  const notesFolder = notesFolderOf(path);
  const index = join(notesFolder, "index");
  const git = withUsersPrograms(user.git, user.programs, user.root)
    .at(path)
    .with({ GIT_DIR: user.gitDir, GIT_WORK_TREE: path, GIT_INDEX_FILE: index });
  return { ...user, git, root: path, index, user, notesFolder };
}

function identityOf(path: string): string {
  const stat = statOf(path);
  return `${stat?.ino} ${stat?.birthtimeMs}`;
}

export const notesAt = (path: string): CheckoutNotes | undefined =>
  readJson(join(notesFolderOf(path), "notes.json"));

export const writeNotes = ({ notesFolder }: Checkout, notes: CheckoutNotes): void =>
  replaceWhole(join(notesFolder, "notes.json"), JSON.stringify(notes), { sync: false });

/** Whether the folder is still the one that we made. A subagent that only deleted `.git` has not lost it. */
export function isIntact(path: string): boolean {
  if (!statOf(path)?.isDirectory()) return false;
  if (existsSync(join(path, ".git"))) return true;
  const { identity = identityOf(path) } = notesAt(path) ?? {};
  return identity === identityOf(path) && readdirSync(path).length > 0;
}

/** The subagent's repository, unless it has deleted or replaced it. */
export function ownGitDirOf({ root }: Checkout): string | undefined {
  const gitDir = join(root, ".git");
  return isOwnRepository(gitDir) ? gitDir : undefined;
}

/** Returns its notes, and makes our index again if that is missing. */
export async function openCheckout(checkout: Checkout, visible: string): Promise<CheckoutNotes> {
  if (!existsSync(checkout.index)) {
    makePrivateFolder(checkout.notesFolder);
    await checkout.git.run(["read-tree", visible]);
  }
  return notesAt(checkout.root) ?? { included: [] };
}

export async function addCheckout(
  checkout: Checkout,
  commit: string,
  localFiles: Promise<string[]>,
): Promise<void> {
  const { user, root, notesFolder } = checkout;
  localFiles.catch(() => undefined);
  await removeCheckout(root);
  for (const folder of [dirname(root), notesFolder]) makePrivateFolder(folder);
  await mkdir(root);
  await fillCheckout(checkout, commit, async () => {
    const included = (await localFiles).filter(
      (file) => !statOf(join(root, file)) && isDirect(root, join(root, file)),
    );
    for (const file of included)
      await cp(join(user.root, file), join(root, file), { recursive: true, verbatimSymlinks: true });
    return included;
  });
}

/** Gives a folder a commit's files and a new repository. Then `include` adds the ignored files, and names them. */
export async function fillCheckout(
  checkout: Checkout,
  commit: string,
  include: () => Promise<string[]>,
): Promise<void> {
  const { user, root } = checkout;
  const steps = [createOwnRepository(user, root, commit), writeFiles(checkout, commit)] as const;
  // Both must have ended before a failure lets anyone remove the folder.
  await Promise.allSettled(steps);
  const [copied] = await Promise.all(steps);
  const submodules = await writeSubmodules(checkout, commit);
  const included = await include();
  writeNotes(checkout, { included, copied, submodules, identity: identityOf(root) });
  await resetOwnRepository(root, commit, checkout.index);
}

/** Checks out a commit. Untracked files stay. */
export async function writeFiles({ git }: Checkout, commit: string): Promise<void> {
  await git.run(["-c", "checkout.workers=0", "read-tree", "-u", "--reset", commit]);
}

/** Follows `writeFiles`, which leaves a submodule's folder empty or as it was. */
export const writeSubmodules = ({ user, git, notesFolder }: Checkout, commit: string): Promise<string[]> =>
  fillSubmodules(user, git, notesFolder, commit);

/** Notes that the files now match a commit. `hidden` are those that a sparse checkout keeps off the disk. */
export async function markFilesAs(
  { git, index }: Checkout,
  commit: string,
  hidden: string[] = [],
): Promise<void> {
  // Only we use this index, one at a time, so a lock is that of a git that was killed.
  await rm(`${index}.lock`, { force: true });
  await git.run(["read-tree", "--reset", commit]);
  if (hidden.length === 0) return;
  const known = new Set(await git.fields(["ls-files", "-z"]));
  await updateIndex(
    git,
    "--skip-worktree",
    hidden.filter((path) => known.has(path)),
  );
}

/** Resets the subagent's repository to the commit that the files match. Makes it again if it was deleted or replaced. */
export async function showAsClean(checkout: Checkout, commit: string): Promise<void> {
  const { user, root } = checkout;
  if (!ownGitDirOf(checkout)) {
    await removeFolder(join(root, ".git"));
    const copied = await createOwnRepository(user, root, commit);
    writeNotes(checkout, { included: [], ...notesAt(root), copied, identity: identityOf(root) });
  }
  await resetOwnRepository(root, commit, checkout.index);
}

/** Updates the checkout's copies of the user's branches, when it starts from the user's files again. */
export async function refreshBranches(checkout: Checkout): Promise<void> {
  const { user, root } = checkout;
  const notes = notesAt(root);
  if (!notes?.copied) return;
  // A repository that the subagent damaged must not cost the next task.
  const copied = await refreshOwnRefs(user, root, notes.copied).catch(() => notes.copied);
  writeNotes(checkout, { ...notes, copied });
}

export async function removeCheckout(path: string): Promise<void> {
  await Promise.all([usualPathOf(path), siblingsFolderOf(path), notesFolderOf(path)].map(removeFolder));
}

/** While `prove` has other files in a worktree, this says what to put back. It is on disk, so it survives a crash. */
export interface SwapNote {
  /** The task's own files, as a commit. */
  own: string;
  /** The tree that is in their place. */
  mix: string;
  /** The ignored files that were built from the task's own. */
  built?: string[];
}

export const swapNoteFile = ({ notesFolder }: Checkout): string => join(notesFolder, "swapped.json");

export const swapNoteOf = (checkout: Checkout): SwapNote | undefined => readJson(swapNoteFile(checkout));
