// How a running task reaches the world. The rooms above implement these, and the daemon wires them in.
import type { Observable, ObservableInput } from "rxjs";
import type { Failure } from "../system/fact.js";
import type { Environment } from "../system/process/environment.js";
import type { Judgement, TaskEvent, Unusable } from "./events.js";
import type { ReadonlyTask } from "./live-task.js";
import type { History } from "./store/history.js";

/** A subscription's limit that has been reached. */
export interface UsageLimit {
  /** In milliseconds. */
  resetsAt?: number;
  /** The family of models that it holds for, if not for all. */
  model?: string;
}

/** The subscription's limit is reached, and the CLI goes on at the user's cost. */
export interface Overage extends UsageLimit {
  type: "overage";
}

/** One message to the subagent, and all the work that it causes. */
export interface Invocation {
  /** The session to resume, with its cost so far. Without one a new session begins. */
  session?: { id: string; costUsd?: number };
  parts: string[];
  /** A goal to pursue, and to get a verdict on. */
  goal?: string;
  /** Goes into the system prompt. */
  rules: string;
  changesSystemPrompt: boolean;
  /** The CLI boots at once, but gets the message only when this completes. */
  ready$: Observable<never>;
}

/** How an invocation ended. A task that was halted meanwhile gets none. */
export interface AgentEnd {
  type: "agent_end";
  failure?: Failure;
  usageLimit?: UsageLimit;
  isOutage?: boolean;
  judgement?: Judgement;
}

export type AgentEvent = TaskEvent | Overage | AgentEnd;
export type Agent = (invocation: Invocation) => Observable<AgentEvent>;

export interface ShellResult {
  type: "shell_result";
  /** Absent when it was ended, or never started. */
  code?: number;
  /** How it ended, in words: "exited with 1". */
  ending: string;
  unusable?: Unusable;
  output: string;
  log?: string;
}

export interface ShellOptions {
  /** The name, among the task's files, under which to keep its whole output. */
  log?: string;
  env?: Environment;
  /** In place of the task's directory. */
  cwd?: string;
  /** The checkout that `cwd` is in, if it is not the task's own. */
  folder?: string;
  /** Gets each line of its output, without colours. */
  onLine?: (line: string) => void;
}

/** Runs a command in a task's directory, until the task halts. The result comes last. */
export type Shell = (script: string, options?: ShellOptions) => Observable<TaskEvent | ShellResult>;

/** Whom git runs for. */
export interface GitUser {
  /** The environment of the client that asked. */
  clientEnv: Environment;
  /** Fires at a stop or a timeout, after which git gets only a few seconds. */
  signal?: AbortSignal;
}

/** The part of a task's run that a workspace uses. */
export interface Job extends GitUser {
  task: ReadonlyTask;
  shell: Shell;
  history: History;
}

/** Where a task works: in the user's own tree, or in a worktree. */
export interface Workspace {
  /** Runs before the CLI starts. */
  prepare?: (job: Job) => ObservableInput<TaskEvent>;
  /** Notes the files while the CLI starts, before it gets its prompt. */
  noteBaseline?: (job: Job) => ObservableInput<TaskEvent>;
  /** Records what the task changed. */
  settle: (job: Job) => ObservableInput<TaskEvent>;
}
