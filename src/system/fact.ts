// What went wrong or needs a look, as data. The tools, the terminal and the page each put it into their own words.
// The page uses this too, so it needs nothing of Node.

import { someOf } from "./text.js";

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

/** What keeps work from landing until it is accepted. */
export const GUARDS = ["unfinished", "other_branch", "suspect"] as const;
/** A merge runs no check, so it also stops at work that a landing found to break one. */
export const MERGE_GUARDS = [...GUARDS, "held"] as const;
export type Guard = (typeof MERGE_GUARDS)[number];

/** Something to do next: a tool call for the agent, a command in the terminal, a button on the page. */
export interface Action {
  do:
    | "continue"
    | "verify"
    | "diff"
    | "show"
    | "status"
    | "answer"
    | "merge"
    | "undo"
    | "land"
    | "push"
    | "resume"
    | "wait"
    | "stop"
    | "discard"
    | "list"
    | "report"
    | "dispatch";
  /** Default: the task that the fact is about. */
  task?: string;
  /** The tasks to land. */
  tasks?: string[];
  branch?: string;
  /** For `push`: the shell line, which is the same for every reader. With no remote it merges. */
  command?: string;
  /** The task option to correct. */
  option?: string;
  accept?: Guard;
  /** Files to leave out of a merge. */
  exclude?: string[];
  /** A subagent is paid to mend a conflict or a break. */
  fixes?: true;
}

export interface Fact<Code extends string = string> {
  code: Code;
  /** Whole sentences for any reader, so they name no tool. */
  cause: string;
  /** The files that it is about. `cause` names only the first few. */
  paths?: string[];
  /** What a subagent or a command said. It is shown as it is. */
  quote?: string;
  next?: Action[];
}

export type Failure = Fact<ErrorCode>;
export type Details = Pick<Fact, "paths" | "quote" | "next">;

export const CONTINUE: Details = { next: [{ do: "continue" }] };

/** A fact about some files, or none if there are no such files. */
export const aboutFiles = (
  code: string,
  paths: string[],
  cause: (names: string) => string,
  next?: Action[],
): Fact[] => (paths.length > 0 ? [{ code, cause: cause(someOf(paths)), paths, next }] : []);

export const factText = ({ cause, quote }: Pick<Fact, "cause" | "quote">): string =>
  quote ? `${cause}${quote.includes("\n") ? "\n" : " "}${quote}` : cause;

/** A look comes before the next action, and mending before a landing. Other actions are alternatives. */
const follows = ({ do: later }: Action, { do: earlier }: Action): boolean =>
  ["diff", "status", "show"].includes(earlier) || (earlier === "continue" && later === "land");

export const joinActions = (actions: Action[], word: (action: Action) => string): string | undefined =>
  actions
    .map((action, at) => {
      const before = actions[at - 1];
      return (!before ? "" : follows(action, before) ? ", then " : ", or ") + word(action);
    })
    .join("") || undefined;
