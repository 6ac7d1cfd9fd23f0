// Every project's conversations as a live view: sent whole once, and then as changes. The page folds it too, so it needs nothing of Node.
import type { Allowance } from "../task/events.js";
import { inReportOrder } from "../task/status.js";
import type { ConversationView } from "./conversation-view.js";

export interface Overview {
  /** What needs someone comes first. */
  rows: ConversationView[];
  /** How many older conversations are left out. */
  omitted: number;
  /** How many tasks there are. */
  total: number;
  /** Dollars by local day. */
  spend: Record<string, number>;
  /** The daemon's own, which counts for the budget. */
  today: string;
  /** Those on which some spending may be missing. */
  shortDays: string[];
  dailyBudgetUsd?: number;
  allowance?: Allowance[];
}

/** Unless it `isWhole`, `rows` holds only those that changed. */
export interface OverviewChange extends Omit<Overview, "omitted"> {
  isWhole?: true;
  omitted?: number;
  removed?: string[];
}

export const NO_OVERVIEW: Overview = { rows: [], omitted: 0, total: 0, spend: {}, today: "", shortDays: [] };

export function foldOverview(last: Overview, { isWhole, removed = [], ...change }: OverviewChange): Overview {
  const replaced = new Set([...removed, ...change.rows.map(({ conversation }) => conversation)]);
  const kept = isWhole ? [] : last.rows.filter(({ conversation }) => !replaced.has(conversation));
  return {
    ...change,
    omitted: change.omitted ?? last.omitted,
    rows: [...kept, ...change.rows].sort(inReportOrder),
  };
}
