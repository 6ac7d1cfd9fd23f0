// The branches that work landed on: what the journal says of each, and what git says now.
import { enclosingRoot } from "../system/git/repository.js";
import type { Environment } from "../system/process/environment.js";
import { oneLine } from "../system/text.js";
import type { LandedTask } from "../task/landing.js";
import type { ReadonlyRecords } from "../task/records.js";
import type { TaskState } from "../task/state.js";
import { readBranch, type BranchState, type Place } from "../work/branch-state.js";
import { landingsIn, tipsOf } from "../work/on-branch.js";
import { scratchOf } from "../work/workspace.js";
import { digestOf } from "./digest.js";
import type { Ports } from "./ports.js";
import { pushOf, type Push } from "./push-line.js";

/** Git is asked about a branch for this long after its last landing, so that old ones cost nothing. */
const WATCHED_MS = 14 * 24 * 3600_000;

export class Branch {
  /** Oldest first, without dry runs. */
  readonly landings: TaskState[] = [];
  /** The last commit of each conversation that landed here. */
  readonly commits = new Map<string, string>();
  /** Absent if git was not asked, or could not answer. */
  now?: BranchState;
  /** Only while it is ahead. */
  push?: Push;
  /** Why git could not answer. */
  problem?: string;

  constructor(
    readonly root: string,
    readonly name: string,
  ) {}

  /** Of the landing whose row speaks for it. */
  get newestId(): string | undefined {
    return this.landings.at(-1)?.spec.id;
  }

  /** The landings that left it somewhere, in the order in which they did. */
  get writers(): TaskState[] {
    const timeOf = ({ endedAt, updatedAt }: TaskState): number => endedAt ?? updatedAt;
    return this.landings.filter((one) => tipsOf([one]).length > 0).sort((a, b) => timeOf(a) - timeOf(b));
  }

  get landed(): LandedTask[] {
    return this.writers.flatMap(({ landed = [] }) => landed);
  }

  get baseName(): string | undefined {
    return this.now?.base === "HEAD" ? undefined : this.now?.base;
  }

  /** For a pull request. A title has no way to quote, so a mention or an issue's number loses its sign. */
  get title(): string {
    const [first, ...others] = this.now?.ahead ?? [];
    const subject = first?.subject.replaceAll(/\p{Cc}|\B@|[#!](?=\d)|\w+:\/\//gu, "");
    return oneLine(subject || this.name, 72) + (others.length > 0 ? ` (and ${others.length} more)` : "");
  }

  /** The landing that checked its tip, unless it has moved since. */
  get checkedBy(): TaskState | undefined {
    const last = this.writers.slice(-1);
    return tipsOf(last)[0] === this.now?.tip ? last[0] : undefined;
  }

  /** Whether it has work that the user's branch lacks. */
  get isAhead(): boolean {
    return this.now?.tip !== undefined && !this.now.isTakenIn;
  }

  /** Whether someone else has moved it since our last landing. */
  get needsCheck(): boolean {
    return this.isAhead && this.writers.length > 0 && !this.checkedBy;
  }

  /** Whether it still has commits that the user has squashed, and no landing has tried to rebuild it without them. */
  get needsRebuild(): boolean {
    const wasTried = this.checkedBy?.warnings.some(({ code }) => code === "old_commits");
    return Boolean(this.now?.hasSquashedPart) && !wasTried;
  }

  /** Whether a landing left its commits unsigned, and another would sign them. */
  get needsSigning(): boolean {
    return this.isAhead && !this.push?.isPushed && this.checkedBy?.branchRecord?.unsigned !== undefined;
  }

  /** `unknown`: git cannot say. Nothing if it was not asked. */
  placeOf(conversation: string): Place | "unknown" | undefined {
    if (!this.now && !this.problem) return undefined;
    return this.now?.places.get(this.commits.get(conversation) ?? "") ?? "unknown";
  }

  wasReverted(conversation: string): boolean {
    return this.now?.reverted.has(this.commits.get(conversation) ?? "") ?? false;
  }

  get needsLanding(): boolean {
    return this.needsCheck || this.needsRebuild || this.needsSigning;
  }

  subjectOf(conversation: string): string | undefined {
    return this.now?.landed.get(this.commits.get(conversation) ?? "")?.subject;
  }

  conversationsAt(place: Place | "unknown"): string[] {
    return [...this.commits.keys()].filter((conversation) => this.placeOf(conversation) === place);
  }

  /** How many conversations' work was taken off it, and not off an earlier branch of its name. */
  get droppedCount(): number {
    const { places, neverHad } = this.now ?? {};
    return [...this.commits.values()].filter((id) => places?.get(id) === "dropped" && !neverHad?.has(id))
      .length;
  }

  async ask({ store, worktrees }: Pick<Ports, "store" | "worktrees">, env: Environment): Promise<void> {
    const { root, name, commits, writers } = this;
    const [someTask] = [...commits.keys(), ...writers.map(({ spec }) => spec.id)];
    if (!someTask) return;
    const base =
      writers.findLast(({ branchRecord }) => branchRecord)?.branchRecord?.base ??
      [...commits.keys()]
        .flatMap((id) => store.rows.conversation(id)?.worktreeUsers ?? [])
        .map((row) => digestOf(store, row).userBranch)
        .findLast((userBranch) => userBranch && userBranch !== name);
    try {
      const { git } = await worktrees.open(root, { clientEnv: env });
      const landed = new Set([...this.landed.flatMap(({ commit }) => commit ?? []), ...commits.values()]);
      const scratch = scratchOf(store, someTask);
      // Nothing can have been dropped from a branch that a landing left with only our commits.
      const lastOurs = writers.findLastIndex(({ branchRecord }) => branchRecord?.isOurs);
      const [tips, ownTips] = [tipsOf(writers), tipsOf(writers.slice(Math.max(0, lastOurs)))];
      const now = await readBranch(git, scratch, { name, base, commits: [...landed], tips, ownTips });
      this.now = now;
      const ready = { name, base: this.baseName, title: this.title };
      if (now.tip && this.isAhead) this.push = await pushOf(git, scratch, { ...ready, tip: now.tip }, env);
    } catch {
      this.problem = `The repository ${root} ${enclosingRoot(root) === root ? "cannot be read" : "is gone"}.`;
    }
  }
}

/** Changes when a landing begins, writes, ends or is removed. */
const stampOf = (records: ReadonlyRecords): string =>
  landingsIn(records)
    .map((state) => [state.spec.id, state.endedAt, state.landed?.length, tipsOf([state])].join())
    .join();

export class Branches {
  /** By a landing's id, its branch; by a conversation's, the branch that its work last went to. */
  readonly byId = new Map<string, Branch>();
  private readonly byPlace = new Map<string, Branch>();
  private readonly stamp: string;

  /** From the journal alone. */
  constructor(private readonly records: ReadonlyRecords) {
    this.stamp = stampOf(records);
    for (const state of landingsIn(records)) {
      const { id, directory, landing } = state.spec;
      if (landing?.branch === undefined || landing.isDryRun) continue;
      const branch = this.at(enclosingRoot(directory) ?? directory, landing.branch);
      branch.landings.push(state);
      this.byId.set(id, branch);
      for (const { task_id, commit } of state.landed ?? [])
        if (commit) this.add(branch, records.rows.get(task_id)?.conversation ?? task_id, commit);
    }
  }

  /** For a report: with git's word on each branch of which a row may be shown. */
  static async ask(
    ports: Pick<Ports, "store" | "worktrees">,
    env: Environment,
    { project, since = Infinity }: { project?: string; since?: number },
  ): Promise<Branches> {
    const branches = new Branches(ports.store);
    const from = Math.min(since, Date.now() - WATCHED_MS);
    const wanted = new Set<Branch | undefined>();
    for (const conversation of ports.store.rows.conversations()) {
      const { endedAt = Infinity, kind, status, id, project: own } = conversation.newest;
      const isOpenLanding = kind === "landing" && status !== "completed" && !branches.isReplaced(id);
      if ((project ?? own) !== own || (endedAt < from && !isOpenLanding)) continue;
      // If its landing was discarded, a task's own record still says where it went. Its record says the same
      // when only the work that it started from has landed.
      const isOwn = !conversation.hasUnmergedWork && conversation.tasks.some((row) => row.hasChanges);
      const merged =
        isOwn && !branches.byId.has(conversation.id) && conversation.tasks.findLast((row) => row.wasMerged);
      const { root, landedOn } = (merged && digestOf(ports.store, merged)) || {};
      if (root && landedOn)
        branches.add(branches.at(root, landedOn.branch), conversation.id, landedOn.commit);
      wanted.add(branches.byId.get(conversation.id));
    }
    for (const branch of wanted) await branch?.ask(ports, env);
    return branches.isOutdated ? Branches.ask(ports, env, { project, since }) : branches;
  }

  get isOutdated(): boolean {
    return stampOf(this.records) !== this.stamp;
  }

  /** Whether a landing has ended, and a newer one speaks for its branch. */
  isReplaced(id: string): boolean {
    const { kind, endedAt } = this.records.rows.get(id) ?? {};
    const newest = this.byId.get(id)?.newestId ?? id;
    return kind === "landing" && endedAt !== undefined && newest !== id;
  }

  /** The conversations and landings whose rows would read differently by `earlier`. */
  changedSince(earlier: Branches): string[] {
    const ids = new Set([...this.byId.keys(), ...earlier.byId.keys()]);
    return [...ids].filter((id) => this.fingerprintOf(id) !== earlier.fingerprintOf(id));
  }

  private fingerprintOf(id: string): string {
    const branch = this.byId.get(id);
    const isItsRow = branch?.newestId === id;
    const whole = isItsRow && [
      branch.now,
      [...(branch.now?.places ?? [])],
      branch.checkedBy?.spec.id,
      branch.push,
    ];
    return JSON.stringify([
      whole,
      branch?.placeOf(id),
      branch?.subjectOf(id),
      branch?.wasReverted(id),
      branch?.now?.base,
      branch?.problem,
    ]);
  }

  private at(root: string, name: string): Branch {
    const key = JSON.stringify([root, name]);
    const branch = this.byPlace.get(key) ?? new Branch(root, name);
    this.byPlace.set(key, branch);
    return branch;
  }

  private add(branch: Branch, conversation: string, commit: string): void {
    branch.commits.set(conversation, commit);
    this.byId.set(conversation, branch);
  }
}
