import { defer, EMPTY } from "rxjs";
import { fail, type TaskEvent } from "../../task/events.js";
import { someOf } from "../../task/wording.js";
import type { Check } from "../until-accepted.js";

/** Fails a task that was given conflicts to resolve, and left some. */
export const conflictMarkers: Check = {
  after(run) {
    const { worktree } = run.task.state;
    if (!worktree?.conflicts) return EMPTY;
    return defer(async (): Promise<TaskEvent> => {
      const left = await run.workspace.unresolvedConflicts(run);
      return left.length === 0
        ? { type: "worktree", worktree: { ...worktree, conflicts: undefined, undecided: undefined } }
        : fail(
            "verify_failed",
            `Conflict markers remain in ${someOf(left, 20)}, or no side was chosen there.`,
{ paths: left },
          );
    });
  },
};
