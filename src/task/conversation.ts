import { distinctCaveats } from "./caveats.js";
import { isUnmerged, type TaskRow } from "./row.js";
import { addUsd } from "./spend.js";

/** A follow-up adds to the caveats before it: a fix has no reason to repeat them. */
export const caveatsOf = (tasks: readonly TaskRow[]): string[] | undefined =>
  distinctCaveats(tasks.flatMap(({ caveats = [] }) => caveats));

/** The tasks that share a session and a checkout. It never changes: the catalogue makes a new one when a task does. */
export class Conversation {
  /** The id of its first task. */
  readonly id: string;
  readonly newest: TaskRow;

  /** Oldest first. */
  constructor(readonly tasks: readonly [TaskRow, ...TaskRow[]]) {
    this.id = tasks[0].conversation;
    this.newest = tasks.at(-1) ?? tasks[0];
  }

  get name(): string | undefined {
    return this.tasks.findLast(({ name }) => name)?.name;
  }

  /** Its oldest task that has not ended. */
  get unfinished(): TaskRow | undefined {
    return this.tasks.find(({ endedAt }) => endedAt === undefined);
  }

  /** The tasks that have used its worktree. The last one's record holds the worktree's current state. */
  get worktreeUsers(): TaskRow[] {
    return this.tasks.filter(({ hasWorktree }) => hasWorktree);
  }

  get hasUnmergedWork(): boolean {
    return Boolean(isUnmerged(this.worktreeUsers.at(-1) ?? this.newest));
  }

  /** The ids that its tasks named in `after`. */
  get after(): string[] {
    return [...new Set(this.tasks.flatMap(({ after = [] }) => after))];
  }

  get costUsd(): number | undefined {
    const costs = this.tasks.flatMap(({ costUsd }) => costUsd ?? []);
    return costs.length > 0 ? costs.reduce(addUsd) : undefined;
  }
}
