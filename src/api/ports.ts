import type { MergeIntents } from "../land/merge/merge-intent.js";
import type { Environment } from "../system/process/environment.js";
import type { SandboxSettings } from "../system/sandbox/settings.js";
import type { TaskSpec } from "../task/events.js";
import type { TaskOptions } from "../task/options.js";
import type { Scheduler } from "../task/scheduler.js";
import type { SettingsSource } from "../task/settings.js";
import type { TaskStore } from "../task/store/task-store.js";
import type { Migration } from "../work/migration.js";
import type { DiffableWorkspace } from "../work/workspace.js";
import type { Worktrees } from "../work/worktrees.js";
import type { Caller } from "./caller.js";

/** A `.claude-orchestrator.json` that the user has trusted. */
export interface TrustedFile {
  path: string;
  defaults: TaskOptions;
  sandbox?: SandboxSettings;
}

export interface ProjectFiles {
  /** The file that holds for a directory, if any. Refuses one that is faulty or untrusted. */
  find(directory: string, project: string): TrustedFile | undefined;
  trust(path: string, digest: string): void;
}

/** What the daemon hands to the tools. */
export interface Ports {
  store: TaskStore;
  scheduler: Scheduler;
  settings: SettingsSource;
  worktrees: Worktrees;
  migration: Migration;
  merges: MergeIntents;
  workspaceOf: (spec: Pick<TaskSpec, "options">) => DiffableWorkspace;
  projectFiles: ProjectFiles;
  sandboxes: { require: (env: Environment, cli?: string) => Promise<void> };
  log: (line: string) => void;
}

/** A handler names the ports that it uses, and gets the client that asked. */
export type Needs<Name extends keyof Ports> = Pick<Ports, Name> & { caller: Caller };
