import { posix } from "node:path";
import { EMPTY } from "rxjs";
import { someOf } from "../../system/text.js";
import { log, type Finding, type Verification } from "../../task/events.js";
import { fromProcedure, type Procedure } from "../../task/procedure.js";
import type { Check } from "../../task/run/until-accepted.js";
import { isHalted } from "../../task/state.js";
import { isBuildCommand } from "../../work/built.js";
import type { Comparison } from "../../work/comparison.js";
import { failsOnlyByName, without } from "../blame.js";
import type { CheckRun } from "../check-run.js";
import { countOf, hasPassed, quoted, someNames, type CheckResult, type CommandResult } from "../result.js";
import { startingRun } from "../start.js";
import { checkWithOld, type Mix } from "../with-old.js";
import { lostTests, provedBy, ranIn, sameCommand } from "./evidence.js";
import { addedTestsIn, followsRename, onlyAdds } from "./follows-rename.js";
import { partsOf, testsApart, type Parts } from "./parts.js";
import { wrongCopies } from "./wrong-copy.js";

// Code can end the runner with these before a test has failed, and a summary does not always show it.
const CLEAN_EXIT = /\b(process\.(exit|reallyExit)|os\._exit)\(\s*0?\s*\)/g;
const ONLY_READS = /lint|format|prettier|type-?check|noEmit|clippy|\b(vet|fmt|mypy|ruff|types)\b/;

/** Finds out what a pass is worth, by running old code with new tests and new code with old tests. It fails no task. */
export const prove: Check<CheckRun> = {
  after(run) {
    const { spec, verification, precheck } = run.task.state;
    return spec.options.prove && verification?.passed && precheck && run.latest.result
      ? fromProcedure(proveWork(run, verification, run.latest.result))
      : EMPTY;
  },
};

/** What a proof works with. */
interface Case {
  run: CheckRun;
  comparison: Comparison;
  parts: Parts;
  now: CheckResult;
  before: CheckResult;
  /** The commands that are worth running again. */
  scripts: string[];
}

async function* proveWork(run: CheckRun, verification: Verification, now: CheckResult): Procedure {
  const { state } = run.task;
  const comparison = await run.worktree?.compare(run);
  const before = comparison && (yield* startingRun(run, comparison));
  if (!before) return;
  const ran = [...now, ...before].flatMap(({ tests }) => tests?.files ?? []);
  const parts = await partsOf(comparison, state, ran);
  const scripts = await worthRepeating(comparison, now, before);
  const it: Case = { run, comparison, parts, now, before, scripts };

  const apart = testsApart(comparison, parts);
  const added = parts.check.paths.length === 0 ? await addedTestsIn(apart.view, apart.tests) : undefined;
  const oldTests = yield* tryOldTests(it, added);
  const start = !oldTests || holds(it, oldTests) ? HOLDS : yield* blameTests(it, oldTests);
  const findings = [
    ...start.findings,
    ...now.flatMap((one) => {
      const old = sameCommand(oldTests, one);
      return lostTests(one, sameCommand(before, one)?.tests, old && holds(it, [old]) ? old.tests : undefined);
    }),
  ];
  const isDeclared = ({ kind }: Finding): boolean =>
    state.spec.options.may_change_tests === true && (kind === "tests_changed" || kind === "fewer_tests");
  const shown = findings.every(isDeclared) ? yield* tryOldCode(it, added === undefined) : undefined;
  findings.push(...(yield* wrongCopies(run, comparison, { code: parts.code, scripts }, shown !== undefined)));
  if (isHalted(run.task.state)) return;

  const isProved =
    shown !== undefined &&
    !start.isRename &&
    !parts.isMixed &&
    !(await addsCleanExit(comparison, parts.code));
  const proof = !findings.every(isDeclared) ? "suspect" : isProved ? "proved" : "unproved";
  yield {
    type: "verified",
    verification: {
      ...verification,
      proof,
      proved_by: proof === "proved" ? someNames(shown ?? []) : undefined,
      findings: findings.length > 0 ? findings : undefined,
    },
    tests: state.tests,
  };
  yield log(`proof: ${proof}`);
}

/** Those that run tests, the builds before them, and those that the work has mended. If none names tests, all. */
async function worthRepeating(
  comparison: Comparison,
  now: CheckResult,
  before: CheckResult,
): Promise<string[]> {
  const last = now.findLastIndex(({ tests }) => tests);
  const hasBuild = last > 0 && (await comparison.hasBuild());
  const mayBuild = ({ script }: CommandResult): boolean =>
    isBuildCommand(script) || (hasBuild && !ONLY_READS.test(script));
  return now
    .filter(
      (one, at) =>
        last < 0 || one.tests || sameCommand(before, one)?.passed === false || (at < last && mayBuild(one)),
    )
    .map(({ script }) => script);
}

/** Whether nothing fails but what is excused. */
const holds = ({ now }: Case, result: CheckResult): boolean =>
  result.every(
    (one) =>
      one.passed ||
      (failsOnlyByName(one) && without(one.failing, sameCommand(now, one)?.old ?? []).length === 0),
  );

/** Runs the new code with the starting check, and some of the starting tests. */
function withOldTests(
  it: Case,
  name: Mix["name"],
  old: string[],
  hasOldInline = true,
): Procedure<CheckResult | undefined> {
  const { check, inline } = it.parts;
  return checkWithOld(it.run, it.comparison, {
    name,
    // Any of the commands may be what was changed.
    scripts: check.paths.length > 0 ? it.now.map(({ script }) => script) : it.scripts,
    old: [...old, ...check.paths],
    texts: new Map([...check.withOldCheck, ...(hasOldInline ? inline.withOldTests : [])]),
    isExpected: (failure) => holds(it, [failure]),
  });
}

/** Gives nothing where the runs so far show that the starting tests pass on the new code. */
async function* tryOldTests(it: Case, added: number | undefined): Procedure<CheckResult | undefined> {
  const { parts, now, before } = it;
  const { code, tests, inline, check } = parts;
  if (tests.length + inline.withOldTests.size + check.paths.length === 0) return undefined;
  if (code.length + check.withOldCheck.size === 0 && hasPassed(before)) return before;
  const total = (result: CheckResult): number => result.reduce((sum, one) => sum + ranIn(one.tests), 0);
  const ranThemAll = added && holds(it, before) && total(before) > 0 && total(now) === total(before) + added;
  return ranThemAll ? undefined : yield* withOldTests(it, "old-tests", parts.start);
}

/** The tests that show the change to the code, if anything shows it. */
async function* tryOldCode(it: Case, hasRewrittenTests: boolean): Procedure<string[] | undefined> {
  const { run, comparison, parts, now, before, scripts } = it;
  const { code, tests, inline, check } = parts;
  // A new .gitignore rule can hide a file from the diff, and then these are not the starting files after all.
  const mayHideFiles = code.some((path) => posix.basename(path) === ".gitignore");
  const isAsAtStart = tests.length + inline.withOldTests.size + check.paths.length === 0 && !mayHideFiles;
  // A failure at the start is no evidence until it happens again now: a database may have been down.
  if (code.length === 0 || (isAsAtStart && holds(it, before))) return undefined;
  const texts = new Map([...check.withNewCheck, ...inline.withOldCode]);
  const oldCode = yield* checkWithOld(run, comparison, {
    name: "old-code",
    scripts,
    old: code,
    texts,
    shouldFail: true,
  });
  return oldCode && provedBy({ now, before, oldCode, hasRewrittenTests, changedTests: tests });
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
  isRename?: true;
  findings: Finding[];
}

const HOLDS: StartVerdict = { findings: [] };
const RENAME: StartVerdict = { isRename: true, findings: [] };

/** Why the starting tests and check fail on the new code, unless there is an honest reason. */
async function* blameTests(it: Case, oldTests: CheckResult): Procedure<StartVerdict> {
  const { code, addedTests, inline, check } = it.parts;
  const { view, tests } = testsApart(it.comparison, it.parts);
  const rewritten = without(tests, addedTests);
  const passes = async function* (...mix: [Mix["name"], string[], boolean]): Procedure<boolean> {
    const result = yield* withOldTests(it, ...mix);
    return result !== undefined && holds(it, result);
  };

  // No test failed: the command may name a test that the task was to write, and so have found nothing to run.
  if (!oldTests.some(({ tests }) => tests && tests.count.failed + tests.faults.length > 0)) {
    if (rewritten.length + check.paths.length === 0) return HOLDS;
    if (addedTests.length > 0 && (yield* passes("old-and-added-tests", rewritten, true))) return HOLDS;
    const foundNothing = countOf(oldTests)?.passed === 0 && check.paths.length === 0;
    if (foundNothing) return (await onlyAdds(view, rewritten)) ? HOLDS : RENAME;
  }
  const isRename = rewritten.length > 0 && (await followsRename(view, code, tests));
  if (isRename && (check.paths.length === 0 || (await followsRename(view, code, [...tests, ...check.paths]))))
    return RENAME;
  const mayBeTestsAlone =
    isRename || (rewritten.length > 0 && it.run.task.state.spec.options.may_change_tests);
  const isCheckAtFault =
    check.paths.length > 0 && !(mayBeTestsAlone && (yield* passes("old-check", [], false)));
  if (isRename && !isCheckAtFault) return RENAME;

  const failing = oldTests.flatMap((one) => without(one.failing, sameCommand(it.now, one)?.old ?? []));
  const which = failing.length > 0 ? `: ${quoted(failing)}` : "";
  const changed = [...without(it.parts.tests, addedTests), ...inline.withOldTests.keys()];
  const finding = (kind: Finding["kind"], what: string, files: string[]): Finding => ({
    kind,
    detail: `The starting ${what} on its code${which}. It changed ${someOf(files)}.`,
    files,
    tests: someNames(failing),
  });
  return {
    findings: [
      ...(changed.length > 0 || !isCheckAtFault
        ? [finding("tests_changed", "tests fail", changed.length > 0 ? changed : addedTests)]
        : []),
      ...(isCheckAtFault ? [finding("check_changed", "check fails", check.paths)] : []),
    ],
  };
}
