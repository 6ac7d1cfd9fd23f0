import { catchError, concat, defer, ignoreElements, of } from "rxjs";
import { whyNotExcused } from "../check/blame.js";
import { someNames, verified } from "../check/result.js";
import { explain } from "../system/failure.js";
import { plural, shellWord, someOf } from "../system/text.js";
import { fail, log, warning, type TaskEvent } from "../task/events.js";
import { isFixable, isQueue } from "../task/landing.js";
import { fromProcedure, type Procedure } from "../task/procedure.js";
import { applyCeiling } from "../task/run/apply-ceiling.js";
import { conclude, start } from "../task/run/run-task.js";
import { stage, type Stage } from "../task/run/run.js";
import { isHalted } from "../task/state.js";
import { Checker, describeFailure } from "./checker.js";
import { heldFromTheStart, topOf, unitsIn } from "./combine.js";
import { standingHolds, startFixes } from "./fixes.js";
import type { Hold, LandingRun, Target } from "./port.js";
import { selectGreen, type Selection } from "./select.js";
import { unsignedFact } from "./signing.js";
import type { Unit } from "./unit.js";

// If the target changes during three checks in a row, someone is working on it, so the landing gives up.
const ATTEMPTS = 3;

/**
 * One round of a landing. It uses no model, and writes only a tree that passed the checks. While tasks or fixes are
 * at work it goes back to the queue, and the scheduler starts it again when there is more to land.
 */
export const runLanding = (run: LandingRun): Stage =>
  defer(() => {
    const { task, site } = run;
    const before = task.state.considered;
    const goesOn = (): boolean => !task.state.ending && task.state.considered !== before;
    return concat(
      start(run),
      applyCeiling(run),
      stage(run, "not_landed", () => fromProcedure(land(run))),
      defer(async () => {
        // When the daemon stops, a fix is interrupted or stays queued like any task, for `resume`.
        if (task.state.ending?.status === "stopped") await run.stopFixes();
        await site.close(!goesOn());
      }).pipe(
        ignoreElements(),
        catchError((error) => of(log(`could not clean up: ${explain(error)}`))),
      ),
      defer((): Stage | TaskEvent[] =>
        goesOn()
          ? [{ type: "waiting", status: "queued", activity: "waiting for more work", ...site.waitsFor() }]
          : conclude(run),
      ),
    );
  });

/** Combines the plan's work with its target, checks it, and writes what passed. */
export async function* land(run: LandingRun): Procedure {
  yield* run.site.recover();
  for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
    if (yield* landOnce(run)) return;
    yield log("the target changed during the check: starting again");
  }
  yield fail("not_landed", "The target kept changing during the check. Land again when it is at rest.", {
    next: [{ do: "land" }],
  });
}

/** The conversations as they are now, and what of their work passes. */
interface Round extends Selection {
  units: Unit[];
  checker: Checker;
}

/** One attempt. Returns false if the target changed during the check, so that nothing could be written. */
async function* landOnce(run: LandingRun): Procedure<boolean> {
  const { site, plan, task } = run;
  const isLast = !site.waitsFor();
  let units = await site.units();
  const target = await site.target(units);
  if (await site.restoreDropped(target, units)) units = await site.units();
  const considered: TaskEvent = {
    type: "considered",
    tasks: units.flatMap(({ id, hasEnded }) => (hasEnded ? id : [])),
  };
  if (!isLast && !units.some(({ hasEnded }) => hasEnded)) {
    yield* new Checker(run, units, target).setUpAhead(target);
    return (yield considered, true);
  }
  const inUse = useOf(run, target);
  if (inUse && !isLast) return (yield* [log(`${inUse}, so the work waits`), considered], true);

  const round = yield* select(run, target, units, isLast);
  const { stack, checker, isTargetRed } = round;
  // A branch gets what is green at once, in case a fix takes all night. The user's files get one merge, at the end.
  if (isQueue(plan) && !inUse && !(yield* write(run, round))) return false;
  const isFixing = !inUse && !isHalted(task.state) && (yield* startFixes(run, checker.checks, units, round));
  const goesOn = isFixing || !isLast;
  yield* outcomeEvents(run, round, goesOn);
  if (goesOn) return (yield considered, true);
  if (!isQueue(plan) && !(yield* write(run, round))) return false;

  const wasRebuilt = stack.target.commit !== stack.target.onBranch?.tip && !isTargetRed;
  if (!wasRebuilt) yield* (stack.target.warnings ?? []).map(warning);
  if (inUse && stack.layers.length > 0 && !isTargetRed) {
    const ready = someOf(unitsIn(stack.layers).map(({ label }) => label));
    yield fail(
      "not_landed",
      `${inUse}, so a plan leaves it alone. ${ready} passed together, and can land when you are ready.`,
      { next: [{ do: "land" }] },
    );
  }
  const { branchRecord } = task.state;
  if (branchRecord?.unsigned) yield warning(unsignedFact(branchRecord.branch, branchRecord.unsigned));
  yield* conclusion(run, round);
  yield* landedElsewhere(run, round);
  return true;
}

/** Why the branch must not be moved now, if so. Whoever asks for a landing themselves gets a fast-forward. */
function useOf({ plan }: LandingRun, { onBranch }: Target): string | undefined {
  if (!onBranch || plan.isDryRun) return undefined;
  if (onBranch.isBeingRebased) return `${onBranch.branch} is being rebased`;
  return onBranch.checkedOutAt && plan.isBatch ? `${onBranch.branch} is checked out` : undefined;
}

/** Finds what passes. If the user's newer commits are what some of the work needs, the branch is rebuilt on those. */
async function* select(run: LandingRun, target: Target, units: Unit[], isLast: boolean): Procedure<Round> {
  const given = new Map([
    ...heldFromTheStart(units, run.plan),
    ...standingHolds(units, run.task.state.held ?? [], isLast),
  ]);
  async function* on(target: Target, runs?: number): Procedure<Round> {
    const checker = new Checker(run, units, target, runs);
    return { units, checker, ...(yield* selectGreen(run, checker, target, units, given)) };
  }
  const round = yield* on(target);
  const needsUser = ([conversation, hold]: [string, Hold]): boolean =>
    !given.has(conversation) &&
    !isFixable(hold) &&
    ["conflict", "breaks_check", "branch_behind"].includes(hold.code);
  const caughtUp =
    (round.isTargetRed || [...round.holds].some(needsUser)) && (await run.site.caughtUp(target));
  if (!caughtUp) return round;
  const again = yield* on(caughtUp, round.checker.runs);
  const isBetter =
    again.stack.layers.length > round.stack.layers.length || [...again.holds.values()].some(isFixable);
  return isBetter && !again.isTargetRed ? again : round;
}

/** Returns false if the target has changed since the check. */
async function* write(
  { site, plan, task }: LandingRun,
  { stack, checker, isTargetRed }: Round,
): Procedure<boolean> {
  const { target, layers } = stack;
  if (plan.isDryRun || isTargetRed || (layers.length === 0 && !target.under) || isHalted(task.state))
    return true;
  const passed = { checks: checker.checks.toKeep(stack), setups: checker.checks.setups() };
  if (!(yield* site.write(target, layers, passed))) return false;
  checker.share(topOf(stack));
  return true;
}

/** Reports work that was asked for and landed earlier on a branch, but that this landing cannot bring. */
async function* landedElsewhere({ site, plan, task }: LandingRun, { units, stack }: Round): Procedure {
  for (const { conversation, label, steps, landedOn } of plan.isBatch ||
  (isQueue(plan) && task.state.considered)
    ? []
    : units) {
    const isAsked = plan.tasks.includes(conversation) && steps.length === 0;
    if (!isAsked || !landedOn || (await site.contains(stack.target, landedOn.commit))) continue;
    const { branch, commit } = landedOn;
    const isKept = await site.contains({ ...stack.target, commit }, commit);
    const way = isKept
      ? `Merge that with git; if the branch is gone, \`git branch ${shellWord(branch)} ${commit}\` brings it back.`
      : "The repository no longer has its commit. Unless you merged or pushed that branch, the work has to be done again.";
    const text = `The work of ${label} landed earlier on ${branch}, and is not in this target. ${way}`;
    yield task.state.landed?.length || task.state.ending
      ? warning({ code: "landed_elsewhere", cause: text })
      : fail("not_landed", text);
  }
}

function outcomeEvents(
  { plan, task }: LandingRun,
  { units, stack, holds, verdict, isTargetRed, checker }: Round,
  goesOn: boolean,
): TaskEvent[] {
  const isOpen = (conversation: string): boolean =>
    units.some((unit) => unit.conversation === conversation && !unit.hasEnded && unit.fixes.length === 0);
  const held = units.flatMap(({ conversation, id, name, steps }) => {
    const hold = holds.get(conversation);
    const isEarly = goesOn && [conversation, ...(hold?.under ?? [])].some(isOpen);
    return hold && !isEarly ? { ...hold, task_id: id, name, steps: steps.map((step) => step.id) } : [];
  });
  const events: TaskEvent[] = [{ type: "held", tasks: held }];
  if (plan.isDryRun)
    events.push({
      type: "landed",
      tasks: unitsIn(stack.layers).map(({ id, name }) => ({ task_id: id, name })),
    });

  const earlier = task.state.verification;
  const flakes = {
    attempts: checker.runs,
    flaky: checker.flakes.length > 0 || earlier?.flaky || undefined,
    flaky_tests: someNames([
      ...(earlier?.flaky_tests ?? []),
      ...checker.flakes.flatMap(({ flaky = [] }) => flaky),
    ]),
  };
  // The failure of held work says nothing of what an earlier round landed.
  const isOfHeldWork = !verdict?.passed && !isTargetRed && earlier?.passed;
  if (verdict?.results.length && !isOfHeldWork) events.push(verified(verdict.results, flakes));
  else if (earlier)
    events.push({ type: "verified", verification: { ...earlier, ...flakes }, tests: task.state.tests });
  return events;
}

function conclusion({ task }: LandingRun, { stack, verdict, isTargetRed, checker }: Round): TaskEvent[] {
  const { held = [], landed = [], verification } = task.state;
  if (isTargetRed && verdict?.failure) {
    const { cause, quote } = describeFailure(verdict, 300);
    const source = checker.howToChange(verdict);
    const { onBranch: start, commit } = stack.target;
    const isAddedTo = start?.tip !== undefined && start.commit === start.tip;
    const what = !isAddedTo
      ? (start?.base ?? "The target")
      : commit === start.tip
        ? start.branch
        : `${start.branch}, rebuilt on ${start.base},`;
    const way =
      isAddedTo && start.commit !== start.baseCommit
        ? ` Mend that on ${start.branch}, or land on a new branch.`
        : "";
    const text = verdict.failure.unusable
      ? `${cause} ${source} So nothing more landed, and no task is to blame.`
      : `${what} fails the check by itself: ${`${cause} ${whyNotExcused(verdict.failure)}`.trim()} The work does not mend that, so nothing more landed and no task is to blame.${way} ${source}`;
    return [fail("not_landed", text, { quote })];
  }
  const unchecked =
    landed.length > 0 && !verification
      ? [
          warning({
            code: "unchecked",
            cause: "Nothing was checked: neither the landing nor its tasks have a verify command.",
          }),
        ]
      : [];
  if (held.length === 0) return unchecked;
  const names = someOf(held.map(({ name, task_id, code }) => `${name ?? task_id} (${code})`));
  return [
    ...unchecked,
    fail(
      "not_landed",
      `${plural(landed.length, "task")} landed, and these are held: ${names}. Continue them, and land again.`,
      { next: [{ do: "report" }] },
    ),
  ];
}
