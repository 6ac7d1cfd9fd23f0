import type { Failure } from "../task/failure.js";

export const TASKS_URI = "orchestrator://tasks";
export const OVERVIEW_URI = "orchestrator://overview";

/** A request beside MCP's own: the connection holds the conversation until it closes. */
export const ATTACH_METHOD = "orchestrator/attach";

/** Its answer: the task that is in the way, or how to open the conversation. */
export type Attachment =
  { running: string } | { cli: string; args: string[]; directory: string; note?: string };

/** Requests that only a person's client may make. No tool leads to them. */
export const TRUST_METHOD = "orchestrator/trust";
export const TRIAL_METHOD = "orchestrator/trial";
export const CLEAN_METHOD = "orchestrator/clean";
export const DESK_METHOD = "orchestrator/desk";
export const REVIEW_METHOD = "orchestrator/review";
export const DISMISS_METHOD = "orchestrator/dismiss";
export const RESUME_METHOD = "orchestrator/resume";

/** The answer to that. */
export interface Resumed {
  tasks: { task_id: string; resumed_from: string; name?: string }[];
  /** The new landings that follow them. */
  landings: string[];
  /** The tasks that were waiting for it, and now go on. */
  waiting: string[];
  billing?: string;
  refused: { task_id: string; error: Failure }[];
}

/** The key in a log's update notification under which a person's client gets the new lines. */
export const LINES_KEY = "orchestrator/lines";

export const taskUri = (id: string): string => `${TASKS_URI}/${id}`;
export const promptUri = (id: string): string => `${taskUri(id)}/prompt`;
export const logUri = (id: string): string => `${taskUri(id)}/log`;

export interface OverviewTask {
  id: string;
  seq: number;
  conversation: string;
  project: string;
  name?: string;
  summary: string;
  status: string;
  activity?: string;
  /** Of a live task; changes whenever there is more to read about it. */
  updatedAt?: number;
  errorCode?: string;
  createdAt: number;
  startedAt?: number;
  endedAt?: number;
  costUsd?: number;
  unpriced?: boolean;
  unmerged?: boolean;
  ranMs: number;
  spans: [from: number, to: number][];
  runningSince?: number;
  requestId?: string;
  resumedFrom?: string;
  after?: string[];
}

/** Every project's tasks at a glance, for the dashboard. */
export interface Overview {
  tasks: OverviewTask[];
  total: number;
  /** Dollars by local day. */
  spend: Record<string, number>;
  /** The daemon's own, which counts for the budget. */
  today: string;
  /** Those on which some spending may be missing. */
  shortDays: string[];
  dailyBudgetUsd?: number;
}
