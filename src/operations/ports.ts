import type { Environment } from "../process/marker.js";
import type { Scheduler } from "../scheduler/scheduler.js";
import type { SettingsSource } from "../settings/settings.js";
import type { TaskStore } from "../store/task-store.js";
import type { TaskSpec } from "../task/events.js";
import type { MergeIntents } from "../workspace/merge-intent.js";
import type { OldRefs } from "../workspace/old-refs.js";
import type { Workspace } from "../workspace/workspace.js";
import type { Worktrees } from "../workspace/worktrees.js";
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
