import { join } from "node:path";
import type { Fact } from "../system/fact.js";
import type { LineCount } from "../system/git/diff.js";
import type { Step } from "../system/git/trees.js";
import type { Denial } from "../system/sandbox/denials.js";
import { oneLine, someOf } from "../system/text.js";
import type {
  Allowance,
  Baseline,
  Billing,
  CheckOutcome,
  Ending,
  Fingerprints,
  InputRequest,
  Judgement,
  Merge,
  Message,
  Pause,
  TaskSpec,
  TestCount,
  Verification,
  Waiting,
  WorkSize,
  Worktree,
} from "./events.js";
import type { BranchRecord, BranchTip, HeldTask, LandedTask, PendingLanding } from "./landing.js";
import { commandsIn, type GLOB_OPTIONS, type Permission } from "./options.js";
import { addUsd, type Spend } from "./spend.js";
import type { Status } from "./status.js";
import { broughtBy } from "./steps.js";

/** Everything known about a task: the fold of its events. */
export interface TaskState {
  spec: TaskSpec;
  permission: Permission;
  isSandboxed?: true;
  createdAt: number;
  updatedAt: number;
  startedAt?: number;
  endedAt?: number;
  /** Set while it holds no slot. */
  waiting?: Waiting;
  /** How it will end; the first cause wins. It is over once `endedAt` is set too. */
  ending?: Ending;
  /** How long it has run in earlier stretches, and when the current stretch began. */
  ranMs: number;
  runningSince?: number;
  /** When its latest finished stretches began and ended, for the timeline. */
  spans: [from: number, to: number][];
  /** Running time without the waits for an answer. This is what `timeout_seconds` limits. */
  workedMs: number;
  workingSince?: number;
  /** Milliseconds by what it was doing. */
  time: Partial<Record<Phase, number>>;
  pause?: Pause;
  /** The latest pause, which is kept after the task runs again. */
  lastPause?: Pause;
  /** How often a usage limit has sent it back, and how often the API has. */
  limitHits: number;
  outages: number;
  child?: { role: "agent" | "command"; pid: number; identity?: string };
  agentRan: boolean;
  session?: string;
  billing?: Billing;
  allowance?: Allowance[];
  logCount: number;
  /** The newest log line. It is forgotten when the CLI starts, since what it tells of is over by then. */
  lastLog?: string;
  text?: string;
  /** Whether `text` is a turn's last message, and not a remark during the turn. */
  isFinalText?: boolean;
  /** What earlier turns ended with. */
  earlierTexts: string[];
  /** The subagent ended its last round by itself, so only checks stand between its work and completion. */
  isFinished?: boolean;
  warnings: Fact[];
  touched: string[];
  background: string[];
  requests: InputRequest[];
  /** Accepted steering that has not reached the model. */
  inbox: Message[];
  /** The latest steering that has reached the model. */
  steering?: string[];
  listening: boolean;
  costUsd?: number;
  sessionCostUsd?: number;
  /** One of its processes ended without saying all that it had spent. */
  isCostShort?: true;
  spend: Spend;
  turns?: number;
  durationMs?: number;
  denials: Denial[];
  structuredOutput?: unknown;
  judgement?: Judgement;
  /** The check on the starting files. */
  precheck?: CheckOutcome;
  verification?: Verification;
  tests?: TestCount;
  worktree?: Worktree;
  mergedSteps: string[];
  /** The merges that can be undone, each with the steps that it took from this task. */
  merges: (Merge & { steps: Step[] })[];
  /** The branch that its work, or work that it started from, last landed on. */
  landedOn?: BranchTip;
  /** The ended tasks that a landing's last round dealt with. Only a landing has this and the next four fields. */
  considered?: string[];
  branchRecord?: BranchRecord;
  pendingLanding?: PendingLanding;
  landed?: LandedTask[];
  held?: HeldTask[];
  baseline?: Baseline;
  linesChanged?: LineCount;
  workSize?: WorkSize;
  guarded?: Fingerprints;
  /** The same files in the user's own tree, for a task that works elsewhere. */
  guardedUserFiles?: Fingerprints;
  violated?: Fingerprints;
  filesChanged?: string[];
  /** Why its changes could not be recorded. */
  diffFault?: string;
  /** It worked in place, and its changes were taken back. */
  isUndone?: true;
  reported: boolean;
  /** A person has seen how it ended, and wants nothing done about it. */
  isDismissed?: true;
}

export type Phase = "waiting" | "preparing" | "setup" | "model" | "checks";

export function phaseOf(state: TaskState): Phase {
  const { waiting, requests, child, baseline, worktree, agentRan, spec } = state;
  if (waiting || requests.length > 0) return "waiting";
  if (child) return child.role === "agent" ? "model" : worktree && !baseline ? "setup" : "checks";
  return spec.landing || (agentRan && checkOf(state)) ? "checks" : "preparing";
}

export const isOver = (state: TaskState): boolean => state.endedAt !== undefined;

/** Whether its stages should wind down. */
export const isHalted = (state: TaskState): boolean =>
  state.ending !== undefined || state.pause !== undefined;

export function statusOf(state: TaskState): Status {
  // A stop shows at once, since nothing can change that outcome; other endings show once they are stored.
  if (state.ending && (isOver(state) || state.ending.status === "stopped")) return state.ending.status;
  if (state.waiting) return state.waiting.status;
  return state.requests.length > 0 ? "needs_input" : "running";
}

export function activityOf(state: TaskState): string | undefined {
  if (isOver(state)) return undefined;
  if (state.ending) return "ending its processes";
  if (state.waiting) return state.waiting.activity;
  const [request] = state.requests;
  if (request)
    return request.type === "question"
      ? "waiting for an answer"
      : `waiting for permission to use ${request.tool}`;
  if (state.background.length > 0)
    return oneLine(`waiting on a background command: ${someOf(state.background, 3)}`, 300);
  return state.lastLog ?? (state.child?.role === "agent" ? "waiting for the model" : "starting");
}

export const elapsedMs = (state: TaskState, now: number): number =>
  state.ranMs + Math.max(0, now - (state.runningSince ?? now));

/** What counts toward its `max_budget_usd`. */
export const budgetUsed = ({ spec, costUsd = 0 }: TaskState): number =>
  addUsd(spec.spentBefore ?? 0, costUsd);

export function budgetLeft(state: TaskState): number | undefined {
  const budget = state.spec.options.max_budget_usd;
  return budget === undefined ? undefined : addUsd(budget, -budgetUsed(state));
}

/** Whether the daemon, the machine or the CLI went down or hung, which says nothing of the work. */
export const wasCutShort = (ending?: { status: Status; error?: { code: string } }): boolean =>
  ending?.status === "interrupted" || ["crashed", "stalled"].includes(ending?.error?.code ?? "");

export const turnsLeft = ({ spec, turns = 0 }: TaskState): number | undefined =>
  spec.options.max_turns === undefined ? undefined : spec.options.max_turns - turns;

const READING_RULE = /^(Read|Grep|Glob|WebFetch|WebSearch|AskUserQuestion)(\(|$)/;

export const canWrite = ({ permission, spec }: TaskState): boolean =>
  permission !== "read_only" && !spec.options.allowed_tools?.every((rule) => READING_RULE.test(rule));

/** The commands that check its work, if any. */
export function checkOf(state: TaskState): string[] | undefined {
  const { options, hasDefaultVerify, kind } = state.spec;
  const commands = commandsIn(options.verify);
  return commands.length > 0 && (kind || !hasDefaultVerify || canWrite(state)) ? commands : undefined;
}

/** The conversations whose suspect work a merge would bring. */
export function suspectsIn({ worktree, mergedSteps }: TaskState): string[] {
  const suspect = (worktree ? broughtBy(worktree) : []).filter(
    ({ id, suspect }) => suspect && !mergedSteps.includes(id),
  );
  return [...new Set(suspect.map(({ conversation }) => conversation))];
}

/** The folder that an option's globs are written for, from the task's directory. */
export const globBase = (
  { projectFile }: TaskSpec,
  option: (typeof GLOB_OPTIONS)[number] | "test_report",
): string => (projectFile?.applied.includes(option) ? projectFile.toBase : ".");

/** Where its processes run. */
export const directoryOf = ({ worktree, spec }: TaskState): string =>
  worktree ? join(worktree.path, worktree.prefix) : spec.directory;
