import { catchError, concat, defer, EMPTY, of } from "rxjs";
import { waitingOut, warning, type Pause, type TaskEvent } from "../task/events.js";
import { explain } from "../task/failure.js";
import type { TaskState } from "../task/state.js";
import { applyCeiling } from "./apply-ceiling.js";
import { conflictMarkers } from "./checks/conflict-markers.js";
import { outputSchema } from "./checks/output-schema.js";
import { protect, protectBeforeVerify, reportProtected } from "./checks/protect.js";
import { prove } from "./checks/prove.js";
import { verify } from "./checks/verify.js";
import { workspaceIntact } from "./checks/workspace-intact.js";
import { withDeadline } from "./deadline.js";
import { goalShown } from "./goal-verdict.js";
import { precheck } from "./proof/precheck.js";
import { noWork, runAgent } from "./run-agent.js";
import { stage, type Run, type Stage } from "./run.js";
import { untilAccepted } from "./until-accepted.js";
import { warnIfUnchanged } from "./warn-if-unchanged.js";

// In order. A failure by any of them wins over a retry that an earlier one asked for.
const CHECKS = [
  workspaceIntact,
  protectBeforeVerify,
  verify,
  protect,
  outputSchema,
  goalShown,
  conflictMarkers,
  prove,
];

/** A task from getting its slot to giving it up. It never errors, and its last event is `ended` or `waiting`. */
export const runTask = (run: Run): Stage =>
  concat(
    start(run),
    applyCeiling(run),
    concat(
      prepare(run),
      precheck(run),
      untilAccepted(run, run.task.state.spec.kind ? noWork : runAgent, CHECKS),
      settle(run),
    ).pipe(withDeadline(run)),
    warnIfUnchanged(run),
    conclude(run),
  );

export const start = ({ task }: Pick<Run, "task">): Stage =>
  defer((): TaskEvent[] => (task.state.ending ? [] : [{ type: "started" }]));

const prepare = (run: Run): Stage => stage(run, "setup_failed", () => run.workspace.prepare(run));

/** It stopped for a usage limit or an outage, and goes back to the queue. */
const pauseOf = ({ ending, pause }: TaskState): Pause | undefined => (ending ? undefined : pause);

/** Records what the task changed, however it ended. Unlike other stages it runs after a stop or a crash too. */
const settle = (run: Run): Stage =>
  defer(() =>
    pauseOf(run.task.state) === undefined
      ? concat(
          reportProtected(run),
          defer(() => run.workspace.settle(run)),
        )
      : EMPTY,
  ).pipe(catchError((error) => of(warning({ code: "changes_unknown", cause: `Its changes could not be recorded: ${explain(error)}` }))));

export const conclude = ({ task }: Pick<Run, "task">): Stage =>
  defer((): TaskEvent[] => {
    const pause = pauseOf(task.state);
    if (pause) return [{ type: "waiting", ...waitingOut(pause) }];
    return [{ type: "ended", ...(task.state.ending ?? { status: "completed" }) }];
  });
