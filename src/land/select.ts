import { posix } from "node:path";
import { someOf } from "../system/text.js";
import { FIXABLE, type Command } from "../task/landing.js";
import type { Procedure } from "../task/procedure.js";
import { describeFailure, type Checker, type Verdict } from "./checker.js";
import { includes } from "./checks.js";
import { combine, type Holds, type Stack } from "./combine.js";
import { afterCommitting } from "./missing-commits.js";
import type { Hold, LandingRun, LandingSite, Layer, Target } from "./port.js";
import type { Unit } from "./unit.js";

// Enough to see what broke; the log file has the rest.
const DETAIL_LENGTH = 800;

type Selecting = Pick<LandingRun, "site" | "plan">;

export interface Selection {
  /** What passed. */
  stack: Stack;
  holds: Holds;
  /** The stack's last check. If no work could be added, the failure that prevented it. */
  verdict?: Verdict;
  /** The target fails by itself, or the check cannot run, so no task is to blame. */
  isTargetRed?: boolean;
}

/** Adds as much of the work as passes together. */
export async function* selectGreen(
  run: Selecting,
  checker: Checker,
  target: Target,
  units: Unit[],
  given: Holds,
): Procedure<Selection> {
  const { site } = run;
  const bare: Stack = { target, layers: [] };
  const broken = new Map(given);
  let first: Stack | undefined;
  for (let last: Verdict | undefined; ;) {
    const { stack, holds } = yield* combine(run, checker, target, units, broken);
    first ??= stack;
    if (stack.layers.length === 0 && !target.under) return { stack, holds, verdict: last };
    const whole = yield* checker.check(stack);
    if (whole.passed) return { stack, holds, verdict: whole };
    if (stack.layers.length === 0 || (yield* cannotRun(checker, stack, whole)))
      return { stack: bare, holds, verdict: whole, isTargetRed: true };

    const checks = yield* checksToHalveBy(checker, stack, whole);
    const { layer, failure } = yield* firstToFail(checker, stack, whole, checks);
    last = failure;
    const under = upTo(stack, stack.layers.indexOf(layer));
    const behind = yield* needsMissingCommits(site, checker, under, layer, failure);
    if (behind) {
      broken.set(layer.unit.conversation, behind);
      continue;
    }
    const hasNoPass = under.layers.length === 0 || checker.checks.of(under).length === 0;
    if (hasNoPass && (yield* isRedAlone(checker, first, failure)))
      return (
        (yield* withoutOne(run, checker, stack, units, broken)) ?? {
          stack: bare,
          holds,
          verdict: failure,
          isTargetRed: true,
        }
      );
    broken.set(
      layer.unit.conversation,
      (await missesUntracked(site, target, layer.unit, failure)) ?? brokenBy(failure),
    );
  }
}

/** Whether a command that is missing or never ends is so without any of the work too. */
async function* cannotRun(
  checker: Checker,
  stack: Stack,
  { command, failure, isSetup }: Verdict,
): Procedure<boolean> {
  if (!command || !failure?.unusable) return false;
  const alone = yield* checker.check(
    { ...stack, layers: [] },
    isSetup ? checker.checks.of(stack) : [command],
  );
  return alone.failure?.unusable === failure.unusable;
}

function brokenBy(failure: Verdict): Hold {
  const { cause, quote } = describeFailure(failure, DETAIL_LENGTH);
  const check = failure.isSetup ? undefined : failure.command;
  return { code: "breaks_check", cause: `With it, ${cause}`, quote, check, ...FIXABLE };
}

/** Blames the branch and not the work, unless the check also fails with the commits that the branch lacks. */
async function* needsMissingCommits(
  site: LandingSite,
  checker: Checker,
  under: Stack,
  layer: Layer,
  { command, isSetup }: Verdict,
): Procedure<Hold | undefined> {
  const { hold, caughtUp } = (await site.behind(under.target, layer)) ?? {};
  if (!caughtUp) return hold;
  const stack = { ...under, layers: [...under.layers, { ...layer, ...caughtUp }] };
  const { passed } = yield* checker.check(stack, command && !isSetup ? [command] : undefined);
  return passed ? hold : undefined;
}

/** A failure that quotes the path of one of the user's untracked files is not a subagent's to fix. */
async function missesUntracked(
  site: LandingSite,
  target: Target,
  unit: Unit,
  verdict: Verdict,
): Promise<Hold | undefined> {
  const output = verdict.failure?.output ?? "";
  const complaints = output
    .split("\n")
    .filter((line) => /cannot find|no such file|no module named|not found|could not resolve/i.test(line));
  const named = new Set(
    complaints
      .flatMap((line) => line.match(/[^\s'"`]+(?=['"`:]|$)/g) ?? [])
      .map((path) => posix.parse(path).name),
  );
  const missed = (await site.untrackedUnder(target, unit)).filter((path) =>
    named.has(posix.parse(path).name),
  );
  if (missed.length === 0) return undefined;
  const { code, cause, quote } = brokenBy(verdict);
  return {
    code,
    cause: `It needs your untracked ${someOf(missed)}, which no commit may hold. ${afterCommitting(target)} ${cause}`,
    paths: missed,
    quote,
  };
}

const upTo = (stack: Stack, count: number): Stack => ({ ...stack, layers: stack.layers.slice(0, count) });

/**
 * An earlier task may break a later task's own check. If that check passes without any of the tasks, halving
 * runs it for all of them. Otherwise each part of the stack runs only the checks of the tasks in it.
 */
async function* checksToHalveBy(
  checker: Checker,
  stack: Stack,
  { command, isSetup }: Verdict,
): Procedure<Command[] | undefined> {
  if (!command || isSetup || includes(checker.checks.of(upTo(stack, 1)), command)) return undefined;
  return (yield* checker.check(upTo(stack, 0), [command])).passed ? [command] : undefined;
}

/** Finds by halving the first layer with which the check fails. */
async function* firstToFail(
  checker: Checker,
  stack: Stack,
  whole: Verdict,
  checks: Command[] | undefined,
): Procedure<{ layer: Layer; failure: Verdict }> {
  let [good, bad, failure] = [0, stack.layers.length, whole];
  for (let count = 1; count < bad; count++)
    if (checker.known(upTo(stack, count), checks)?.passed) good = count;
  while (bad - good > 1) {
    const middle = Math.floor((good + bad) / 2);
    const verdict = yield* checker.check(upTo(stack, middle), checks);
    if (verdict.passed) good = middle;
    else [bad, failure] = [middle, verdict];
  }
  return { layer: stack.layers[bad - 1] as Layer, failure };
}

/** Whether the target fails with no work on it. A check that only some tasks have may need them, so it does not count. */
async function* isRedAlone(
  checker: Checker,
  stack: Stack,
  { command, isSetup }: Verdict,
): Procedure<boolean> {
  if (!command) return false;
  const isShared = stack.layers
    .map((layer) => checker.checks.of({ ...stack, layers: [layer] }))
    .every((checks) => checks.length === 0 || includes(checks, command));
  if (!isSetup && !isShared) return false;
  const alone = yield* checker.check(
    { ...stack, layers: [] },
    isSetup ? checker.checks.of(stack) : [command],
  );
  return !alone.passed && alone.isSetup === isSetup;
}

/** Halving needs a target that passes. For one that fails, this tries all the work but one task, for each task. */
async function* withoutOne(
  run: Selecting,
  checker: Checker,
  whole: Stack,
  units: Unit[],
  given: Holds,
): Procedure<Selection | undefined> {
  const failure = yield* checker.check(whole);
  for (const { unit } of whole.layers.toReversed()) {
    const { stack, holds } = yield* combine(
      run,
      checker,
      whole.target,
      units,
      new Map(given).set(unit.conversation, brokenBy(failure)),
    );
    const verdict = stack.layers.length > 0 && (yield* checker.check(stack, checker.checks.of(whole)));
    if (verdict && verdict.passed) return { stack, holds, verdict };
  }
  return undefined;
}
