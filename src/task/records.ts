import type { Catalogue } from "./catalogue.js";
import type { TaskEvent } from "./events.js";
import type { TaskState } from "./state.js";

/** The home's tasks, for code that keeps their worktrees. */
export interface TaskRecords {
  rows: Catalogue;
  state(id: string): TaskState;
  /** Adds an event. It is on disk when this returns, or this throws and nothing has changed. */
  commit(id: string, event: TaskEvent): void;
  /** A place for one of a task's other files, removed with it. */
  fileOf(id: string, name: string): string;
}
