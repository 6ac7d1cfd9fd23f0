import { defer, EMPTY, of } from "rxjs";
import { someOf } from "../system/text.js";
import { fail, type TaskEvent } from "../task/events.js";
import { goalShown } from "../task/run/run-agent.js";
import type { Check } from "../task/run/until-accepted.js";
import type { CheckRun } from "./check-run.js";
import { protect, protectBeforeVerify } from "./protect.js";
import { prove } from "./prove/prove.js";
import { verify } from "./verify.js";

/** First, so that no other check gives a false reason for a folder that is gone. */
const workspaceIntact: Check<CheckRun> = {
  after({ worktree, task }) {
    worktree?.requireIntact(task.state);
    return EMPTY;
  },
};

const MISSING = "It ended without the output that output_schema asks for.";

const outputSchema: Check<CheckRun> = {
  after: ({ task: { state } }) =>
    !state.spec.kind && state.spec.options.output_schema && state.structuredOutput === undefined
      ? of(fail("no_output", MISSING))
      : EMPTY,
};

/** Fails a task that was given conflicts to resolve, and left some. */
const conflictMarkers: Check<CheckRun> = {
  after(run) {
    const { worktree } = run.task.state;
    if (!worktree?.conflicts) return EMPTY;
    return defer(async (): Promise<TaskEvent> => {
      const left = (await run.worktree?.unresolvedConflicts(run)) ?? [];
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

/** In order. A failure by any of them wins over a retry that an earlier one asked for. */
export const CHECKS: Check<CheckRun>[] = [
  workspaceIntact,
  protectBeforeVerify,
  verify,
  protect,
  outputSchema,
  goalShown,
  conflictMarkers,
  prove,
];
