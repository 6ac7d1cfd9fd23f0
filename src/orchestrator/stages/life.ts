import {
  concat,
  connect,
  defer,
  EMPTY,
  endWith,
  ignoreElements,
  merge,
  of,
  Subject,
  takeUntil,
  tap,
} from "rxjs";
import { withoutRepository } from "../../git/git.js";
import { withLoginPath } from "../../process/login-path.js";
import { ceilingFor, refuseForeignCommands } from "../../settings/ceiling.js";
import { log, type TaskEvent, waitingOutLimit } from "../../task/events.js";
import { stricter } from "../../task/options.js";
import type { TaskState } from "../../task/state.js";
import { agent } from "./agent.js";
import { noteBaseline } from "./baseline.js";
import { check } from "./check.js";
import { deadline } from "./deadline.js";
import { firstLeg } from "./leg.js";
import { prepareWorktree } from "./prepare.js";
import { settle } from "./settle.js";
import { later, type Run, type Stage, stage } from "./stage.js";

/** A task from getting its slot to giving it up. It never errors, and its last event is `ended` or `waiting`. */
export const life = (run: Run): Stage =>
  concat(
    defer(() => (run.task.state.ending ? EMPTY : of<TaskEvent>({ type: "started" }))),
    stage(run, "not_permitted", () => applyCeiling(run)),
    stage(run, "crashed", () =>
      later(async () => work({ ...run, env: withoutRepository(await withLoginPath(run.env)) })),
    ),
    settle(run),
    defer(() => conclusion(run.task.state)),
  );

function work(run: Run): Stage {
  const { task } = run;
  const baselineNoted$ = new Subject<never>();
  return concat(
    prepareWorktree(run),
    // The CLI boots while the baseline is taken, and gets its prompt only afterwards.
    stage(run, "crashed", () =>
      later(async () =>
        merge(
          agent(run, await firstLeg(run), baselineNoted$),
          noteBaseline(run).pipe(tap({ complete: () => baselineNoted$.complete() })),
        ),
      ),
    ),
    check(run),
  ).pipe(
    connect((event$) =>
      merge(
        event$,
        deadline(task.state$, task.state).pipe(takeUntil(event$.pipe(ignoreElements(), endWith(true)))),
      ),
    ),
  );
}

/** The ceiling may have come down since the dispatch, or the task may now run for another client. */
function applyCeiling({ core, task: { state }, env }: Run): TaskEvent[] {
  const settings = core.settings.strict();
  const ceiling = stricter(ceilingFor(settings, env), state.spec.clientCeiling);
  refuseForeignCommands(state.spec.options, ceiling, settings);
  const permission = stricter(state.permission, ceiling);
  return permission === state.permission
    ? []
    : [{ type: "lowered", permission }, log(`permission lowered to ${permission} by max_permission`)];
}

function conclusion({ ending, limitedUntil }: TaskState): TaskEvent[] {
  if (ending || limitedUntil === undefined)
    return [{ type: "ended", ...(ending ?? { status: "completed" }) }];
  return [{ type: "waiting", ...waitingOutLimit(limitedUntil) }];
}
