export const ERROR_CODES = [
  "invalid_argument",
  "unknown_task",
  "invalid_state",
  "cli_not_found",
  "not_permitted",
  "not_logged_in",
  "rate_limited",
  "model_not_found",
  "api_error",
  "max_turns",
  "budget",
  "timeout",
  "stalled",
  "no_work",
  "goal_not_met",
  "goal_unavailable",
  "session_not_found",
  "crashed",
  "storage",
  "setup_failed",
  "verify_failed",
  "protected_path",
  "no_output",
  "disconnected",
] as const;

export type ErrorCode = (typeof ERROR_CODES)[number];

export interface Failure {
  code: ErrorCode;
  message: string;
}

/** An error meant for a client: its message names the cause and the next step. */
export class Refusal extends Error implements Failure {
  constructor(
    readonly code: ErrorCode,
    message: string,
  ) {
    super(message);
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** The system's code for an error, such as `ENOENT`. */
export const errnoOf = (error: unknown): string | undefined => (error as { code?: string } | undefined)?.code;

export function toFailure(error: unknown, fallback: ErrorCode): Failure {
  if (error instanceof Refusal) return { code: error.code, message: error.message };
  const diskIsFull = errnoOf(error) === "ENOSPC" || errnoOf(error) === "EDQUOT";
  return diskIsFull
    ? { code: "storage", message: `The disk is full (${messageOf(error)}). Free some space and try again.` }
    : { code: fallback, message: messageOf(error) };
}
