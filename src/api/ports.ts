import type { MergeIntents } from "../land/merge/merge-intent.js";
import type { Environment } from "../system/process/environment.js";
import type { TaskSpec } from "../task/events.js";
import type { Scheduler } from "../task/scheduler.js";
import type { SettingsSource } from "../task/settings.js";
import type { TaskStore } from "../task/store/task-store.js";
import type { OldRefs } from "../work/old-refs.js";
import type { Workspace } from "../work/workspace.js";
import type { Worktrees } from "../work/worktrees.js";
import type { Caller } from "./caller.js";

/** What the daemon hands to the operations. */
export interface Ports {
  store: TaskStore;
  scheduler: Scheduler;
  settings: SettingsSource;
  worktrees: Worktrees;
  oldRefs: OldRefs;
  merges: MergeIntents;
  workspaceOf: (spec: Pick<TaskSpec, "options">) => Workspace;
  sandboxes: { require: (env: Environment, cli?: string) => Promise<void> };
  log: (line: string) => void;
}

/** An operation names the ports that it uses, and gets the client that asked. */
export type Needs<Name extends keyof Ports> = Pick<Ports, Name> & { caller: Caller };
