import { readFile, rm } from "node:fs/promises";
import type { ObservableInput } from "rxjs";
import { replaceWhole } from "../system/disk.js";
import type { Fact } from "../system/fact.js";
import { errnoOf } from "../system/failure.js";
import type { FileDiff } from "../system/git/diff.js";
import type { Git } from "../system/git/git.js";
import type { Environment } from "../system/process/environment.js";
import type { TaskEvent } from "../task/events.js";
import type { GitUser, Job, Workspace } from "../task/ports.js";
import type { ReadonlyRecords } from "../task/records.js";
import type { TaskState } from "../task/state.js";
import type { Comparison } from "./comparison.js";
import type { LinkBack } from "./links-back.js";

/** A workspace, with what it can show of a task's changes. */
export interface DiffableWorkspace extends Workspace {
  /** A task's own changes so far, until `settle` has stored them. */
  liveDiff(state: TaskState, env: Environment): Promise<FileDiff[]>;
  /** What a reader of its diff should know. Throws if it can have none. */
  diffNote?: (state: TaskState) => Fact | undefined;
}

/** What checks can ask of a worktree. A task in the user's own tree has none. */
export interface CheckedWorktree {
  /** Throws if the worktree is gone. */
  requireIntact(state: TaskState): void;
  /** Around a check's command, so that what it writes is not taken for the task's work. */
  beforeCheck(job: Job): ObservableInput<TaskEvent>;
  afterCheck(job: Job): ObservableInput<TaskEvent>;
  /** Hash of the setup command and its input files as they are now. */
  setupKey(job: Job): Promise<string | undefined>;
  /** Says whether `setup` builds from the code. If so its last build is gone, and it must run again. */
  clearBuild(job: Job): Promise<boolean>;
  /** The installed files that are no longer as `setup` made them, where that is known. */
  editedInstall(job: Job): Promise<string[]>;
  /** Links and settings that could make a check test the user's own tree instead. */
  linksBack(job: Job, script: string): Promise<LinkBack[]>;
  /** The work against the files that it started from. */
  compare(job: Job): Promise<Comparison | undefined>;
  unresolvedConflicts(job: Job): Promise<string[]>;
}

export interface WorkspacePorts {
  records: ReadonlyRecords;
  git: (directory: string, user: GitUser) => Promise<Git>;
}

/** A folder for files that are only needed while git works for a task. */
export const scratchOf = (records: ReadonlyRecords, id: string): string => records.fileOf(id, "scratch");

export async function removeScratch(records: ReadonlyRecords, { spec, startedAt }: TaskState): Promise<void> {
  if (startedAt !== undefined) await rm(scratchOf(records, spec.id), { recursive: true, force: true });
}

const pathOf = (records: ReadonlyRecords, id: string): string => records.fileOf(id, "diff.json");

/** An ended task's diff is stored, so that it outlives its worktree, its branch and later edits. */
export function storeDiff(records: ReadonlyRecords, id: string, files: FileDiff[]): void {
  if (files.length > 0) replaceWhole(pathOf(records, id), JSON.stringify(files));
}

export async function storedDiff(records: ReadonlyRecords, id: string): Promise<FileDiff[]> {
  try {
    return JSON.parse(await readFile(pathOf(records, id), "utf8")) as FileDiff[];
  } catch (error) {
    if (errnoOf(error) === "ENOENT") return [];
    throw error;
  }
}
