import { Git } from "../git/git.js";
import { KeyedMutex } from "../process/keyed-mutex.js";
import { daemonPrefix, type Environment, MARKER_VARIABLE } from "../process/marker.js";
import type { SettingsSource } from "../settings/settings.js";
import { TaskStore } from "../store/task-store.js";
import { Queue } from "./queue.js";

/** What every operation on one home's tasks shares. */
export class Core {
  readonly store: TaskStore;
  readonly queue: Queue;
  /** For a conversation's worktree. Taken before a tree's turn, never after. */
  readonly conversationTurns = new KeyedMutex();
  /** For reading or changing a user's working tree, by its root. */
  readonly treeTurns = new KeyedMutex();
  /** Conversations that a person has open in a terminal. */
  readonly attached = new Set<string>();
  readonly markerPrefix: string;

  constructor(
    readonly home: string,
    readonly settings: SettingsSource,
    readonly log: (line: string) => void,
  ) {
    this.markerPrefix = daemonPrefix(home);
    this.store = new TaskStore(home, log);
    this.queue = new Queue(this);
  }

  markerOf(id: string): string {
    return this.markerPrefix + id;
  }

  /** Marked as ours, so that it does not work on after a crash, but as no task's, so that a stop does not cut it short. */
  git(directory: string, env: Environment): Git {
    return Git.in(directory, { ...env, [MARKER_VARIABLE]: this.markerOf("git") });
  }

  /** A folder for files that are only needed while git works for a task. */
  scratchOf(id: string): string {
    return this.store.journal.sidePath(id, "scratch");
  }
}
