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
