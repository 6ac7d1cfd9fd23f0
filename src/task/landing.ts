import type { Details, Fact, Guard } from "../system/fact.js";

/** A shell command, and its directory from the repository's root. */
export interface Command {
  prefix: string;
  script: string;
}

/** The branch that work is meant for. */
export interface Aim {
  branch: string;
  /** The user's branch, or a commit, at which a new one starts. */
  base: string;
}

/** What a landing was asked to do. */
export interface LandingPlan {
  /** The conversations whose work is to land. */
  tasks: string[];
  branch?: string;
  base?: string;
  /** It came with its tasks, so nobody may be there to see it land. */
  isBatch?: true;
  /** Its tasks were named, so their work lands even if it landed before and was dropped. */
  isNamed?: true;
  fixes: boolean;
  accept: Guard[];
  /** Ids of the steps that `accept` is about: the work as it was seen. A batch has none yet. */
  seenSteps?: string[];
  isDryRun: boolean;
  /** The project's `verify`. In older records it is the landing's own option, unless that was given. */
  projectChecks?: string[];
  /** The `verify` that came with it. */
  givenChecks?: string[];
  /** By conversation: the checks of earlier landings that held it. With no `prefix`, one runs in the landing's directory. */
  owedChecks?: Record<string, (Partial<KeptCheck> & { script: string })[]>;
}

/** Whether work lands as it passes. The user's files get one merge, at the end. */
export const isQueue = ({ branch, isDryRun }: LandingPlan): boolean => branch !== undefined && !isDryRun;

export interface LandedTask {
  task_id: string;
  name?: string;
  commit?: string;
}

export type HoldReason =
  "unfinished" | "suspect" | "conflict" | "private" | "branch_behind" | "breaks_check" | "depends_on_held";

/** The git hooks that judge a landed commit. */
export const HOOKS = ["pre-commit", "commit-msg"] as const;
export type Hook = (typeof HOOKS)[number];

/** What a fix is asked to mend. */
export type Fault = HoldReason | Hook;

export interface HeldTask extends Fact<HoldReason> {
  task_id: string;
  name?: string;
  /** The check that it broke. */
  check?: Command;
  /** The hook that refused its commit, which counts as a broken check. */
  hook?: Hook;
  /** Ids of the unmerged steps that were held. Older records have none. */
  steps?: string[];
  /** For `depends_on_held`: the conversations that it builds on. */
  under?: string[];
}

/** A check that a branch keeps. `isGiven`: it came with a `land`, so a later one may replace it. */
export interface KeptCheck extends Command {
  isGiven?: true;
  /** It was given for one task, so none of its failures is excused. */
  isOwn?: true;
  /** The task that brought it. If the user drops that work, its own check goes too. */
  task?: string;
}

/** A branch as a landing left it. Whether that still holds is for git to say. */
export interface BranchRecord extends BranchTip {
  /** The user's branch that it follows, or a commit if they were on none. */
  base: string;
  /** The user's commit under the first of ours. */
  fork: string;
  /** It holds only our commits on top of `fork`. */
  isOurs: boolean;
  /** What `commit` passed. */
  checks: KeptCheck[];
  setups: Command[];
  /** Why our commits could not be signed, if they should be. */
  unsigned?: string;
}

/** The next action for a hold that a subagent can be paid to fix. */
export const FIXABLE: Details = { next: [{ do: "land", fixes: true }] };

export const isFixable = (hold: Fact | undefined): boolean => hold?.next?.some(({ fixes }) => fixes) ?? false;

/** Whether a landing's failure says only that it held work. Any other is its own, such as a missing command. */
export const sumsUpHolds = (failure: Fact | undefined): boolean => failure?.next?.[0]?.do === "report";

/** The branch that work landed on, and the commit that it got. */
export interface BranchTip {
  branch: string;
  commit: string;
}

/** Stored before a branch is moved, so that after a crash the branch itself says whether these landed. */
export interface PendingLanding extends BranchTip {
  landed: LandedTask[];
  steps: string[];
  record?: BranchRecord;
}
