import { factText, type Details, type ErrorCode, type Failure } from "./fact.js";

/** An error meant for a client. Its message is the fact's text. */
export class Refusal extends Error {
  readonly fact: Failure;

  constructor(
    readonly code: ErrorCode,
    cause: string,
    details: Details = {},
  ) {
    super(factText({ cause, ...details }));
    this.fact = { code, cause, ...details };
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

export const toFailure = (error: unknown, fallback: ErrorCode): Failure =>
  error instanceof Refusal ? error.fact : { code: causeIn(error)?.[2] ?? fallback, cause: explain(error) };
