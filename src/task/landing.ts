import type { Details, Fact, Guard } from "../system/fact.js";

/** What a landing was asked to do. */
export interface LandingPlan {
  /** The conversations whose work is to land. */
  tasks: string[];
  branch?: string;
  fixes: boolean;
  accept: Guard[];
  isDryRun: boolean;
}

export interface LandedTask {
  task_id: string;
  name?: string;
  commit?: string;
}

export type HoldReason =
  "unfinished" | "suspect" | "conflict" | "private" | "branch_behind" | "breaks_check" | "depends_on_held";

export interface HeldTask extends Fact<HoldReason> {
  task_id: string;
  name?: string;
}

/** The next action for a hold that a subagent can be paid to fix. */
export const FIXABLE: Details = { next: [{ do: "land", fixes: true }] };

export const isFixable = (hold: Fact | undefined): boolean => hold?.next?.some(({ fixes }) => fixes) ?? false;

/** The branch that work landed on, and the commit that it got. */
export interface BranchTip {
  branch: string;
  commit: string;
}

/** Stored before a branch is moved, so that after a crash the branch itself says whether these landed. */
export interface PendingLanding extends BranchTip {
  root: string;
  landed: LandedTask[];
  steps: string[];
}
