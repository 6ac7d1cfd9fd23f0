import { createHash } from "node:crypto";

/** Every process of a task inherits this variable, as `<home>.<daemon pid>.<task id>`. */
export const MARKER_VARIABLE = "CLAUDE_ORCHESTRATOR_TASK";

export type Environment = Record<string, string | undefined>;

/** Begins the marker of every process that any daemon of this home started. */
export const homePrefix = (home: string): string =>
  `${createHash("sha256").update(home).digest("hex").slice(0, 12)}.`;

export const daemonPrefix = (home: string): string => `${homePrefix(home)}${process.pid}.`;
