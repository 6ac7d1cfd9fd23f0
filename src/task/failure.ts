import type { Guard } from "./status.js";

export const ERROR_CODES = [
  "invalid_argument",
  "unknown_task",
  "invalid_state",
  "cli_not_found",
  "cli_not_started",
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
  "worktree_lost",
  "gave_up",
  "not_landed",
  "untrusted",
  "sandbox_unavailable",
  "disconnected",
] as const;

export type ErrorCode = (typeof ERROR_CODES)[number];

export interface Failure {
  code: ErrorCode;
  message: string;
  /** What `accept` would have to waive. */
  guard?: Guard;
}

/** An error meant for a client: its message names the cause and the next step. */
export class Refusal extends Error implements Failure {
  constructor(
    readonly code: ErrorCode,
    message: string,
    readonly guard?: Guard,
  ) {
    super(message);
  }
}

/** A project file that waits for a person's word, with what to show them. */
export class Untrusted extends Refusal {
  constructor(
    message: string,
    readonly file: { path: string; digest: string; lines: string[] },
  ) {
    super("untrusted", message);
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** The system's code for an error, such as `ENOENT`. */
export const errnoOf = (error: unknown): string | undefined => (error as { code?: string } | undefined)?.code;

// Node names the system's code, and git its description.
const CAUSES: [sign: RegExp, advice: string, code?: ErrorCode][] = [
  [
    /ENOSPC|EDQUOT|No space left on device|Disk quota exceeded/,
    "The disk is full. Free some space and try again.",
    "storage",
  ],
  [/EROFS|Read-only file system/, "The disk is read-only. Make it writable and try again.", "storage"],
  [
    /E[MN]FILE|Too many open files/,
    "Too many files are open. Raise the limit (ulimit -n) and restart the daemon, or lower max_concurrent.",
  ],
  [/EAGAIN|ENOMEM/, "The machine is out of memory or processes. Lower max_concurrent."],
  [
    /EACCES|EPERM|Permission denied|insufficient permission/,
    "That file or folder is read-only or closed to you. Check its permissions.",
  ],
];

const causeIn = (error: unknown): (typeof CAUSES)[number] | undefined =>
  CAUSES.find(([sign]) => sign.test(messageOf(error)));

/** What to do about a fault of the machine, if it is one. */
export const adviceOn = (error: unknown): string | undefined => causeIn(error)?.[1];

/** An error's message as whole sentences, with what to do about it where that is known. */
export const explain = (error: unknown): string =>
  error instanceof Refusal
    ? error.message
    : `${messageOf(error).replace(/\.?$/, ".")} ${adviceOn(error) ?? ""}`.trim();

export const toFailure = (error: unknown, fallback: ErrorCode): Failure => ({
  code: error instanceof Refusal ? error.code : (causeIn(error)?.[2] ?? fallback),
  message: explain(error),
  ...(error instanceof Refusal && error.guard && { guard: error.guard }),
});
