import type { Action, Details, ErrorCode, Fact, Failure } from "../system/fact.js";
import type { LineCount } from "../system/git/diff.js";
import type { Span, Step } from "../system/git/trees.js";
import type { Denial } from "../system/sandbox/denials.js";
import type { SandboxSettings } from "../system/sandbox/settings.js";
import { clip, oneLine } from "../system/text.js";
import type {
  Aim,
  BranchRecord,
  BranchTip,
  HeldTask,
  Fault,
  LandedTask,
  LandingPlan,
  PendingLanding,
} from "./landing.js";
import type { Permission, TaskOptions } from "./options.js";

export type Origin = "agent" | "person";

/** What was asked for. It never changes, and never holds an environment. */
export interface TaskSpec {
  id: string;
  /** Position among all tasks of the home; clocks can go back. */
  seq: number;
  /** The id of the conversation's first task. */
  conversation: string;
  resumedFrom?: string;
  project: string;
  /** Where the user meant it to work; a worktree mirrors this place. */
  directory: string;
  cli: string;
  origin: Origin;
  /** The ceiling in the environment of the client that asked. */
  clientCeiling: Permission;
  /** Hash of the credentials, so that a client who is billed elsewhere does not start the task unasked. */
  account?: string;
  /** The cost of the earlier tasks whose work this one finishes. It counts toward `max_budget_usd`. */
  spentBefore?: number;
  /** How often its work has been continued after a crash without anyone asking. */
  continuations?: number;
  summary: string;
  goal?: string;
  /** Set on a task that uses no model. */
  kind?: "verify" | "landing";
  landing?: LandingPlan;
  /** What its worktree starts from, in place of the user's files as they are by then. */
  base?: Base;
  /** Without a `base`, its worktree starts from this branch as it is by then. */
  aim?: Aim;
  options: TaskOptions;
  projectFile?: FromProjectFile;
  /** Its `setup` and `verify` run in the sandbox, whatever its subagent may do. */
  isSandboxed?: true;
  /** Its `verify` is a default, which a task that cannot write skips. */
  hasDefaultVerify?: boolean;
  /** The commands that it shares with the rest of a plan. Their tests may go on failing as they did before it. */
  sharedChecks?: string[];
  /** Set on a task whose work is put on top of what it is to join, to resolve conflicts or mend a break. */
  resolve?: { exclude: string[]; askedBy?: { landing: string; hold: Fault } };
}

/** What a task took from the project file when it was dispatched. */
export interface FromProjectFile {
  path: string;
  /** The path from the task's directory to the folder that the file's globs are relative to. */
  toBase: string;
  /** The options that nothing overrode. */
  applied: (keyof TaskOptions)[];
  /** The file's `setup` and `verify`. The user has trusted them, so they may run under any ceiling. */
  commands: string[];
  sandbox?: SandboxSettings;
  /** What a trial allows on top of that, to find the setting that the project needs. */
  trying?: SandboxSettings;
}

export interface Base {
  commit: string;
  /** The user's commit that the base was made from, and the branch that they were on. */
  userCommit?: string;
  userBranch: string;
  /** Ids of the unmerged steps that the commit already contains. */
  holds?: string[];
}

export interface Ending {
  status: "completed" | "failed" | "stopped" | "interrupted";
  error?: Failure;
}

export interface Waiting {
  status: "queued" | "blocked";
  activity: string;
  resumeAt?: number;
  /** Set if it waits for someone to act. */
  next?: Action[];
}

export type InputRequest =
  | { id: string; type: "permission"; tool: string; input: unknown }
  | { id: string; type: "question"; questions: unknown[] };

export interface Decision {
  allow: boolean;
  answers?: Record<string, string>;
  message?: string;
}

export interface Message {
  id: string;
  text: string;
  interrupt?: boolean;
}

/** One `result` of the CLI, with this task's own share of the cost. */
export interface Turn {
  text?: string;
  costUsd?: number;
  sessionCostUsd?: number;
  turns: number;
  durationMs: number;
  denials: Denial[];
  structuredOutput?: unknown;
}

export type Billing = "api_key" | "subscription" | "overage" | "provider";

/** What is left of one of a subscription's limits. */
export interface Allowance {
  limit: string;
  left_percent: number;
  resets_at?: string;
}

/** Why a task goes back to the queue, and until when. With no flag set, its whole account has hit a usage limit. */
export interface Pause {
  resumeAt: number;
  /** The limit holds only for this family of models. */
  model?: string;
  /** The API failed, which holds up no other task. */
  isOutage?: true;
  /** The limit is reached and paid overage is available, but `allow_overage` is off. */
  isOverage?: true;
  /** `daily_budget_usd` is spent. The task goes on as soon as the budget has room. */
  isDailyBudget?: true;
}

export interface Judgement {
  verdict: "pending" | "met" | "not_met" | "impossible" | "unknown";
  reason?: string;
}

export interface Verification {
  /** True also where only the tests of `still_failing` fail. */
  passed: boolean;
  attempts: number;
  /** This, `output` and `log` are from the first command that failed, or else the last one that ran tests. */
  exit_code?: number;
  output: string;
  /** The file that holds the whole output. */
  log?: string;
  /** Why it failed, in one line. */
  cause?: string;
  /** The failing tests. Like the other lists of tests, it has at most `MAX_NAMES`. */
  failing?: string[];
  /** The failing tests that were excused, since they fail without the work too. */
  still_failing?: string[];
  /** It failed, and then passed with nothing changed. */
  flaky?: true;
  flaky_tests?: string[];
  /** The files changed after it. */
  stale?: true;
  before?: "passed" | "failed";
  proof?: Proof;
  /** The tests that pass with the task's code and fail without it. */
  proved_by?: string[];
  findings?: Finding[];
  commands?: CommandSummary[];
}

export const MAX_NAMES = 20;

/** Why a command cannot be a check, whatever the code is. */
export type Unusable = "not_found" | "watches";

export interface CommandSummary {
  command: string;
  passed: boolean;
  ms: number;
  tests?: TestCount;
  cause?: string;
  unusable?: Unusable;
}

export type Proof = "proved" | "unproved" | "suspect";

export interface Finding {
  kind: "tests_changed" | "check_changed" | "fewer_tests" | "wrong_copy";
  detail: string;
  /** The changed files that it is about. */
  files?: string[];
  tests?: string[];
}

/** From a test runner's summary. Skipped tests are in neither. */
export interface TestCount {
  passed: number;
  failed: number;
}

/** What came of one run of a check. */
export interface CheckOutcome {
  passed: boolean;
  /** The failing tests that a plan excuses. */
  excused?: string[];
}

export interface Aside {
  /** Where the subagent left the commit: a branch, a tag, a stash or a detached HEAD. */
  name: string;
  commit: string;
  /** It could not be copied into the user's repository. */
  isStranded?: true;
}

/** The working tree whose files were noted before the task began. */
export interface Baseline {
  root: string;
}

export interface Worktree {
  /** The user's working tree, and the branch that it was on. */
  root: string;
  userBranch: string;
  userCommit?: string;
  /** That commit with the user's uncommitted changes. */
  userFiles?: string;
  path: string;
  /** The task's directory, relative to `path` and `root`. */
  prefix: string;
  branch: string;
  /** The commit at the conversation's ref: its work, without what `setup` changed. */
  tip?: string;
  /** The commit that the files were last known to match. Absent while there is no usable checkout. */
  visible?: string;
  /** The HEAD of the worktree's own repository, if that differs from `visible`. */
  ownHead?: string;
  /** Hash of the setup command and its input files when setup last ran here. */
  setupKey?: string;
  /** `setup` ran a second time, so our list of the files that it made is out of date. */
  isSetUpAgain?: boolean;
  /** The files before a check ran. Set until the check's own output has been told from the work. */
  beforeCheck?: string;
  steps: Step[];
  /** Steps that were replaced by one in `steps`, which resolved their conflicts. */
  replaced?: Step[];
  /** The files lack some of the steps, so the next task starts from the user's files again. */
  isOutdated?: boolean;
  /** What judged its steps suspect: the commands, and the globs of the tests. Nothing less can clear that. */
  suspectBy?: string[];
  /** Files whose conflicts the subagent must resolve. */
  conflicts?: string[];
  /** Conflicted files that can hold no markers, such as binaries. Each has a signature, which changes once a side is chosen. */
  undecided?: Record<string, string>;
  /** Commits that the subagent left beside its files, such as a stash. */
  aside?: Aside[];
  /** The folder must be kept: it holds changes that a commit cannot, such as those in a nested repository. */
  stranded?: boolean;
  /** Files were left out of its steps, so the conversation's ref stays. */
  keepBranch?: boolean;
}

/** A merge into the user's files. Its commit holds them as they were after it, and its first parent as before. */
export interface Merge extends Span {
  commit: string;
  /** The task that the caller named. */
  task: string;
  /** The branch that the user was on. */
  branch?: string;
  /** What it left out of its steps. */
  rest?: Step[];
}

/** The size of all of a conversation's unmerged work. */
export interface WorkSize {
  files: number;
  added: number;
  removed: number;
}

/** Path to fingerprint; `null` for a file that must not exist. */
export type Fingerprints = Record<string, string | null>;

export type TaskEvent =
  | { type: "created"; spec: TaskSpec; prompt: string }
  | ({ type: "waiting" } & Waiting)
  | { type: "started" }
  | { type: "lowered"; permission: Permission }
  | { type: "sandboxed" }
  | { type: "denied"; denial: Denial }
  | { type: "worktree"; worktree: Worktree }
  | { type: "baseline"; baseline: Baseline }
  | { type: "guarded"; files: Fingerprints; userFiles?: Fingerprints }
  | { type: "violated"; files: Fingerprints }
  | { type: "spawned"; role: "agent" | "command"; pid: number; identity?: string }
  | { type: "exited"; isUnpriced?: true }
  | { type: "spent"; costUsd: number; sessionCostUsd?: number }
  | { type: "billed"; billing: Billing }
  | { type: "allowance"; allowance: Allowance[] }
  | { type: "session"; id: string; billing?: Billing }
  | { type: "log"; text: string }
  | { type: "text"; text: string }
  | { type: "warning"; fact: Fact }
  | { type: "touched"; path: string }
  | { type: "turn"; turn: Turn }
  | { type: "background"; commands: string[] }
  | { type: "requested"; request: InputRequest }
  | { type: "answered"; id: string; decision: Decision }
  | { type: "withdrawn"; id: string }
  | { type: "steered"; message: Message }
  | { type: "delivered"; ids: string[] }
  | { type: "listening"; open: boolean }
  | { type: "judged"; judgement: Judgement }
  | { type: "earlier"; text: string }
  | { type: "finished" }
  | { type: "prechecked"; outcome: CheckOutcome }
  | { type: "verified"; verification: Verification; tests?: TestCount }
  | { type: "stale" }
  | ({ type: "limited" } & Pause)
  /** `aliveAt`: when the daemon that ran an interrupted task was last known to run. */
  | ({ type: "ending"; aliveAt?: number } & Ending)
  | { type: "changed"; files: string[]; lines?: LineCount; size?: WorkSize; fault?: string }
  | ({ type: "ended" } & Ending)
  | { type: "reported" }
  | { type: "dismissed" }
  | { type: "merged"; steps: string[]; merge?: Merge; onto?: BranchTip }
  | { type: "landing"; pending?: PendingLanding }
  | { type: "landed"; tasks: LandedTask[]; record?: BranchRecord }
  | { type: "held"; tasks: HeldTask[] }
  | { type: "considered"; tasks: string[] }
  | { type: "undone" }
  | { type: "unmerged"; commit: string; steps: Step[] };

/** An event as it is folded and stored. `n` numbers log lines from 1. */
export type Stamped = TaskEvent & { at: number; n?: number };

export interface LogLine {
  n: number;
  text: string;
}

/** What a subagent can produce without end. The journal stores it only up to a cap. */
export const isProgress = ({ type }: TaskEvent): boolean =>
  type === "log" || type === "text" || type === "touched" || type === "background" || type === "denied";

// With the replay buffer's length, this bounds a task's log in memory.
const LOG_LINE_LENGTH = 300;

export const log = (text: string): TaskEvent => ({ type: "log", text: oneLine(text, LOG_LINE_LENGTH) });

export const fail = (code: ErrorCode, cause: string, details?: Details): TaskEvent => ({
  type: "ending",
  status: "failed",
  error: { code, cause, ...details },
});

export const deniedEvents = (denial: Denial): TaskEvent[] => [
  log(`the sandbox denied ${denial.tool}: ${clip(denial.input, 100)}. ${denial.fix}`),
  { type: "denied", denial },
];

export const warning = (fact: Fact): TaskEvent => ({ type: "warning", fact });

export function waitingOut({ resumeAt, model, isOutage, isOverage, isDailyBudget }: Pause): Waiting {
  if (isDailyBudget) return { status: "queued", activity: "waiting for tomorrow: daily_budget_usd is spent" };
  const limit = model
    ? `waiting for the weekly limit of ${model} to reset; with another model it would run now`
    : "waiting for the usage limit to reset";
  const activity = isOutage ? "waiting to try the API again (api_retries)" : limit;
  return {
    status: "queued",
    activity: isOverage ? `${activity} (allow_overage is off)` : activity,
    resumeAt,
  };
}
