import { defer, EMPTY, of } from "rxjs";
import { someOf } from "../system/text.js";
import { fail, type TaskEvent } from "../task/events.js";
import type { Check } from "../task/run/until-accepted.js";

/** First, so that no other check gives a false reason for a folder that is gone. */
export const workspaceIntact: Check = {
  after({ workspace, task }) {
    workspace.requireIntact(task.state);
    return EMPTY;
  },
};

const MISSING = "It ended without the output that output_schema asks for.";

export const outputSchema: Check = {
  after: ({ task: { state } }) =>
    !state.spec.kind && state.spec.options.output_schema && state.structuredOutput === undefined
      ? of(fail("no_output", MISSING))
      : EMPTY,
};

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
