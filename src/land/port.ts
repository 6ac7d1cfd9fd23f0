import type { CheckRun } from "../check/check-run.js";
import type { Fact } from "../system/fact.js";
import type { Step } from "../system/git/trees.js";
import type { Base, TaskSpec } from "../task/events.js";
import type { HoldReason, LandingPlan } from "../task/landing.js";
import type { TaskOptions } from "../task/options.js";
import type { Procedure } from "../task/procedure.js";
import type { TaskRecords } from "../task/records.js";
import type { Run } from "../task/run/run.js";
import type { TaskState } from "../task/state.js";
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
  /** For a branch: where it is now, if it exists. `commit` is newer if the branch has to catch up. */
  tip?: string;
}

/**
 * One conversation's work on top of the layers before it. `folded` are those whose conflicts it resolved, and
 * whose work it therefore includes.
 */
export interface Layer extends Version {
  unit: Unit;
  folded: Unit[];
  steps: Step[];
}

/** Where a landing combines and checks work, and what it writes it to. */
export interface LandingSite {
  /** Completes a write that a crash cut short. */
  recover(): Procedure;
  units(): Promise<Unit[]>;
  unit(conversation: string): Promise<Unit | undefined>;
  target(units: Unit[]): Promise<Target>;
  apply(target: Target, onto: Version, unit: Unit, steps: Step[]): Promise<Version | Fact<HoldReason>>;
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
  changedPaths(from: Version, to: Version): Promise<string[]>;
  /** Whether a commit is in the version's history. */
  contains(version: Version, commit: string): Promise<boolean>;
  /** The user's files that the work started with, and that no commit held. */
  untrackedUnder(unit: Unit): Promise<string[]>;
  linksBack(script: string): Promise<LinkBack[]>;
  /** Writes the layers to the target. Returns false, having written nothing, if the target changed meanwhile. */
  write(target: Target, layers: Layer[]): Procedure<boolean>;
  close(): Promise<void>;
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
  base: Base;
  sharedChecks?: string[];
}

/** A landing's ports. It has no agent of its own. */
export interface LandingRun extends Omit<Run, "agent" | "workspace">, Pick<CheckRun, "checkLock"> {
  plan: LandingPlan;
  site: LandingSite;
  /** Continues a conversation on top of a base, and resolves when that task has ended. */
  continueTask: (fix: Fix) => Promise<TaskState>;
}
