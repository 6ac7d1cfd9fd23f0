import { rm } from "node:fs/promises";
import type { ObservableInput } from "rxjs";
import type { Shell } from "../check/shell.js";
import type { Fact } from "../system/fact.js";
import type { FileDiff } from "../system/git/diff.js";
import type { Git } from "../system/git/git.js";
import type { Environment } from "../system/process/environment.js";
import type { Fingerprints, TaskEvent } from "../task/events.js";
import type { TaskView } from "../task/live-task.js";
import type { TaskRecords } from "../task/records.js";
import type { TaskState } from "../task/state.js";
import type { History } from "../task/store/history.js";
import type { Comparison } from "./comparison.js";
import type { LinkBack } from "./links-back.js";

/** Whom git runs for. */
export interface GitUser {
  clientEnv: Environment;
  /** Fires at a stop or a timeout, after which git gets only a few seconds. */
  signal?: AbortSignal;
}

/** What a workspace uses of a task's run. */
export interface Job extends GitUser {
  task: TaskView;
  shell: Shell;
  history: History;
}

/** Where a task works: in the user's own tree, or in a worktree. */
export interface Workspace {
  /** Refuses a directory that cannot have such a workspace. */
  admit(directory: string, env: Environment): Promise<void>;
  prepare(job: Job): ObservableInput<TaskEvent>;
  /** Notes the files as the subagent finds them, unless `prepare` has. */
  noteBaseline(job: Job): ObservableInput<TaskEvent>;
  /** Variables that the subagent needs in order to work here. */
  agentEnvironment(state: TaskState): Environment;
  /** Throws if the place where the task works is gone. */
  requireIntact(state: TaskState): void;
  /** Around a check's command, so that what it writes is not taken for the task's work. */
  beforeCheck(job: Job): ObservableInput<TaskEvent>;
  afterCheck(job: Job): ObservableInput<TaskEvent>;
  /** Stands for `setup` and its inputs as they are now, if it has any here. */
  setupKey(job: Job): Promise<string | undefined>;
  /** The installed files that are no longer as `setup` made them, where that is known. */
  editedInstall(job: Job): Promise<string[]>;
  /** What could make a check here test the user's own tree instead. */
  linksBack(job: Job, script: string): ObservableInput<LinkBack>;
  /** The work against the files that it started from. Only a worktree can show those again. */
  compare(job: Job): Promise<Comparison | undefined>;
  /** Records what the task changed. */
  settle(job: Job): ObservableInput<TaskEvent>;
  /** A task's own changes so far, until `settle` has stored them. */
  liveDiff(state: TaskState, env: Environment): Promise<FileDiff[]>;
  /** What a reader of its diff should know. Throws if it can have none. */
  diffNote(state: TaskState): Fact | undefined;
  fingerprint(directory: string, globs: string[]): Promise<Fingerprints>;
  unresolvedConflicts(job: Job): Promise<string[]>;
  /** Whether a dispatch answers at once, since preparing takes a while. */
  isSlowToPrepare: boolean;
}

export interface WorkspacePorts {
  records: TaskRecords;
  git: (directory: string, user: GitUser) => Promise<Git>;
}

/** A folder for files that are only needed while git works for a task. */
export const scratchOf = (records: TaskRecords, id: string): string => records.fileOf(id, "scratch");

export async function removeScratch(records: TaskRecords, { spec, startedAt }: TaskState): Promise<void> {
  if (startedAt !== undefined) await rm(scratchOf(records, spec.id), { recursive: true, force: true });
}
