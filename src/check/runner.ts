// The one place where a check's commands run: for `verify`, `prove`, a project's trial and a landing.
import { map } from "rxjs";
import { log } from "../task/events.js";
import type { ShellOptions, ShellResult } from "../task/ports.js";
import { resultOf, type Procedure } from "../task/procedure.js";
import { isHalted } from "../task/state.js";
import { namesOf } from "./blame.js";
import type { CheckRun } from "./check-run.js";
import type { CheckResult, CommandResult } from "./result.js";
import { readReports } from "./results/junit.js";
import { PrintedTests } from "./results/printed.js";
import type { TestRun } from "./results/test-run.js";

export interface CheckCommand {
  script: string;
  cwd: string;
  /** Where it writes JUnit XML. */
  report?: { folder: string; glob: string };
}

export interface RunOptions extends Pick<ShellOptions, "folder" | "env"> {
  /** What the names of its log files begin with. */
  name: string;
  /** Whether a failure is known already, so that a second run would only cost time. */
  isExpected?: (failure: CommandResult) => boolean;
  /** It is meant to fail. It runs once, and alone, so that no other check can be why it does. */
  shouldFail?: boolean;
}

type Runner = Pick<CheckRun, "task" | "shell" | "checkLock">;

// The third is for two runs that each fail other tests.
const MAX_RUNS = 3;

/** Runs each command, whatever the others did. Gives no result if the task halts. */
export async function* runCheck(
  run: Runner,
  commands: CheckCommand[],
  options: RunOptions,
): Procedure<CheckResult | undefined> {
  const results: CheckResult = [];
  for (const [at, command] of commands.entries()) {
    const name = at === 0 ? options.name : `${options.name}-command-${at + 1}`;
    const result = yield* untilSure(run, command, { ...options, name });
    if (!result) return undefined;
    results.push(result);
  }
  return results;
}

/** A failure counts if it happens twice. The second run is alone, since two checks can fail each other, as over a port. */
async function* untilSure(
  run: Runner,
  command: CheckCommand,
  { name, isExpected, shouldFail = false, ...options }: RunOptions,
): Procedure<CommandResult | undefined> {
  let last = yield* runOnce(run, command, shouldFail, { ...options, log: `${name}.log` });
  if (!last || last.passed || last.unusable || shouldFail || isExpected?.(last)) return last;
  const failedOnce = new Set<string>();
  for (let count = 2; ; count++) {
    yield log(`${command.script} ${last.ending}: running it again, alone`);
    for (const test of last.failing) failedOnce.add(test);
    const next: CommandResult | undefined = yield* runOnce(run, command, true, {
      ...options,
      log: `${name}-run-${count}.log`,
    });
    if (!next) return undefined;
    const twice = next.failing.filter((test) => failedOnce.has(test));
    const isUnsure = twice.length === 0 && next.failing.length > 0 && last.failing.length > 0;
    last = next;
    if (isUnsure && count < MAX_RUNS) continue;
    const failing = twice.length > 0 ? twice : next.failing;
    const flaky = [...new Set([...failedOnce, ...next.failing])].filter((test) => !failing.includes(test));
    return { ...next, failing, flaky: next.passed || flaky.length > 0 ? flaky : undefined };
  }
}

async function* runOnce(
  { task, shell, checkLock }: Runner,
  { script, cwd, report }: CheckCommand,
  isAlone: boolean,
  options: ShellOptions,
): Procedure<CommandResult | undefined> {
  if (isHalted(task.state)) return undefined;
  const printed = new PrintedTests(cwd);
  let stop = whatStops(script);
  const onLine = (line: string): void => {
    printed.add(line);
    // npm and its kin print the script that they run.
    if (/^[>$] /.test(line)) stop ??= whatStops(line.slice(0, 1000));
  };
  const run$ = checkLock.hold(task.state.spec.project, isAlone, task.halt$, () => {
    const startedAt = Date.now();
    return shell(script, { ...options, cwd, onLine }).pipe(
      map((event) => (event.type === "shell_result" ? { ...event, startedAt } : event)),
    );
  });
  const result = yield* resultOf<ShellResult & { startedAt: number }>(run$);
  if (!result || isHalted(task.state)) return undefined;
  const ms = Date.now() - result.startedAt;
  const reported = report && (await readReports(report.folder, report.glob, result.startedAt));
  const tests = withFaultsOf(printed.run, reported);
  if (stop && tests?.count.failed) tests.faults.push(stop);
  return {
    ...result,
    script,
    passed: result.code === 0,
    ms,
    tests,
    failing: [...new Set(namesOf(tests, "failed"))],
  };
}

/** A report names every test, but a build error is in no report. */
const withFaultsOf = (printed: TestRun | undefined, reported: TestRun | undefined): TestRun | undefined =>
  reported ? { ...reported, faults: [...reported.faults, ...(printed?.faults ?? [])] } : printed;

const RUNS_TESTS =
  /\b(mocha|jest|vitest|pytest|unittest|ava|tap|node --test|(go|cargo|make|npm|pnpm|yarn|bun|run) test)\b/;

/** Why a failing test keeps other checks from running under this command, which no runner says. */
function whatStops(command: string): string | undefined {
  if (/ (--bail(?![= ]+(0|false)\b)|--?failfast)\b/.test(command) && !command.includes("--no-bail"))
    return "the runner stops at its first failure, so other tests did not run; take --bail or -failfast out";
  return command
    .split("&&")
    .slice(0, -1)
    .some((part) => RUNS_TESTS.test(part))
    ? "what follows && after the tests did not run; give verify those commands as a list"
    : undefined;
}
