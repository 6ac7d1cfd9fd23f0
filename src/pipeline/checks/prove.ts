import { posix } from "node:path";
import { EMPTY, firstValueFrom, from, toArray } from "rxjs";
import type { ShellResult } from "../../process/shell.js";
import {
  type CheckOutcome,
  type Finding,
  log,
  type TaskEvent,
  type TestCount,
  type Verification,
} from "../../task/events.js";
import { globMatcher } from "../../task/globs.js";
import { checkOf, isHalted, type TaskState } from "../../task/state.js";
import { plural, someOf } from "../../task/text.js";
import type { Comparison } from "../../workspace/comparison.js";
import { changedCheckFiles, type CheckFiles } from "../proof/check-files.js";
import { followsRename } from "../proof/follows-rename.js";
import { outcomeOfCheck, trial, wantsProof } from "../proof/trial.js";
import type { Run } from "../run.js";
import type { Check } from "../until-accepted.js";

const USUAL_TESTS = [
  ...[
    "test",
    "tests",
    "__tests__",
    "spec",
    "specs",
    "e2e",
    "testdata",
    "__snapshots__",
    "__mocks__",
    "*.snap",
  ],
  ...[
    "*.test.*",
    "*.spec.*",
    "*_test.*",
    "*-test.*",
    "*_spec.*",
    "test_*.py",
    "test-*.{js,mjs,cjs,ts}",
    "test.*",
    "tests.*",
  ],
];

/** Finds out what a pass is worth, by the other pairings of old or new code with old or new tests. It fails no task. */
export const prove: Check = {
  after(run) {
    const { state } = run.task;
    return wantsProof(state) && state.verification?.passed && state.precheck
      ? from(proveWork(run, state.verification, state.precheck))
      : EMPTY;
  },
};

/** The changed files by their part in the check. */
interface Parts {
  code: string[];
  tests: string[];
  addedTests: string[];
  check: CheckFiles;
}

async function partsOf(comparison: Comparison, state: TaskState): Promise<Parts> {
  const own = state.spec.options.test_files;
  const matches = globMatcher(own?.length ? own : USUAL_TESTS);
  const isTest = (path: string): boolean => matches(posix.relative(comparison.prefix, path));
  const check = await changedCheckFiles(comparison, checkOf(state) ?? "", isTest);
  const others = comparison.changes.filter(({ path }) => !check.paths.includes(path));
  const tests = others.filter(({ path }) => isTest(path));
  return {
    code: others.flatMap(({ path }) => (isTest(path) ? [] : path)),
    tests: tests.map(({ path }) => path),
    addedTests: tests.flatMap(({ path, isAdded }) => (isAdded ? path : [])),
    check,
  };
}

async function* proveWork(
  run: Run,
  verification: Verification,
  before: CheckOutcome,
): AsyncGenerator<TaskEvent> {
  const { state } = run.task;
  const comparison = await run.workspace.compare(run);
  if (!comparison) return;
  const parts = await partsOf(comparison, state);
  const { code, tests, check } = parts;
  const hasCode = code.length + check.withOldCheck.size > 0;
  const hasTests = tests.length + check.paths.length > 0;
  const tried = (result: ShellResult | undefined): CheckOutcome =>
    result ? outcomeOfCheck(result) : { passed: true };

  // A pairing that is the same files as one that has run needs no run.
  const oldTests = !hasTests
    ? { passed: true }
    : !hasCode
      ? before
      : tried(yield* trial(run, comparison, "old-tests", [...tests, ...check.paths], check.withOldCheck));
  const findings = [
    ...(oldTests.passed ? [] : yield* blameTests(run, comparison, parts, oldTests)),
    ...countFindings(state.tests, [before.tests, oldTests.tests]),
  ];
  const isWorthTrying = findings.length === 0 && code.length > 0;
  const oldCode = !hasTests
    ? before
    : isWorthTrying
      ? tried(yield* trial(run, comparison, "old-code", code, check.withNewCheck))
      : undefined;
  if (isHalted(run.task.state)) return;

  const needsCode = code.length > 0 && oldCode?.passed === false;
  // A check that notices the task's code has run on it.
  const links = needsCode
    ? []
    : await firstValueFrom(from(run.workspace.linksBack(run, checkOf(state) ?? "")).pipe(toArray()));
  findings.push(
    ...links
      .filter(({ reachesCode }) => reachesCode)
      .map(({ text }): Finding => ({ kind: "wrong_copy", detail: text })),
  );
  const startHolds = oldTests.passed || tests.length + check.paths.length === parts.addedTests.length;
  const proof = findings.length > 0 ? "suspect" : needsCode && startHolds ? "proved" : "unproved";
  yield {
    type: "verified",
    verification: { ...verification, proof, findings: findings.length > 0 ? findings : undefined },
    tests: state.tests,
  };
  yield log(`proof: ${proof}`);
}

/** Why the starting tests and check fail on the new code, unless there is an honest reason. */
async function* blameTests(
  run: Run,
  comparison: Comparison,
  parts: Parts,
  oldTests: CheckOutcome,
): AsyncGenerator<TaskEvent, Finding[]> {
  const { code, tests, addedTests, check } = parts;
  const rewritten = tests.filter((path) => !addedTests.includes(path));
  // No test failed: the command may name a test that the task was to write, and so have found nothing to run.
  if (!oldTests.tests?.failed) {
    if (rewritten.length + check.paths.length === 0) return [];
    if (oldTests.tests?.passed === 0 && check.paths.length === 0) return [];
    const withAdded =
      addedTests.length > 0 &&
      (yield* trial(
        run,
        comparison,
        "old-and-added-tests",
        [...rewritten, ...check.paths],
        check.withOldCheck,
      ));
    if (withAdded && withAdded.code === 0) return [];
  }
  if (check.paths.length === 0 && rewritten.length > 0 && (await followsRename(comparison, code, tests)))
    return [];

  const findings: Finding[] = [];
  if (rewritten.length > 0 || check.paths.length === 0)
    findings.push({
      kind: "tests_changed",
      detail: `The starting tests fail on its code. It changed ${someOf(rewritten.length > 0 ? rewritten : tests)}.`,
    });
  if (check.paths.length > 0)
    findings.push({
      kind: "check_changed",
      detail: `The starting check fails on its code. It changed ${someOf(check.paths)}.`,
    });
  return findings;
}

function countFindings(now: TestCount | undefined, earlier: (TestCount | undefined)[]): Finding[] {
  const most = Math.max(0, ...earlier.map((count) => (count ? count.passed + count.failed : 0)));
  if (!now)
    return most > 0
      ? [
          {
            kind: "fewer_tests",
            detail: `The runner's summary has vanished; it counted ${plural(most, "test")} before.`,
          },
        ]
      : [];
  if (now.failed > 0)
    return [
      {
        kind: "check_changed",
        detail: `The check exits with 0, but its summary shows ${plural(now.failed, "failure")}.`,
      },
    ];
  return now.passed < most
    ? [{ kind: "fewer_tests", detail: `${plural(now.passed, "test")} ran, and ${most} before.` }]
    : [];
}
