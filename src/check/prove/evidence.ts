// What the results of two runs say about each other: which tests show a change, and which no longer run.
import { plural } from "../../system/text.js";
import type { Finding } from "../../task/events.js";
import { namesAllPasses, namesOf, without } from "../blame.js";
import { quoted, someNames, type CheckResult, type CommandResult } from "../result.js";
import type { TestRun } from "../results/test-run.js";

export const sameCommand = (
  result: CheckResult | undefined,
  { script }: CommandResult,
): CommandResult | undefined => result?.find((other) => other.script === script);

export const ranIn = (run: TestRun | undefined): number => (run ? run.count.passed + run.count.failed : 0);
const ranNames = (run: TestRun | undefined): string[] => [
  ...namesOf(run, "passed"),
  ...namesOf(run, "failed"),
];

/**
 * Compares a command that passed with its run on the starting files, and with that of the starting tests on the
 * new code, if they passed there.
 */
export function lostTests(
  now: CommandResult,
  before: TestRun | undefined,
  oldTests: TestRun | undefined,
): Finding[] {
  const { tests, code } = now;
  const [earlier, ran] = [Math.max(ranIn(before), ranIn(oldTests)), ranIn(tests)];
  const fewer = (detail: string, names: string[] = []): Finding[] => [
    {
      kind: "fewer_tests",
      detail: names.length > 0 ? `${detail} No longer run: ${quoted(names)}.` : detail,
      tests: someNames(names),
    },
  ];
  if (!tests)
    return earlier > 0
      ? fewer(`The runner's summary has vanished; it counted ${plural(earlier, "test")} before.`)
      : [];
  if (code === 0 && tests.count.failed > 0)
    return [
      {
        kind: "check_changed",
        detail: `The check exits with 0, but its summary shows ${plural(tests.count.failed, "failure")}.`,
        tests: someNames(now.failing),
      },
    ];
  const gone = without(ranNames(before), ranNames(tests));
  const skipped = without(gone, without(gone, namesOf(tests, "skipped")));
  const names = namesAllPasses(tests) ? gone : skipped;
  if (ran < earlier) return fewer(`${plural(ran, "test")} ran, and ${earlier} before.`, names);
  // New tests can make up the count.
  if (oldTests && ranIn(oldTests) < ranIn(before))
    return fewer(`With its code only ${ranIn(oldTests)} of the ${ranIn(before)} starting tests run.`, names);
  return skipped.length > 0 ? fewer("It skips tests that ran before.", skipped) : [];
}

export interface Runs {
  now: CheckResult;
  before: CheckResult;
  /** The starting code with the new tests. */
  oldCode: CheckResult;
  /** Whether a test that was there at the start may have been changed. */
  hasRewrittenTests: boolean;
  /** The files that stand for their tests, where the runner does not name those. */
  changedTests: string[];
}

/** The tests that pass with the code and fail without it. Empty if a failure with no names shows it, and absent if nothing does. */
export function provedBy({
  now,
  before,
  oldCode,
  hasRewrittenTests,
  changedTests,
}: Runs): string[] | undefined {
  const hasTests = now.some(({ tests }) => tests);
  // If setup or a build failed, the tests did not get to run.
  const stoppedEarly = oldCode.find((one) => !one.passed && !sameCommand(now, one));
  const shown = now.flatMap((one): string[][] => {
    const [old, start] = [stoppedEarly ?? sameCommand(oldCode, one), sameCommand(before, one)];
    const { tests } = one;
    if (!old || old.passed) return [];
    if (!tests) return !hasTests || start?.passed === false ? [[]] : [];
    const passing = namesOf(tests, "passed");
    const isNew = (names: string[]): string[] =>
      start?.tests && !hasRewrittenTests ? without(names, namesOf(start.tests, "passed")) : names;
    // With the same tests on the same code, what passed at the start is only flaky.
    const failing = without(isNew(old.failing), [...one.failing, ...namesOf(tests, "skipped")]);
    const byName = namesAllPasses(tests)
      ? without(failing, without(failing, passing))
      : tests.count.skipped <= (old.tests?.count.skipped ?? 0)
        ? failing
        : [];
    if (byName.length > 0) return [byName];
    // Without the code a file may not even load, so that its tests neither pass nor fail.
    const isUnloaded = !old.tests || old.tests.faults.length > 0 || old.failing.length === 0;
    if (!isUnloaded || tests.count.passed <= (old.tests?.count.passed ?? 0)) return [];
    if (!namesAllPasses(tests)) return [changedTests];
    const absent = without(passing, namesOf(old.tests, "passed"));
    const added = without(absent, namesOf(start?.tests, "passed"));
    return [added.length > 0 ? added : absent];
  });
  return shown.length > 0 ? shown.flat() : undefined;
}
