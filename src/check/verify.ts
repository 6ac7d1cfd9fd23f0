import { concat, concatMap, defer, EMPTY, from, map, mergeAll, type Observable } from "rxjs";
import { someOf } from "../system/text.js";
import { log, warning, type TaskEvent } from "../task/events.js";
import type { ShellResult } from "../task/ports.js";
import { fromProcedure, resultOf, type Procedure } from "../task/procedure.js";
import { stage, type Stage } from "../task/run/run.js";
import type { Check, Rejection } from "../task/run/until-accepted.js";
import { checkOf } from "../task/state.js";
import type { CheckRun } from "./check-run.js";
import { runCheck, type CheckResult } from "./run-check.js";

/** Runs the task's `verify` command. A failure goes back to the subagent. */
export const verify: Check<CheckRun> = {
  after(run) {
    const script = checkOf(run.task.state);
    if (!script) return EMPTY;
    const attempts = (run.task.state.verification?.attempts ?? 0) + 1;
    return concat(
      run.worktree?.beforeCheck(run) ?? EMPTY,
      stage(run, "verify_failed", () =>
        (run.task.state.spec.options.setup_inputs ? setUpAndCheck : check)(run, script, attempts),
      ),
      stage(run, "verify_failed", () => run.worktree?.afterCheck(run) ?? EMPTY),
      stage(run, "verify_failed", () => warnOfWrongCopy(run, script)),
    );
  },
};

const check = (run: CheckRun, script: string, attempts: number): Observable<TaskEvent | Rejection> =>
  concat([log(`verify: ${script}`)], runCheck(run, script, { log: `verify-${attempts}.log` })).pipe(
    concatMap((event) => (event.type === "shell_result" ? verdict(run, script, event, attempts) : [event])),
  );

const setUpAndCheck = (run: CheckRun, script: string, attempts: number): Observable<TaskEvent | Rejection> =>
  defer(() => {
    let failure: ShellResult | undefined;
    async function* setUp(): Procedure {
      failure = yield* setUpAgain(run, `setup-${attempts}.log`);
    }
    return concat(
      fromProcedure(setUp()),
      stage<TaskEvent | Rejection>(run, "verify_failed", () =>
        failure ? setupVerdict(run, failure, attempts) : check(run, script, attempts),
      ),
    );
  });

const setupVerdict = (
  { task }: CheckRun,
  { code, ending, output, log: file }: ShellResult,
  attempts: number,
): (TaskEvent | Rejection)[] => [
  { type: "verified", verification: { passed: false, attempts, exit_code: code, output, log: file } },
  log(`setup ${ending}`),
  {
    type: "rejection",
    feedback: `You changed files that the project's setup reads, so it ran again before the check, and ${ending}:\n${task.state.spec.options.setup}\n\nIts output:\n${output}\n\nFix the cause.`,
    failure: {
      code: "setup_failed",
      cause: `The task changed setup_inputs, and setup then ${ending}.`,
    },
    attempts,
  },
];

const warnOfWrongCopy = (run: CheckRun, script: string): Stage =>
  from(run.worktree?.linksBack(run, script) ?? []).pipe(
    mergeAll(),
    map(({ text }) => warning({ code: "wrong_copy", cause: text })),
  );

/** Whether this task only runs the check again, on the same files on which it last failed. */
function failedOnSameFiles({ task, history }: CheckRun): boolean {
  const { spec, worktree } = task.state;
  const last = spec.kind && spec.resumedFrom ? history.earlier(spec).at(-1) : undefined;
  const earlier = last && history.state(last.id);
  const isSameCheck =
    earlier?.verification?.passed === false && earlier.spec.options.verify === spec.options.verify;
  return Boolean(
    isSameCheck && worktree && !earlier.verification?.stale && earlier.worktree?.tip === worktree.tip,
  );
}

function verdict(
  run: CheckRun,
  script: string,
  result: CheckResult,
  attempts: number,
): (TaskEvent | Rejection)[] {
  const { precheck } = run.task.state;
  const { code, ending, output, tests } = result;
  const passed = code === 0;
  const flaky = (passed && (result.isFlaky || failedOnSameFiles(run))) || undefined;
  const before = precheck && (precheck.passed ? "passed" : "failed");
  const verified: TaskEvent = {
    type: "verified",
    verification: { passed, attempts, exit_code: code, output, log: result.log, flaky, before },
    tests,
  };
  if (passed) return [verified, log("verify passed")];
  const wasRed =
    before === "failed" ? " It already failed on the starting files, before any work was done." : "";
  const rejection: Rejection = {
    type: "rejection",
    feedback: `Your work was checked with this command, which ${ending}:\n${script}\n\nIts output:\n${output}\n\nFix the cause, without weakening the check.${wasRed}`,
    failure: { code: "verify_failed", cause: `verify ${ending}.${wasRed}` },
    attempts,
    hopeless: result.couldNotRun
      ? {
          cause: "The command could not be run, so no retry was paid for.",
          next: [{ do: "verify", option: "verify" }],
        }
      : undefined,
  };
  return [verified, log(`verify ${ending}`), rejection];
}

/** Runs `setup` again if the task has changed its inputs. Returns its result if it failed. */
async function* setUpAgain(run: CheckRun, logName: string): Procedure<ShellResult | undefined> {
  const { task, worktree, shell } = run;
  const script = task.state.spec.options.setup;
  const key = await worktree?.setupKey(run);
  if (!script || !worktree || !key) return undefined;
  if (key === task.state.worktree?.setupKey) {
    const edited = await worktree.editedInstall(run);
    if (edited.length > 0)
      yield warning({
        code: "edited_install",
        cause: `The subagent or a check changed what setup had installed (${someOf(edited, 3)}). The check ran with that, and no merge brings it; a landing checks the work without it.`,
        paths: edited,
      });
    return undefined;
  }
  const noted = (setupKey: string | undefined): TaskEvent[] =>
    task.state.worktree
      ? [{ type: "worktree", worktree: { ...task.state.worktree, setupKey, isSetUpAgain: true } }]
      : [];
  // Forget the hash first: a setup that fails may leave half an install, which matches no inputs.
  yield* [log(`setup again, since its inputs changed: ${script}`), ...noted(undefined)];
  const result = yield* resultOf<ShellResult>(shell(script, { log: logName }));
  if (result?.code !== 0) return result;
  yield* noted(await worktree.setupKey(run));
  return undefined;
}
