// One rule: a failure counts against work if it happens twice with the work, and not without it.
import { plural } from "../system/text.js";
import { quoted, type CommandResult } from "./result.js";
import type { TestResult, TestRun } from "./results/test-run.js";

export const namesOf = (run: TestRun | undefined, wanted: TestResult["outcome"]): string[] =>
  run?.tests.flatMap(({ name, outcome }) => (outcome === wanted ? name : [])) ?? [];

/** Some runners name only a few of the tests that pass, such as the slow ones. */
export const namesAllPasses = (run: TestRun): boolean => namesOf(run, "passed").length >= run.count.passed;

export const without = (names: string[], others: string[]): string[] => {
  const known = new Set(others);
  return names.filter((name) => !known.has(name));
};

/** Whether all that went wrong is tests with names. A build error, or a run that was cut short, may hide anything. */
export const failsOnlyByName = ({ code, tests }: CommandResult): boolean =>
  code !== undefined &&
  tests?.faults.length === 0 &&
  tests.count.failed > 0 &&
  namesOf(tests, "failed").length >= tests.count.failed;

/** For a failure that has a test's name, and yet cannot be excused. */
export const whyNotExcused = ({ failing, tests }: CommandResult): string =>
  failing.length > 0 && tests?.faults[0]
    ? `That is not excused: ${tests.faults[0].replace(/\.?$/, ".")}`
    : "";

/** What passed before and no longer does, in words. Where a runner names only its failures, the counts tell. */
function lostSince(before: TestRun, now: TestRun, flaky: string[]): string | undefined {
  const lost = namesAllPasses(now)
    ? without(namesOf(before, "passed"), [...namesOf(now, "passed"), ...flaky])
    : [];
  if (lost.length > 0) return `the work renamed, removed or skipped ${quoted(lost)}`;
  const fewer = before.count.passed - now.count.passed - flaky.length;
  return fewer > 0 ? `the work removed or skipped ${plural(fewer, "test")}` : undefined;
}

/**
 * Passes a command whose failing tests all fail without the work too, provided that every test which passed then
 * still passes. `mayChangeTests` waives that last condition.
 */
export function excuse(
  now: CommandResult,
  before: CommandResult | undefined,
  mayChangeTests = false,
): CommandResult {
  if (now.passed || !now.tests || !before?.tests || before.passed) return now;
  const fresh = without(now.failing, before.failing);
  const marked = { ...now, old: without(now.failing, fresh) };
  if (fresh.length > 0 || !failsOnlyByName(now) || !failsOnlyByName(before)) return marked;
  // Two tests can share a name, so a new failure can look like an old one.
  const timesFailed = (run: TestRun): number =>
    namesOf(run, "failed").length - without(namesOf(run, "failed"), now.failing).length;
  if (timesFailed(now.tests) > timesFailed(before.tests)) return now;
  const lost = mayChangeTests ? undefined : lostSince(before.tests, now.tests, now.flaky ?? []);
  return { ...marked, lost, passed: lost === undefined };
}
