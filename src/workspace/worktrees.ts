import { existsSync, readdirSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join, relative } from "node:path";
import { commitAt, currentBranch, openRepository, type Repository } from "../git/repository.js";
import { KeyedMutex } from "../process/keyed-mutex.js";
import type { Environment } from "../process/marker.js";
import type { TaskSpec, Worktree } from "../task/events.js";
import { messageOf } from "../task/failure.js";
import type { TaskRecords } from "../task/records.js";
import type { TaskRow } from "../task/row.js";
import { removeCheckout } from "./checkout.js";
import { scratchOf, type WorkspacePorts } from "./workspace.js";
import { pointBranch } from "./worktree-open.js";
import { saveWork } from "./worktree-save.js";

/** A conversation has one worktree. The record of its newest task that had it holds the truth about it. */
export interface WorktreeOwner {
  id: string;
  worktree: Worktree;
}

export interface WorktreesPorts extends WorkspacePorts {
  home: string;
  isAttached: (conversation: string) => boolean;
  log: (line: string) => void;
}

export const hasOwnWork = ({ steps, stranded }: Worktree, conversation: string): boolean =>
  stranded === true || steps.some((step) => step.conversation === conversation);

/** Keeps the conversations' worktrees between tasks. Lock order: the conversation first, then the working tree. */
export class Worktrees {
  readonly conversationLock = new KeyedMutex();
  /** For reading or changing a user's working tree, by its root. */
  readonly treeLock = new KeyedMutex();
  readonly records: TaskRecords;
  readonly git: WorkspacePorts["git"];
  private readonly folder: string;

  constructor(private readonly ports: WorktreesPorts) {
    this.records = ports.records;
    this.git = ports.git;
    this.folder = join(ports.home, "worktrees");
  }

  blank({ conversation, directory }: TaskSpec, root: string): Worktree {
    return {
      root,
      userBranch: "",
      path: join(this.folder, conversation),
      prefix: relative(root, directory),
      branch: `claude-orchestrator/${conversation}`,
      steps: [],
    };
  }

  /** The conversation's tasks that had the worktree, oldest first. */
  usersOf(conversation: string): TaskRow[] {
    return this.records.rows.conversation(conversation).filter(({ hasWorktree }) => hasWorktree);
  }

  ownerOf(conversation: string): WorktreeOwner | undefined {
    const id = this.usersOf(conversation).at(-1)?.id;
    const worktree = id && this.records.state(id).worktree;
    return id && worktree ? { id, worktree } : undefined;
  }

  isInUse(conversation: string, exceptBy?: string): boolean {
    return (
      this.ports.isAttached(conversation) ||
      this.records.rows
        .conversation(conversation)
        .some(({ id, endedAt }) => endedAt === undefined && id !== exceptBy)
    );
  }

  /** Commits what is new in the worktree. Returns the same object when nothing is. */
  async save({ id, worktree }: WorktreeOwner, env: Environment): Promise<Worktree> {
    if (!worktree.visible) return worktree;
    const { conversation, options, summary } = this.records.state(id).spec;
    const repo = await openRepository(this.git(worktree.root, env));
    return saveWork(
      repo,
      scratchOf(this.records, id),
      worktree,
      conversation,
      `${options.name ?? summary}\n\nTask ${id}`,
    );
  }

  /** Saves a person's edits since the last task ended. The caller holds the conversation's lock. */
  async saveLatest(conversation: string, env: Environment): Promise<WorktreeOwner | undefined> {
    const owner = this.ownerOf(conversation);
    const saved = owner && (await this.save(owner, env));
    if (owner && saved && saved !== owner.worktree) this.record(owner.id, saved);
    return this.ownerOf(conversation);
  }

  /** Removes a worktree that holds no unmerged work, and a branch that keeps none. Never throws. */
  removeUnused(conversation: string, env: Environment): Promise<void> {
    return this.conversationLock.run(conversation, () => this.removeUnusedLocked(conversation, env));
  }

  /** `ending` is a task that is about to end, and so does not count as using the worktree. */
  async removeUnusedLocked(conversation: string, env: Environment, ending?: string): Promise<void> {
    if (this.isInUse(conversation, ending)) return;
    try {
      const owner = await this.saveLatest(conversation, env);
      if (owner)
        for await (const next of this.removal(conversation, owner.worktree, env)) this.record(owner.id, next);
    } catch (error) {
      this.logKept(conversation, error);
    }
  }

  /** Removes what holds no work of a worktree that was just saved. Each state is yielded before it becomes true. */
  async *removal(conversation: string, worktree: Worktree, env: Environment): AsyncGenerator<Worktree> {
    const keepsCheckout = worktree.stranded || (worktree.visible && hasOwnWork(worktree, conversation));
    if (keepsCheckout || (!worktree.tip && !existsSync(worktree.path))) return;
    try {
      const repo = await openRepository(this.git(worktree.root, env));
      // A half-removed checkout must never be read as work that deleted files.
      if (worktree.visible) yield { ...worktree, visible: undefined };
      await removeCheckout(repo, worktree.path);
      if (worktree.steps.length > 0 || worktree.keepBranch) return;
      await deleteBranch(repo, worktree);
      yield { ...worktree, visible: undefined, tip: undefined, conflicts: undefined };
    } catch (error) {
      this.logKept(conversation, error);
    }
  }

  /** For the folders that a crash left behind. */
  removeAllUnused(env: Environment): void {
    for (const conversation of existsSync(this.folder) ? readdirSync(this.folder) : []) {
      const owner = this.usersOf(conversation).at(-1);
      if (owner && !owner.unmerged) void this.removeUnused(conversation, env);
    }
  }

  /** Drops a worktree, leaving the branch with the work of the task that remains, if any. */
  async discard(worktree: Worktree, remainingId: string | undefined, env: Environment): Promise<void> {
    const remaining = remainingId === undefined ? undefined : this.records.state(remainingId).worktree;
    if (remainingId && remaining)
      this.record(remainingId, { ...remaining, visible: undefined, stranded: undefined });
    const repo = await openRepository(this.git(worktree.root, env)).catch(() => undefined);
    if (!repo) return rm(worktree.path, { recursive: true, force: true });
    await removeCheckout(repo, worktree.path);
    if (remaining?.tip) await pointBranch(repo, worktree, remaining.tip);
    else await deleteBranch(repo, worktree);
  }

  private record(id: string, worktree: Worktree): void {
    this.records.commit(id, { type: "worktree", worktree });
  }

  private logKept(conversation: string, error: unknown): void {
    this.ports.log(`kept the worktree of ${conversation}: ${messageOf(error)}`);
  }
}

/** Leaves a branch that someone has moved or checked out: it is theirs now. */
async function deleteBranch({ git }: Repository, { branch, tip }: Worktree): Promise<void> {
  const ref = `refs/heads/${branch}`;
  const [commit, current] = await Promise.all([commitAt(git, ref), currentBranch(git)]);
  if (commit && commit === tip && current !== branch) await git.run(["update-ref", "-d", ref, commit]);
}
