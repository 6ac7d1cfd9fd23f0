import { existsSync, readdirSync } from "node:fs";
import { join, relative } from "node:path";
import { isInside } from "../system/disk.js";
import { messageOf, Refusal } from "../system/failure.js";
import { orNothing } from "../system/or-nothing.js";
import { scriptsIn } from "../system/git/programs.js";
import { statOf } from "../system/git/raw-path.js";
import { openRepository, prefixIn, updateRefs, type Repository } from "../system/git/repository.js";
import { KeyedMutex } from "../system/keyed-mutex.js";
import type { Environment } from "../system/process/environment.js";
import type { TaskSpec, Worktree } from "../task/events.js";
import type { BranchTip } from "../task/landing.js";
import type { GitUser } from "../task/ports.js";
import { amend, type Amendment, type ReadonlyRecords } from "../task/records.js";
import { hasOwnWork, labelOf, type TaskRow } from "../task/row.js";
import { checkoutAt, isIntact, removeCheckout, type Checkout } from "./checkout.js";
import type { Pool } from "./pool/pool.js";
import { isVisible, readWork } from "./read-work.js";
import { deleteKeepingRefs, filesRef, refOwner, workRef } from "./refs.js";
import { saveWork } from "./save-work.js";
import { usualPathOf } from "./siblings.js";
import { restoreSwapped } from "./swapped-files.js";
import { scratchOf, type WorkspacePorts } from "./workspace.js";

/** A conversation has one worktree. Its current state is in the record of the newest task that used it. */
export interface WorktreeOwner {
  id: string;
  worktree: Worktree;
}

export interface WorktreesPorts extends WorkspacePorts {
  home: string;
  pool: Pool;
  /** Updates what earlier releases left in a directory's repository. */
  migrate: (directory: string, user: GitUser) => Promise<void>;
  isAttached: (conversation: string) => boolean;
  log: (line: string) => void;
}

const amendWorktree = (id: string, worktree: Worktree): Amendment =>
  amend(id, { type: "worktree", worktree });

/**
 * Keeps the conversations' worktrees between tasks. Lock order: the conversation first, then the working tree.
 * The generators yield what must be journalled before their next change on disk; run them with `commitEach`.
 */
export class Worktrees {
  readonly conversationLock = new KeyedMutex();
  /** For reading or changing a user's working tree, by its root. */
  readonly treeLock = new KeyedMutex();
  readonly records: ReadonlyRecords;
  readonly pool: Pool;
  readonly home: string;
  readonly git: WorkspacePorts["git"];
  private readonly folder: string;

  constructor(private readonly ports: WorktreesPorts) {
    this.records = ports.records;
    this.pool = ports.pool;
    this.home = ports.home;
    this.git = ports.git;
    this.folder = join(ports.home, "worktrees");
  }

  async open(directory: string, user: GitUser): Promise<Repository> {
    await this.ports.migrate(directory, user);
    const repo = await openRepository(await this.git(directory, user));
    refuseEditedScripts(this.records, repo);
    return repo;
  }

  async checkoutOf({ root, path }: Worktree, user: GitUser): Promise<Checkout> {
    return checkoutAt(await this.open(root, user), path);
  }

  pathOf(conversation: string): string {
    return join(this.folder, conversation);
  }

  blank({ conversation, directory }: TaskSpec, root: string): Worktree {
    return {
      root,
      userBranch: "",
      path: this.pathOf(conversation),
      prefix: prefixIn(root, directory),
      ...refOwner(conversation),
      steps: [],
    };
  }

  /** The record without a checkout. It must be journalled before the slot goes to another owner. */
  withoutFiles(conversation: string, worktree: Worktree): Worktree {
    return { ...worktree, visible: undefined, path: this.pathOf(conversation) };
  }

  /** Removes a checkout, or keeps it for later tasks if it is a slot. */
  async vacate(path: string, owner: string): Promise<void> {
    await (this.pool.holds(path) ? this.pool.release(path, owner) : removeCheckout(path));
  }

  /** The conversation's tasks that had the worktree, oldest first. */
  usersOf(conversation: string): TaskRow[] {
    return this.records.rows.conversation(conversation)?.worktreeUsers ?? [];
  }

  ownerOf(conversation: string): WorktreeOwner | undefined {
    const id = this.usersOf(conversation).at(-1)?.id;
    const worktree = id && this.records.state(id).worktree;
    return id && worktree ? { id, worktree } : undefined;
  }

  /** The branch that the conversation's work last went to, unless that was the user's files. */
  landedOn(conversation: string): BranchTip | undefined {
    const id = this.usersOf(conversation).findLast(({ wasMerged }) => wasMerged)?.id;
    return id === undefined ? undefined : this.records.state(id).landedOn;
  }

  isInUse(conversation: string, exceptBy?: string): boolean {
    return (
      this.ports.isAttached(conversation) ||
      (this.records.rows.conversation(conversation)?.tasks ?? []).some(
        ({ id, endedAt }) => endedAt === undefined && id !== exceptBy,
      )
    );
  }

  /** Saves a person's edits since the last task ended. The caller holds the conversation's lock. */
  async *saveHandEdits(
    conversation: string,
    user: GitUser,
  ): AsyncGenerator<Amendment, WorktreeOwner | undefined> {
    const owner = this.ownerOf(conversation);
    if (!owner || !isVisible(owner.worktree) || !isIntact(owner.worktree.path)) return owner;
    const { id, worktree } = owner;
    const checkout = await this.checkoutOf(worktree, user);
    await restoreSwapped(checkout, scratchOf(this.records, id), worktree);
    const reading = await readWork(checkout, scratchOf(this.records, id), worktree);
    const saved = await saveWork(checkout, worktree, reading, this.records.state(id).spec);
    if (saved.worktree !== worktree) yield amendWorktree(id, saved.worktree);
    if (reading.from !== reading.to && this.records.state(id).verification)
      yield amend(id, { type: "stale" });
    await saved.finish();
    return this.ownerOf(conversation);
  }

  /** Removes a worktree that holds no unmerged work, and its ref if that keeps none. Never throws. */
  removeIfUnused(conversation: string, clientEnv: Environment): AsyncGenerator<Amendment, void> {
    return this.conversationLock.during(conversation, this.removeIfUnusedLocked(conversation, { clientEnv }));
  }

  /** `ending` is a task that is about to end, and so does not count as using the worktree. */
  async *removeIfUnusedLocked(
    conversation: string,
    user: GitUser,
    ending?: string,
  ): AsyncGenerator<Amendment, void> {
    if (this.isInUse(conversation, ending)) return;
    try {
      const owner = yield* this.saveHandEdits(conversation, user);
      if (owner) yield* this.removeSaved(conversation, owner, user);
    } catch (error) {
      this.logKept(conversation, error);
    }
  }

  /** For a worktree that was just saved: removes its folder, and then its ref, unless they hold work. */
  async *removeSaved(
    conversation: string,
    { id, worktree }: WorktreeOwner,
    user: GitUser,
  ): AsyncGenerator<Amendment, void> {
    const keepsCheckout = worktree.stranded || (worktree.visible && hasOwnWork(worktree, conversation));
    if (keepsCheckout || (!worktree.tip && !existsSync(worktree.path))) return;
    try {
      const repo = await this.open(worktree.root, user);
      // A half-removed checkout must never be read as work that deleted files.
      const emptied = this.withoutFiles(conversation, worktree);
      if (worktree.visible || emptied.path !== worktree.path) yield amendWorktree(id, emptied);
      await Promise.all([
        this.vacate(worktree.path, conversation),
        updateRefs(repo.git, { [filesRef(worktree)]: undefined }),
      ]);
      if (worktree.steps.length > 0 || worktree.keepBranch) return;
      await updateRefs(repo.git, { [workRef(worktree)]: undefined });
      yield amendWorktree(id, {
        ...emptied,
        tip: undefined,
        conflicts: undefined,
        undecided: undefined,
        replaced: undefined,
      });
    } catch (error) {
      this.logKept(conversation, error);
    }
  }

  /** Removes the slots that a crash left without an owner. Returns the conversations whose worktree may be unused. */
  sweep(): string[] {
    const slots = this.pool.all();
    for (const { path, owner, key } of slots)
      if (owner === undefined ? !key : this.isDisowned(path, owner))
        this.pool.destroy(path).catch((error: unknown) => this.logKept(path, error));
    const owners = slots.flatMap(({ owner }) => owner ?? []);
    return [...(existsSync(this.folder) ? readdirSync(this.folder) : []), ...owners].filter(
      (conversation) => {
        const owner = this.usersOf(conversation).at(-1);
        return owner && !owner.unmerged;
      },
    );
  }

  /** Whether the owner's record no longer names the slot. False if that record cannot be read. */
  private isDisowned(path: string, owner: string): boolean {
    const isKnown = this.records.rows.conversation(owner) !== undefined && !this.isInUse(owner);
    return (
      isKnown && orNothing(() => usualPathOf(this.ownerOf(owner)?.worktree.path ?? "") !== path) === true
    );
  }

  /** Removes a worktree with its work. The ref goes back to the work of the task that remains, if there is one. */
  async *drop(
    conversation: string,
    { id, worktree }: WorktreeOwner,
    remainingId: string | undefined,
    user: GitUser,
  ): AsyncGenerator<Amendment, void> {
    const remaining = remainingId === undefined ? undefined : this.records.state(remainingId).worktree;
    if (remainingId && remaining)
      yield amendWorktree(remainingId, {
        ...this.withoutFiles(conversation, remaining),
        stranded: undefined,
      });
    if (this.pool.holds(worktree.path)) yield amendWorktree(id, this.withoutFiles(conversation, worktree));
    const repo = await this.open(worktree.root, user).catch(() => undefined);
    await this.vacate(worktree.path, conversation);
    if (!repo) return;
    await updateRefs(repo.git, { [workRef(worktree)]: remaining?.tip });
    if (!remaining) await deleteKeepingRefs(repo, worktree);
  }

  private logKept(conversation: string, error: unknown): void {
    this.ports.log(`kept the worktree of ${conversation}: ${messageOf(error)}`);
  }
}

/**
 * Worktrees and merges need the user's filters, whose scripts a sandboxed task in place can edit. A file's change
 * time says whether it may have, and no program can set that back.
 */
function refuseEditedScripts(records: ReadonlyRecords, { root, programs }: Repository): void {
  const couldWrite = ({ id }: TaskRow): boolean => {
    const { spec, permission, isSandboxed } = records.state(id);
    const isInPlace = !spec.landing && spec.options.isolation !== "worktree";
    const isHere = isInside(root, spec.directory) || isInside(spec.directory, root);
    return isInPlace && isHere && (permission === "sandboxed" || isSandboxed === true);
  };
  for (const script of scriptsIn(root, programs)) {
    const changedAt = statOf(script)?.ctimeMs ?? 0;
    const task = records.rows
      .all()
      .filter(
        ({ startedAt = Infinity, endedAt = Infinity }) => startedAt <= changedAt && changedAt <= endedAt,
      )
      .find(couldWrite);
    if (task)
      throw new Refusal(
        "invalid_state",
        `Your git runs ${relative(root, script)} outside the sandbox, and it was changed while the sandboxed task ${labelOf(task)} worked in your files. Once that has ended, undo it, or read the script and save it again.`,
      );
  }
}
