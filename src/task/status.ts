export const STATUSES = [
  "queued",
  "blocked",
  "running",
  "needs_input",
  "completed",
  "failed",
  "stopped",
  "interrupted",
] as const;
export type Status = (typeof STATUSES)[number];

/** A conversation's state in a report, in the order of how much it needs someone. */
export const REPORT_STATES = [
  "needs_input",
  "failed",
  "partial",
  "look",
  "ready",
  "working",
  "waiting",
  "landed",
  "done",
] as const;
export type ReportState = (typeof REPORT_STATES)[number];

type Ranked = { state: ReportState; seq: number; kind?: string };
const sumsUp = ({ kind }: Ranked): number => Number(kind === "landing");

/** Within a state, a landing comes before its tasks, and otherwise the newest first. */
export const inReportOrder = (a: Ranked, b: Ranked): number =>
  REPORT_STATES.indexOf(a.state) - REPORT_STATES.indexOf(b.state) || sumsUp(b) - sumsUp(a) || b.seq - a.seq;
