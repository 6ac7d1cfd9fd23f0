import { log, type CheckOutcome } from "../../task/events.js";
import type { ShellResult } from "../../task/ports.js";
import { resultOf, type Procedure } from "../../task/procedure.js";
import { checkOf, isHalted, type TaskState } from "../../task/state.js";
import type { Comparison } from "../../work/comparison.js";
import type { CheckRun } from "../check-run.js";
import { runCheck, type CheckResult } from "../run-check.js";

// Python would otherwise cache a starting file, and miss an edit of the same size within the same second.
const NO_CACHE = { PYTHONDONTWRITEBYTECODE: "1" };

const TRIALS = {
  before: "the starting files",
  "old-code": "the starting code with the new tests",
  "old-tests": "the new code with the starting tests",
  "old-and-added-tests": "the new code with the starting tests and the added ones",
  "old-check": "the new code and tests with the starting check",
  tripwire: "code that fails when it is loaded",
};

export const wantsProof = (state: TaskState): boolean =>
  state.spec.options.prove === true && checkOf(state) !== undefined;

export const outcomeOfCheck = ({ code, tests }: ShellResult): CheckOutcome => ({ passed: code === 0, tests });

/** Runs the check while some files are as they were at the start. Gives no result if the task halts. */
export async function* checkWithOld(
  run: CheckRun,
  comparison: Comparison,
  name: keyof typeof TRIALS,
  oldPaths: string[],
  texts = new Map<string, string>(),
): Procedure<ShellResult | undefined> {
  if (isHalted(run.task.state)) return undefined;
  yield log(`prove: checking ${TRIALS[name]}`);
  const check$ = runCheck(run, checkOf(run.task.state) ?? "", { log: `${name}.log`, env: NO_CACHE });
  const result = yield* comparison.withOld(oldPaths, texts, resultOf<CheckResult>(check$));
  if (result) yield log(`prove: on ${TRIALS[name]} it ${result.code === 0 ? "passed" : result.ending}`);
  return result;
}
