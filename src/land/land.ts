import { catchError, concat, defer, ignoreElements, of } from "rxjs";
import { someNames, verified } from "../check/result.js";
import { factText } from "../system/fact.js";
import { explain } from "../system/failure.js";
import { oneLine, plural, shellWord, someOf } from "../system/text.js";
import { fail, log, warning, type Base, type TaskEvent } from "../task/events.js";
import { isFixable } from "../task/landing.js";
import { fromProcedure, type Procedure } from "../task/procedure.js";
import { applyCeiling } from "../task/run/apply-ceiling.js";
import { conclude, start } from "../task/run/run-task.js";
import { stage, type Stage } from "../task/run/run.js";
import { isHalted } from "../task/state.js";
import { idsOf } from "../task/steps.js";
import { Checker, describeFailure } from "./checker.js";
import { heldFromTheStart, topOf, undoneByFix, unitsIn, type Hold } from "./combine.js";
import type { LandingRun } from "./port.js";
import { selectGreen, type Selection } from "./select.js";
import type { Unit } from "./unit.js";

// If the target changes during three checks in a row, someone is working on it, so the landing gives up.
const ATTEMPTS = 3;

/** Runs a landing from start to end. It uses no model, and writes only a tree that passed the checks. */
export const runLanding = (run: LandingRun): Stage =>
  concat(
    start(run),
    applyCeiling(run),
    stage(run, "not_landed", () => fromProcedure(land(run))),
    defer(() => run.site.close()).pipe(
      ignoreElements(),
      catchError((error) => of(log(`could not clean up: ${explain(error)}`))),
    ),
    conclude(run),
  );

/** Combines the plan's work with its target, checks it, and writes what passed. */
export async function* land(run: LandingRun): Procedure {
  yield* run.site.recover();
  const fixed = new Set<string>();
  for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
    if (yield* landOnce(run, fixed)) return;
    yield log("the target changed during the check: starting again");
  }
  yield fail("not_landed", "The target kept changing during the check. Land again when it is at rest.");
}

/** The conversations as they are now, and what of their work passes. */
interface Round extends Selection {
  units: Unit[];
}

/** One attempt. Returns false if the target changed during the check, so that nothing more could be written. */
async function* landOnce(run: LandingRun, fixed: Set<string>): Procedure<boolean> {
  const { site, plan } = run;
  const units = await site.units();
  const target = await site.target(units);
  const checker = new Checker(run, units, target.prefix);
  const held = heldFromTheStart(units, plan.accept);
  let round: Round = { units, ...(yield* selectGreen(site, checker, { target, layers: [] }, units, held)) };

  for (let written = 0; ;) {
    yield* outcomeEvents(run, round, checker);
    const next = nextToFix(run, round, fixed);
    // A branch gets what is green at once, in case a fix takes all night. The user's files get one merge, at the end.
    if (!next || plan.branch !== undefined) {
      if (!(yield* write(run, round, written))) return false;
      written = round.stack.layers.length;
    }
    if (!next) break;

    fixed.add(next.conversation);
    const problem = yield* fix(run, checker, round, next);
    if (isHalted(run.task.state)) return true;
    round = yield* tryAgain(run, checker, round, next, problem);
  }
  yield* conclusion(run, checker, round);
  yield* landedElsewhere(run, round);
  return true;
}

/** Reports work that was asked for but landed earlier on another branch, or on one that has been deleted. */
async function* landedElsewhere({ site, plan, task }: LandingRun, { units, stack }: Round): Procedure {
  for (const { conversation, label, steps, landedOn } of units) {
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

/** Writes the layers after the first `written`. Returns false if the target has changed since their check. */
async function* write(
  { site, plan, task }: LandingRun,
  { units, stack: { target, layers } }: Round,
  written: number,
): Procedure<boolean> {
  if (plan.isDryRun || layers.length === written || isHalted(task.state)) return true;
  if (written === 0) return yield* site.write(target, layers);
  const onto = await site.target(units);
  return onto.tree === layers[written - 1]?.tree && (yield* site.write(onto, layers.slice(written)));
}

const nextToFix = (
  { plan }: LandingRun,
  { units, holds, isTargetRed }: Round,
  fixed: Set<string>,
): Unit | undefined =>
  plan.fixes && !plan.isDryRun && !isTargetRed
    ? units.find(({ conversation }) => isFixable(holds.get(conversation)) && !fixed.has(conversation))
    : undefined;

/** After a fix, tries that conversation and those built on it on top of what passed. The other holds stand. */
async function* tryAgain(
  { site, plan }: LandingRun,
  checker: Checker,
  { stack, holds, verdict, ...round }: Round,
  { conversation }: Unit,
  problem: string | undefined,
): Procedure<Round> {
  const done = unitsIn(stack.layers);
  const units = await Promise.all(
    round.units.map(async (unit) =>
      done.includes(unit) ? unit : ((await site.unit(unit.conversation)) ?? unit),
    ),
  );
  const rest = units.filter((unit) => !done.includes(unit));
  const kept = [...holds].filter(([other, { code }]) => other !== conversation && code !== "depends_on_held");
  const given = new Map([...heldFromTheStart(rest, plan.accept), ...kept]);
  const hold = holds.get(conversation) as Hold;
  if (problem)
    given.set(conversation, { ...hold, quote: `${hold.quote ?? ""}\nThe fix failed: ${problem}`.trim() });
  const mended =
    given.has(conversation) || plan.accept.includes("suspect")
      ? undefined
      : rest.find((unit) => unit.conversation === conversation);
  const undone = mended && (await undoneByFix(site, stack, mended));
  if (undone) given.set(conversation, undone);
  const more = yield* selectGreen(site, checker, stack, rest, given);
  const isAsBefore = done.length > 0 && more.stack.layers.length === stack.layers.length;
  return { ...more, units, verdict: isAsBefore ? verdict : more.verdict };
}

/**
 * What a fix starts from: the work that passed. For a branch it is the real tip and not our trial commit, since
 * a later landing may start a new branch there.
 */
async function baseOf({ site, plan }: LandingRun, { units, stack }: Round): Promise<Base> {
  const { userBranch, userCommit } = stack.target;
  const holds = idsOf(stack.layers.flatMap(({ steps }) => steps));
  if (plan.branch === undefined) return { commit: topOf(stack).commit, userBranch, userCommit, holds };
  const { commit } = stack.layers.length > 0 ? await site.target(units) : stack.target;
  return { commit, userBranch, userCommit: commit, holds };
}

/** Hands a conflict or a break to its conversation, on top of the stack. Returns what went wrong, if anything. */
async function* fix(
  run: LandingRun,
  checker: Checker,
  round: Round,
  unit: Unit,
): Procedure<string | undefined> {
  const hold = round.holds.get(unit.conversation) as Hold;
  const { code, check } = hold;
  const base = await baseOf(run, round);
  const what = code === "conflict" ? "conflicts with" : "breaks a check together with";
  const message = `Your work ${what} the other work that is being landed, which your directory now holds too. ${factText(hold)}\n\nMake both work together, without undoing the other work or weakening a check.`;
  const broken = check?.prefix === unit.prefix ? [check.script] : [];
  const scripts = [...new Set([...(unit.verify ?? []), ...broken])];
  const options = broken.length > 0 ? { verify: scripts.length > 1 ? scripts : scripts[0] } : {};
  const sharedChecks = scripts.filter((script) => checker.isShared({ script }));
  yield log(`handing ${unit.label} its ${code === "conflict" ? "conflict" : "failure"}`);
  try {
    const { ending } = await run.continueTask({ id: unit.id, message, options, base, sharedChecks });
    return ending?.status === "completed"
      ? undefined
      : oneLine(ending?.error ? factText(ending.error) : `it is ${ending?.status ?? "not done"}`, 300);
  } catch (error) {
    return explain(error);
  }
}

function outcomeEvents(
  { plan }: LandingRun,
  { units, stack, holds, verdict }: Round,
  { runs, flakes }: Checker,
): TaskEvent[] {
  const held = units.flatMap(({ conversation, id, name }) => {
    const hold = holds.get(conversation);
    return hold ? { task_id: id, name, ...hold } : [];
  });
  const events: TaskEvent[] = [{ type: "held", tasks: held }];
  if (plan.isDryRun)
    events.push({
      type: "landed",
      tasks: unitsIn(stack.layers).map(({ id, name }) => ({ task_id: id, name })),
    });
  if (verdict?.results.length)
    events.push(
      verified(verdict.results, {
        attempts: runs,
        flaky: flakes.length > 0 || undefined,
        flaky_tests: someNames(flakes.flatMap(({ flaky = [] }) => flaky)),
      }),
    );
  return events;
}

function conclusion(
  { task }: LandingRun,
  checker: Checker,
  { stack, verdict, isTargetRed }: Selection,
): TaskEvent[] {
  const { held = [], landed = [] } = task.state;
  if (isTargetRed && verdict?.failure) {
    const { cause, quote } = describeFailure(verdict, 300);
    const source = checker.howToChange(verdict.failure, verdict.isSetup);
    const text = verdict.failure.unusable
      ? `${cause} ${source} So nothing more landed, and no task is to blame.`
      : `The target fails the check by itself: ${cause} The work does not mend that, so nothing more landed and no task is to blame. ${source}`;
    return [fail("not_landed", text, { quote })];
  }
  const unchecked =
    stack.layers.length > 0 && !verdict?.results.length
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
