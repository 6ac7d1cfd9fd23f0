import type { Guard } from "./status.js";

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

export interface HeldTask {
  task_id: string;
  name?: string;
  reason: "unfinished" | "suspect" | "conflict" | "private" | "breaks_check" | "depends_on_held";
  detail: string;
  isFixable?: boolean;
}

/** Where work went that is not in the user's files. */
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
