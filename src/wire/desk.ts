// What the dashboard shows, beside the tools' answers.
import type { Answers } from "./answers.js";
import type { Overview } from "./resources.js";

export type DeskRow = Answers["get_report"]["tasks"][number] & {
  conversation: string;
  /** Its tasks, oldest first. */
  members: string[];
  /** Of the newest. */
  status: string;
  unmerged?: true;
  /** How many conversations its last merge brought, if that can be undone. */
  undoes?: number;
  /** Why its latest landing, which aimed at `branch` and checked with `verify`, left it out. */
  held?: { reason: string; detail: string; isFixable?: boolean; branch?: string; verify?: string };
};

export interface Desk {
  rows: DeskRow[];
  omitted: number;
  allowance?: Answers["get_report"]["allowance"];
}

export interface ReviewedFile {
  path: string;
  change: string;
  from?: string;
  /** A binary file has no counts. */
  added?: number;
  removed?: number;
  /** Absent if it has to be asked for. */
  patch?: string;
  isTest: boolean;
  isSuspect: boolean;
}

export interface Review {
  /** The files are what a merge would write, and not only the task's own changes. */
  isMerge: boolean;
  /** Differs if the merge would. */
  digest: string;
  obstacle?: "conflict" | "unresolved" | "ignored";
  conflicts: string[];
  notes: string[];
  /** The task's own, for a person to correct. */
  commands: { setup?: string; verify?: string };
  files: ReviewedFile[];
}

/** What the dashboard pushes to its page. Unless `isWhole`, `tasks` holds only those that changed, and `desk` is there if it did. */
export interface PageUpdate extends Overview {
  desk?: Desk;
  isWhole?: boolean;
  removed?: string[];
  isConnected: boolean;
}
