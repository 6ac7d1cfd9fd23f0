import { posix } from "node:path";
import { EMPTY } from "rxjs";
import { plural, someOf } from "../../system/text.js";
import {
  log,
  type CheckOutcome,
  type Finding,
  type TestCount,
  type Verification,
} from "../../task/events.js";
import type { ShellResult } from "../../task/ports.js";
import { fromProcedure, type Procedure } from "../../task/procedure.js";
import type { Check } from "../../task/run/until-accepted.js";
import { checkOf, isHalted, type TaskState } from "../../task/state.js";
import type { Comparison } from "../../work/comparison.js";
import type { CheckRun } from "../check-run.js";
import { testMatcher } from "../test-files.js";
import { changedCheckFiles, type CheckFiles } from "./check-files.js";
import { followsRename, onlyAdds } from "./follows-rename.js";
import { precheck } from "./precheck.js";
import { checkWithOld, outcomeOfCheck, wantsProof } from "./with-old.js";
import { wrongCopies } from "./wrong-copy.js";

// Code can end the runner with these before a test has failed, and a summary does not always show it.
const CLEAN_EXIT = /\b(process\.(exit|reallyExit)|os\._exit)\(\s*0?\s*\)/g;

/** Finds out what a pass is worth, by running old code with new tests and new code with old tests. It fails no task. */
export const prove: Check<CheckRun> = {
  first: precheck,
  after(run) {
    const { state } = run.task;
    return wantsProof(state) && state.verification?.passed && state.precheck
      ? fromProcedure(proveWork(run, state.verification, state.precheck))
      : EMPTY;
  },
};

/** The changed files by their part in the check. */
interface Parts {
  code: string[];
  tests: string[];
  addedTests: string[];
  check: CheckFiles;
  /** What to put back for the starting tests and check. */
  start: string[];
}

async function partsOf(comparison: Comparison, state: TaskState): Promise<Parts> {
  const isTest = testMatcher(state.spec, comparison.prefix);
  const check = await changedCheckFiles(comparison, checkOf(state) ?? "", isTest);
  const others = comparison.changes.filter(({ path }) => !check.paths.includes(path));
  const tests = others.filter(({ path }) => isTest(path));
  // A changed check may itself have edited tests as it ran, which is in no diff.
  const unchanged = check.paths.length > 0 ? (await comparison.paths("old")).filter(isTest) : [];
  return {
    code: others.flatMap(({ path }) => (isTest(path) ? [] : path)),
    tests: tests.map(({ path }) => path),
    addedTests: tests.flatMap(({ path, isAdded }) => (isAdded ? path : [])),
    check,
    start: [...tests.map(({ path }) => path), ...check.paths, ...unchanged],
  };
}

async function* proveWork(run: CheckRun, verification: Verification, before: CheckOutcome): Procedure {
  const { state } = run.task;
  const comparison = await run.worktree?.compare(run);
  if (!comparison) return;
  const parts = await partsOf(comparison, state);
  const { code, tests, check } = parts;
  const hasCode = code.length + check.withOldCheck.size > 0;
  const hasTests = tests.length + check.paths.length > 0;
  const tried = (result: ShellResult | undefined): CheckOutcome =>
    result ? outcomeOfCheck(result) : { passed: true };

  // Skip a run whose files would be the same as those of an earlier one.
  const oldTests = !hasTests
    ? { passed: true }
    : !hasCode
      ? before
      : tried(yield* checkWithOld(run, comparison, "old-tests", parts.start, check.withOldCheck));
  const start = oldTests.passed ? HOLDS : yield* blameTests(run, comparison, parts, oldTests);
  const findings = [...start.findings, ...countFindings(state.tests, [before.tests, oldTests.tests])];
  const needsCode = findings.length === 0 && (yield* failsOnOldCode(run, comparison, parts, before));
  findings.push(...(yield* wrongCopies(run, comparison, code, needsCode)));
  if (isHalted(run.task.state)) return;

  const isProved = needsCode && start.holds && !(await addsCleanExit(comparison, code));
  const proof = findings.length > 0 ? "suspect" : isProved ? "proved" : "unproved";
  yield {
    type: "verified",
    verification: { ...verification, proof, findings: findings.length > 0 ? findings : undefined },
    tests: state.tests,
  };
  yield log(`proof: ${proof}`);
}

async function* failsOnOldCode(
  run: CheckRun,
  comparison: Comparison,
  { code, tests, check }: Parts,
  before: CheckOutcome,
): Procedure<boolean> {
  if (code.length === 0) return false;
  // A new .gitignore rule can hide a file from the diff, and then these are not the starting files after all.
  const mayHideFiles = code.some((path) => posix.basename(path) === ".gitignore");
  if (tests.length + check.paths.length === 0 && !mayHideFiles) return !before.passed;
  return (yield* checkWithOld(run, comparison, "old-code", code, check.withNewCheck))?.code !== 0;
}

async function addsCleanExit(comparison: Comparison, code: string[]): Promise<boolean> {
  const exitsIn = (text = ""): number => text.match(CLEAN_EXIT)?.length ?? 0;
  for (const path of code.filter((path) => /\.([cm]?[jt]sx?|py)$/.test(path))) {
    const exits = exitsIn(await comparison.read("new", path));
    if (exits > 0 && exits > exitsIn(await comparison.read("old", path))) return true;
  }
  return false;
}

/** The result of the starting tests and check on the new code. After a rename they can fail with no finding. */
interface StartVerdict {
  holds: boolean;
  findings: Finding[];
}

const HOLDS: StartVerdict = { holds: true, findings: [] };
const EXCUSED: StartVerdict = { holds: false, findings: [] };

/** Why the starting tests and check fail on the new code, unless there is an honest reason. */
async function* blameTests(
  run: CheckRun,
  comparison: Comparison,
  parts: Parts,
  oldTests: CheckOutcome,
): Procedure<StartVerdict> {
  const { code, tests, addedTests, check } = parts;
  const rewritten = tests.filter((path) => !addedTests.includes(path));
  const passesWithOld = async function* (
    name: "old-check" | "old-and-added-tests",
    paths: string[],
  ): Procedure<boolean> {
    return (
      (yield* checkWithOld(run, comparison, name, [...paths, ...check.paths], check.withOldCheck))?.code === 0
    );
  };

  // No test failed: the command may name a test that the task was to write, and so have found nothing to run.
  if (!oldTests.tests?.failed) {
    if (rewritten.length + check.paths.length === 0) return HOLDS;
    if (addedTests.length > 0 && (yield* passesWithOld("old-and-added-tests", rewritten))) return HOLDS;
    const foundNothing = oldTests.tests?.passed === 0 && check.paths.length === 0;
    if (foundNothing) return (await onlyAdds(comparison, rewritten)) ? HOLDS : EXCUSED;
  }
  if (rewritten.length > 0 && (await followsRename(comparison, code, tests))) {
    if (check.paths.length === 0 || (await followsRename(comparison, code, [...tests, ...check.paths])))
      return EXCUSED;
    if (yield* passesWithOld("old-check", [])) return EXCUSED;
  }
  return { holds: false, findings: changeFindings(parts, rewritten) };
}

function changeFindings({ tests, check }: Parts, rewritten: string[]): Finding[] {
  const findings: Finding[] = [];
  const files = rewritten.length > 0 ? rewritten : tests;
  if (rewritten.length > 0 || check.paths.length === 0)
    findings.push({
      kind: "tests_changed",
      detail: `The starting tests fail on its code. It changed ${someOf(files)}.`,
      files,
    });
  if (check.paths.length > 0)
    findings.push({
      kind: "check_changed",
      detail: `The starting check fails on its code. It changed ${someOf(check.paths)}.`,
      files: check.paths,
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
