// Runs of a task's check while some of its files are as they were at the start.
import { join } from "node:path";
import { log } from "../task/events.js";
import type { Procedure } from "../task/procedure.js";
import { directoryOf, globBase, isHalted, type TaskState } from "../task/state.js";
import type { Comparison } from "../work/comparison.js";
import type { CheckRun } from "./check-run.js";
import { hasPassed, type CheckResult } from "./result.js";
import { runCheck, type CheckCommand, type RunOptions } from "./runner.js";

// Python would otherwise cache a starting file, and miss an edit of the same size within the same second.
const NO_CACHE = { PYTHONDONTWRITEBYTECODE: "1" };

const MIXES = {
  before: "the starting files",
  "old-code": "the starting code with the new tests",
  "old-tests": "the new code with the starting tests",
  "old-and-added-tests": "the new code with the starting tests and the added ones",
  "old-check": "the new code and tests with the starting check",
  tripwire: "code that fails when it is loaded",
};

export interface Mix extends Pick<RunOptions, "isExpected" | "shouldFail"> {
  name: keyof typeof MIXES;
  scripts: string[];
  /** The files to put back as they were. */
  old: string[];
  /** Other files, with the text that they are to hold. */
  texts?: Map<string, string>;
}

/** A task's commands, where they run. */
export function commandsOf(state: TaskState, scripts: string[]): CheckCommand[] {
  const [cwd, glob] = [directoryOf(state), state.spec.options.test_report];
  const report = glob ? { folder: join(cwd, globBase(state.spec, "test_report")), glob } : undefined;
  return scripts.map((script) => ({ script, cwd, report }));
}

/** Gives no result if the task halts. If `setup` builds and fails on these files, the result is that failure. */
export async function* checkWithOld(
  run: CheckRun,
  comparison: Comparison,
  { name, scripts, old, texts = new Map(), isExpected, shouldFail }: Mix,
): Procedure<CheckResult | undefined> {
  const { state } = run.task;
  if (isHalted(state)) return undefined;
  yield log(`checking ${MIXES[name]}`);
  const options = { name, env: NO_CACHE, isExpected, shouldFail };
  async function* check(): Procedure<CheckResult | undefined> {
    if (await run.worktree?.clearBuild(run)) {
      const setup = { script: state.spec.options.setup ?? "", cwd: directoryOf(state) };
      const built = yield* runCheck(run, [setup], { ...options, name: `${name}-setup` });
      if (!built || !hasPassed(built)) return built;
    }
    return yield* runCheck(run, commandsOf(state, scripts), options);
  }
  const result = yield* comparison.withOld(old, texts, check());
  if (result) yield log(`on ${MIXES[name]} it ${result.find(({ passed }) => !passed)?.ending ?? "passed"}`);
  return result;
}
