import { catchError, concat, defer, EMPTY, of } from "rxjs";
import { explain } from "../../system/failure.js";
import { waitingOut, warning, type Pause, type TaskEvent } from "../events.js";
import { canWrite, checkOf, wasCutShort, type TaskState } from "../state.js";
import { applyCeiling } from "./apply-ceiling.js";
import { withDeadline } from "./deadline.js";
import { noWork, runAgent } from "./run-agent.js";
import { stage, type Run, type Stage } from "./run.js";
import { untilAccepted, type Check } from "./until-accepted.js";

/** A task from getting its slot to giving it up. It never errors, and its last event is `ended` or `waiting`. */
export const runTask = <R extends Run>(run: R, checks: Check<R>[]): Stage =>
  concat(
    start(run),
    applyCeiling(run),
    concat(
      prepare(run),
      ...checks.map(({ first }) => first?.(run) ?? EMPTY),
      untilAccepted(run, run.task.state.spec.kind ? noWork : runAgent, checks),
      settle(run, checks),
    ).pipe(withDeadline(run)),
    warnIfUnchanged(run),
    conclude(run),
  );

export const start = ({ task }: Pick<Run, "task">): Stage =>
  defer((): TaskEvent[] => (task.state.ending ? [] : [{ type: "started" }]));

const prepare = (run: Run): Stage => stage(run, "setup_failed", () => run.workspace.prepare?.(run) ?? EMPTY);

/** It stopped for a usage limit or an outage, and goes back to the queue. */
const pauseOf = ({ ending, pause }: TaskState): Pause | undefined => (ending ? undefined : pause);

/** Records what the task changed, however it ended. Unlike other stages it runs after a stop or a crash too. */
const settle = <R extends Run>(run: R, checks: Check<R>[]): Stage =>
  defer(() =>
    pauseOf(run.task.state) === undefined
      ? concat(
          ...checks.map(({ last }) => last?.(run) ?? EMPTY),
          defer(() => run.workspace.settle(run)),
        )
      : EMPTY,
  ).pipe(
    catchError((error) =>
      of(warning({ code: "changes_unknown", cause: `Its changes could not be recorded: ${explain(error)}` })),
    ),
  );

export const conclude = ({ task }: Pick<Run, "task">): Stage =>
  defer((): TaskEvent[] => {
    const pause = pauseOf(task.state);
    if (pause) return [{ type: "waiting", ...waitingOut(pause) }];
    return [{ type: "ended", ...(task.state.ending ?? { status: "completed" }) }];
  });

/** A check that passes says little of a task that did nothing. */
const warnIfUnchanged = (run: Pick<Run, "task" | "history">): Stage =>
  stage(run, "crashed", () => {
    const { state } = run.task;
    const isUnchanged = state.filesChanged?.length === 0 && !state.diffFault && state.agentRan;
    const wasDoneBefore = (): boolean => {
      const earlier = run.history.earlier(state.spec).map(({ id }) => run.history.state(id));
      const cutShort = earlier.slice(earlier.findLastIndex(({ ending }) => !wasCutShort(ending)) + 1);
      return cutShort.some(({ filesChanged }) => filesChanged?.length);
    };
    return isUnchanged && canWrite(state) && checkOf(state) && !wasDoneBefore()
      ? [
          warning({
            code: "unchanged",
            cause: "It changed no file, so verify passed on the files as it found them.",
          }),
        ]
      : [];
  });
