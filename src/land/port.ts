import type { CheckRun } from "../check/check-run.js";
import type { CommandResult } from "../check/result.js";
import type { Fact } from "../system/fact.js";
import type { Step } from "../system/git/trees.js";
import type { Base, TaskSpec, Waiting } from "../task/events.js";
import type { Aim, BranchRecord, Fault, HeldTask, HoldReason, LandingPlan } from "../task/landing.js";
import type { TaskOptions } from "../task/options.js";
import type { Procedure } from "../task/procedure.js";
import type { TaskRecords } from "../task/records.js";
import type { Run } from "../task/run/run.js";
import type { BranchStart } from "../work/branch-start.js";
import type { LinkBack } from "../work/links-back.js";
import type { NewCheckout } from "../work/new-checkout.js";
import type { Worktrees } from "../work/worktrees.js";
import type { MergeIntents } from "./merge/merge-intent.js";
import type { Unit } from "./unit.js";

/** A commit and its tree. */
export interface Version {
  commit: string;
  tree: string;
}

/** What a landing adds to. */
export interface Target extends Version {
  userCommit?: string;
  userBranch: string;
  /** The landing's directory, from the repository's root. */
  prefix: string;
  onBranch?: BranchStart;
  /** Set if `commit` has yet to be checked, as after a rebuild: what it is built on, whose failures are old. */
  under?: Version;
  /** What the user should know of the branch as it is now. */
  warnings?: Fact[];
}

/**
 * One conversation's work on top of the layers before it. `folded` are those whose conflicts it resolved, and
 * whose work it therefore includes.
 */
export interface Layer extends Version {
  unit: Unit;
  folded: Unit[];
  steps: Step[];
  /** Its commit's message, once hooks have accepted it. */
  message?: string;
}

export type Hold = Omit<HeldTask, "task_id" | "name">;

/** Runs commands as a landing's checks are run. */
export interface CommandRunner {
  /** A worktree of the version with `setup` done, or the failure of that. */
  prepare(version: Version): Procedure<string | CommandResult>;
  /** Runs once. */
  runHook(script: string, folder: string, options: { isAlone: boolean }): Procedure<CommandResult>;
}

/** Where a landing combines and checks work, and what it writes it to. */
export interface LandingSite {
  /** Completes a write that a crash cut short. */
  recover(): Procedure;
  /** What the plan's tasks still wait for, if any can go on. */
  waitsFor(): Waiting | undefined;
  units(): Promise<Unit[]>;
  target(units: Unit[]): Promise<Target>;
  /** The branch rebuilt on the user's newer commits, if it lacks some and may be rewritten. */
  caughtUp(target: Target): Promise<Target | undefined>;
  /** Makes named work unmerged again if it landed and the target lacks it. Says whether there was any. */
  restoreDropped(target: Target, units: Unit[]): Promise<boolean>;
  apply(target: Target, onto: Version, unit: Unit, steps: Step[]): Promise<Version | Fact<HoldReason>>;
  /** For a branch: the layer as the user's commit hooks leave it, or their refusal. */
  putToHooks(target: Target, onto: Version, layer: Layer, runner: CommandRunner): Procedure<Layer | Hold>;
  /**
   * If a branch lacks commits that the layer's work started from: the hold that says so, and the layer with those
   * commits added, unless they conflict with it.
   */
  behind(target: Target, layer: Layer): Promise<{ hold: Fact<HoldReason>; caughtUp?: Version } | undefined>;
  /** Gives the landing a clean worktree of the version. `setUpAs` names the task whose `setup` result it may reuse. */
  checkOut(
    version: Version,
    hasUnmerged: boolean,
    setUpAs?: { spec: TaskSpec; prefix: string },
  ): Promise<NewCheckout>;
  /** Whether a task of the plan has a worktree that can be reused, and no other like it is free. */
  lacksSpareWorktree(): boolean;
  changedPaths(from: Pick<Version, "tree">, to: Version): Promise<string[]>;
  /** Whether the version has the work of a landed commit. */
  contains(version: Version, commit: string): Promise<boolean>;
  /** The user's files that the work started with, and that no commit holds. */
  untrackedUnder(target: Target, unit: Unit): Promise<string[]>;
  linksBack(script: string): Promise<LinkBack[]>;
  /** Writes the layers to the target. Returns false, having written nothing, if the target changed meanwhile. */
  write(target: Target, layers: Layer[], passed: Pick<BranchRecord, "checks" | "setups">): Procedure<boolean>;
  /** Gives back its worktree. Until the `last` round it keeps the commits that a fix may start from. */
  close(isLast: boolean): Promise<void>;
}

export interface SitePorts {
  store: TaskRecords;
  worktrees: Worktrees;
  merges: MergeIntents;
}

/** What a conversation is asked to mend. */
export interface Fix {
  id: string;
  message: string;
  options: TaskOptions;
  hold: Fault;
  sharedChecks?: string[];
  /** What it starts from: a commit, or the branch as it is by then. */
  base?: Base;
  aim?: Aim;
}

/** A landing's ports. It has no agent of its own. */
export interface LandingRun
  extends Omit<Run, "agent" | "workspace">, Pick<CheckRun, "checkLock" | "startingRuns"> {
  plan: LandingPlan;
  site: LandingSite;
  /** Resolves once the follow-up is stored. */
  startFix: (fix: Fix) => Promise<void>;
  stopFixes: () => Promise<void>;
}
