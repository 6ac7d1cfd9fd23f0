import { concat, concatMap, defer, EMPTY, merge, of, repeat, Subject, tap, type Observable } from "rxjs";
import type { Failure } from "../../system/fact.js";
import { plural } from "../../system/text.js";
import { fail, type TaskEvent } from "../events.js";
import { budgetLeft, isHalted, turnsLeft, type TaskState } from "../state.js";
import { stage, type Run, type Stage } from "./run.js";

const DEFAULT_RETRIES = 2;

/** A check's request for another try. */
export interface Rejection {
  type: "rejection";
  /** What the subagent is told. */
  feedback: string;
  /** What the task fails with if there is no other try. The reason for that is added. */
  failure: Failure;
  /** How often the check has run in this task. */
  attempts: number;
  /** Why another try would be of no use, if so. */
  hopeless?: Pick<Failure, "cause" | "next">;
}

/** A check passes by emitting neither a failure nor a rejection. */
export interface Check<R extends Run = Run> {
  /** Runs once, on the prepared files, before the CLI starts. */
  first?: (run: R) => Stage;
  /** Runs once, while the CLI starts, before it gets its prompt. */
  before?: (run: R) => Stage;
  /** Runs each time the subagent says that it is done. */
  after: (run: R) => Observable<TaskEvent | Rejection>;
  /** Runs once, however the task ends. */
  last?: (run: R) => Stage;
}

/** One round of the subagent's work: the first has no feedback. Its message waits for `ready$`. */
export type Work = (run: Run, feedback: string | undefined, ready$: Observable<never>) => Stage;

/** Lets the subagent work, checks its word for ourselves, and sends it back while a check rejects it. */
export const untilAccepted = <R extends Run>(run: R, work: Work, checks: Check<R>[]): Stage =>
  defer(() => {
    let rejection: Rejection | undefined;
    const keepRejection = (item: TaskEvent | Rejection): TaskEvent[] => {
      if (item.type !== "rejection") return [item];
      rejection ??= item;
      return [];
    };
    const round$ = defer(() => {
      const feedback = rejection?.feedback;
      rejection = undefined;
      return concat(
        feedback === undefined ? firstRound(run, work, checks) : work(run, feedback, EMPTY),
        ...checks.map(({ after }) =>
          stage(run, "verify_failed", () => after(run)).pipe(concatMap(keepRejection)),
        ),
        stage(run, "verify_failed", () => (rejection ? giveUp(run.task.state, rejection) : EMPTY)),
      );
    });
    return round$.pipe(repeat({ delay: () => (rejection && !isHalted(run.task.state) ? of(true) : EMPTY) }));
  });

/** The CLI boots while the files are noted as it finds them, and gets its prompt only afterwards. */
function firstRound<R extends Run>(run: R, work: Work, checks: Check<R>[]): Stage {
  const noted$ = new Subject<never>();
  const noting$ = stage(run, "crashed", () =>
    merge(run.workspace.noteBaseline?.(run) ?? EMPTY, ...checks.map(({ before }) => before?.(run) ?? EMPTY)),
  );
  return merge(work(run, undefined, noted$), noting$.pipe(tap({ complete: () => noted$.complete() })));
}

/** Fails the task unless a retry is allowed. */
function giveUp(state: TaskState, { failure, attempts, hopeless }: Rejection): TaskEvent[] {
  const because = (why: string, next?: Failure["next"]): TaskEvent[] => [
    fail(failure.code, `${failure.cause} ${why}`.trim(), { next }),
  ];
  if (hopeless) return because(hopeless.cause, hopeless.next);
  if (state.spec.kind) return because("");
  if (attempts > (state.spec.options.verify_retries ?? DEFAULT_RETRIES))
    return because(`It failed ${plural(attempts, "time")}.`);
  if ((budgetLeft(state) ?? Infinity) <= 0) return because("Nothing is left of max_budget_usd for a retry.");
  if ((turnsLeft(state) ?? Infinity) <= 0) return because("Nothing is left of max_turns for a retry.");
  return [];
}
