import { concat, EMPTY, from, map, mergeAll, type Observable } from "rxjs";
import { someOf } from "../system/text.js";
import { log, warning, type TaskEvent } from "../task/events.js";
import type { ShellResult } from "../task/ports.js";
import { fromProcedure, resultOf, type Procedure } from "../task/procedure.js";
import { stage, type Stage } from "../task/run/run.js";
import type { Check, Rejection } from "../task/run/until-accepted.js";
import { checkOf } from "../task/state.js";
import { isBuildCommand } from "../work/built.js";
import { excuse, failsOnlyByName } from "./blame.js";
import type { CheckRun } from "./check-run.js";
import { gistOf } from "./output-digest.js";
import {
  causeOf,
  hasPassed,
  howToChange,
  newFailures,
  quoted,
  verified,
  type CheckResult,
  type CommandResult,
} from "./result.js";
import { runCheck } from "./runner.js";
import { checkStart, isShared, startingRun } from "./start.js";
import { commandsOf } from "./with-old.js";

// Shared by the commands that failed.
const FEEDBACK_LENGTH = 8000;

/** Runs the task's `verify` commands. A failure goes back to the subagent. */
export const verify: Check<CheckRun> = {
  first: checkStart,
  after(run) {
    const scripts = checkOf(run.task.state);
    if (!scripts) return EMPTY;
    return concat(
      run.worktree?.beforeCheck(run) ?? EMPTY,
      stage(run, "verify_failed", () => check(run, scripts)),
      stage(run, "verify_failed", () => run.worktree?.afterCheck(run) ?? EMPTY),
      stage(run, "verify_failed", () => warnOfWrongCopy(run, scripts.join("\n"))),
    );
  },
};

function check(run: CheckRun, scripts: string[]): Observable<TaskEvent | Rejection> {
  const attempts = (run.task.state.verification?.attempts ?? 0) + 1;
  const rejections: Rejection[] = [];
  async function* steps(): Procedure {
    const rejection = yield* judge(run, scripts, attempts);
    if (rejection) rejections.push(rejection);
  }
  return concat(fromProcedure(steps()), rejections);
}

async function* judge(run: CheckRun, scripts: string[], attempts: number): Procedure<Rejection | undefined> {
  const { state } = run.task;
  const { precheck, spec } = state;
  async function* start(fresh: boolean): Procedure<CheckResult | undefined> {
    const comparison = await run.worktree?.compare(run);
    return comparison && (yield* startingRun(run, comparison, fresh));
  }
  let before = precheck?.excused ? yield* start(false) : undefined;
  const withoutWork = (now: CommandResult): CommandResult | undefined =>
    isShared(state, now) ? before?.find(({ script }) => script === now.script) : undefined;
  const excused = (now: CommandResult): CommandResult =>
    excuse(now, withoutWork(now), spec.options.may_change_tests);

  async function* setUpAndCheck(): Procedure<CheckResult | Rejection | undefined> {
    const failure = yield* setUpAgain(run, `setup-${attempts}.log`);
    if (failure) {
      yield* [verified([failure], { attempts }), log(`setup ${failure.ending}`)];
      return rejectSetup(failure, attempts);
    }
    for (const script of scripts) yield log(`verify: ${script}`);
    const options = { name: `verify-${attempts}`, isExpected: (now: CommandResult) => excused(now).passed };
    return yield* runCheck(run, commandsOf(state, scripts), options);
  }
  // A check that needs no build from the subagent gets none: that may be of code which it has changed since.
  const needsNoBuild = precheck?.passed || precheck?.excused || scripts.some(isBuildCommand);
  const comparison = needsNoBuild ? await run.worktree?.compare(run) : undefined;
  const ran = yield* comparison ? comparison.withoutBuild(setUpAndCheck()) : setUpAndCheck();
  if (!Array.isArray(ran)) return ran;
  // A test may have expired since the start, or a database gone down.
  if (ran.some((now) => isShared(state, now) && !excused(now).passed)) before = yield* start(true);
  const result = (run.latest.result = ran.map(excused));

  const isFlaky = hasPassed(result) && failedOnSameFiles(run);
  yield verified(result, {
    attempts,
    before: precheck && (precheck.passed ? "passed" : "failed"),
    ...(isFlaky && { flaky: true }),
  });
  const failures = result.filter(({ passed }) => !passed);
  yield log(`verify ${failures[0]?.ending ?? "passed"}`);
  const brokeMeanwhile = (now: CommandResult): boolean => {
    const other = withoutWork(now);
    return Boolean(
      (precheck?.passed || precheck?.excused) && other && !other.passed && !failsOnlyByName(other),
    );
  };
  return (
    failures[0] && reject(run, [failures[0], ...failures.slice(1)], attempts, failures.every(brokeMeanwhile))
  );
}

function reject(
  { task, settings }: CheckRun,
  failures: [CommandResult, ...CommandResult[]],
  attempts: number,
  failsWithoutWork: boolean,
): Rejection {
  const { precheck, spec } = task.state;
  const wasRed =
    precheck?.passed === false && !precheck.excused
      ? " It already failed on the starting files, before any work was done."
      : "";
  const reports = failures.map((failure) => reportOn(failure, FEEDBACK_LENGTH / failures.length));
  // A command that ran on the starting files was broken by the work.
  const unusable = precheck?.passed && !failsWithoutWork ? undefined : failures.find((one) => one.unusable);
  const hopeless: Rejection["hopeless"] = unusable
    ? {
        cause: `No retry was paid for. ${howToChange(unusable, "verify", spec, settings.lenient().defaults)}`,
        next: [{ do: "verify", option: "verify" }],
      }
    : failsWithoutWork
      ? { cause: "By now it fails without the work too, so no retry was paid for.", next: [{ do: "verify" }] }
      : undefined;
  const onPurpose = failures[0].lost ? " If that is meant, the task needs may_change_tests." : "";
  return {
    type: "rejection",
    feedback: `${reports.join("\n\n")}\n\nFix the cause, without weakening the check.${wasRed}`,
    failure: {
      code: "verify_failed",
      cause: causeOf(unusable ?? failures[0]).replace(/\.?$/, ".") + onPurpose + wasRed,
    },
    attempts,
    hopeless,
  };
}

function reportOn(failure: CommandResult, room: number): string {
  const { ending, script, output, old = [], lost } = failure;
  const fresh = newFailures(failure);
  return [
    `Your work was checked with this command, which ${ending}:\n${script}`,
    fresh.length > 0 && `These tests fail: ${quoted(fresh, 20)}.`,
    old.length > 0 && `These fail without your work too, and may go on failing: ${quoted(old, 20)}.`,
    lost && `But ${lost}. Every test that passed must still pass, under the same name.`,
    `Its output:\n${gistOf(output, room)}`,
  ]
    .filter(Boolean)
    .join("\n\n");
}

function rejectSetup(failure: CommandResult, attempts: number): Rejection {
  return {
    type: "rejection",
    feedback: `You changed files that the project's setup reads, so it ran again before the check, and ${failure.ending}:\n${failure.script}\n\nIts output:\n${failure.output}\n\nFix the cause.`,
    failure: {
      code: "setup_failed",
      cause: `setup ran again on the task's files, and ${causeOf(failure).replace(/\.?$/, ".")}`,
    },
    attempts,
  };
}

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
    earlier?.verification?.passed === false && String(checkOf(earlier)) === String(checkOf(task.state));
  return Boolean(
    isSameCheck && worktree && !earlier.verification?.stale && earlier.worktree?.tip === worktree.tip,
  );
}

/** Runs `setup` again if it builds, or the task has changed its inputs. Returns its result if it failed. */
async function* setUpAgain(run: CheckRun, logName: string): Procedure<CommandResult | undefined> {
  const { task, worktree, shell } = run;
  const { options, kind, resumedFrom } = task.state.spec;
  // A project's trial has no work, and its setup has only just run.
  if (!options.setup || !worktree || (kind && !resumedFrom)) return undefined;
  const builds = await worktree.clearBuild(run);
  const key = await worktree.setupKey(run);
  if (!builds && (!key || key === task.state.worktree?.setupKey)) {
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
  const why = builds ? "it builds from the code" : "its inputs changed";
  // Forget the hash first: a setup that fails may leave half an install, which matches no inputs.
  yield* [log(`setup again, since ${why}: ${options.setup}`), ...noted(undefined)];
  const result = yield* resultOf<ShellResult>(shell(options.setup, { log: logName }));
  if (result?.code !== 0)
    return result && { ...result, script: options.setup, passed: false, ms: 0, failing: [] };
  yield* noted(await worktree.setupKey(run));
  return undefined;
}
