import { fail, log, type TaskEvent, warning } from "../../task/events.js";
import { explain } from "../../task/failure.js";
import { isHalted } from "../../task/state.js";
import { idsOf } from "../../task/steps.js";
import { oneLine, plural, someOf } from "../../task/text.js";
import type { Unit } from "../../workspace/landing/unit.js";
import { Checker, describeFailure } from "./checker.js";
import { heldFromTheStart, type Hold, type Stack, topOf, unitsIn } from "./combine.js";
import type { LandingRun } from "./landing-run.js";
import { selectGreen, type Selection } from "./select.js";

// A target that changes under three checks in a row is being worked on.
const ATTEMPTS = 3;

/** Combines the plan's work with its target, checks it, and writes what passed. */
export async function* land(run: LandingRun): AsyncGenerator<TaskEvent> {
  yield* run.site.recover();
  const fixed = new Set<string>();
  for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
    if (yield* landOnce(run, fixed)) return;
    yield log("the target changed during the check: starting again");
  }
  yield fail("not_landed", "The target kept changing during the check. Land again when it is at rest.");
}

/** Says whether it got to an end; it does not if the target changed. */
async function* landOnce(run: LandingRun, fixed: Set<string>): AsyncGenerator<TaskEvent, boolean> {
  const { site, plan } = run;
  let units = await site.units();
  const target = await site.target(units);
  const checker = new Checker(run, units, target.prefix);
  let selection = yield* selectGreen(
    site,
    checker,
    { target, layers: [] },
    units,
    heldFromTheStart(units, plan.accept),
  );
  let written = 0;

  async function* write(): AsyncGenerator<TaskEvent, boolean> {
    const { layers } = selection.stack;
    if (plan.isDryRun || layers.length === written || isHalted(run.task.state)) return true;
    const onto = written === 0 ? target : await site.target(units);
    if (written > 0 && onto.tree !== layers[written - 1]?.tree) return false;
    const isWritten = yield* site.write(onto, layers.slice(written));
    written = layers.length;
    return isWritten;
  }

  for (;;) {
    yield* outcomeEvents(run, units, selection, checker.runs);
    const { stack, holds } = selection;
    const next =
      plan.fixes && !plan.isDryRun && !selection.isTargetRed
        ? units.find(({ conversation }) => holds.get(conversation)?.isFixable && !fixed.has(conversation))
        : undefined;
    // A branch gets what is green at once, in case a fix takes all night. The user's files get one merge, at the end.
    if ((!next || plan.branch !== undefined) && !(yield* write())) return false;
    if (!next) break;

    fixed.add(next.conversation);
    const problem = yield* fix(run, stack, next, holds.get(next.conversation) as Hold);
    if (isHalted(run.task.state)) return true;
    const done = unitsIn(stack.layers);
    units = await Promise.all(
      units.map(async (unit) =>
        done.includes(unit) ? unit : ((await site.unit(unit.conversation)) ?? unit),
      ),
    );
    const rest = units.filter((unit) => !done.includes(unit));
    // Only the fixed one and those on top of it are tried again.
    const kept = [...holds].filter(
      ([conversation, { reason }]) => conversation !== next.conversation && reason !== "depends_on_held",
    );
    const given = new Map([...heldFromTheStart(rest, plan.accept), ...kept]);
    const hold = holds.get(next.conversation) as Hold;
    if (problem)
      given.set(next.conversation, { ...hold, detail: `${hold.detail}\nThe fix failed: ${problem}` });
    const more = yield* selectGreen(site, checker, stack, rest, given);
    selection = {
      ...more,
      verdict:
        more.stack.layers.length > stack.layers.length || stack.layers.length === 0
          ? more.verdict
          : selection.verdict,
    };
  }
  yield* conclusion(run, selection);
  return true;
}

/** Hands a conflict or a break to its conversation, on top of the stack. Returns what went wrong, if anything. */
async function* fix(
  run: LandingRun,
  stack: Stack,
  unit: Unit,
  { reason, detail, check }: Hold,
): AsyncGenerator<TaskEvent, string | undefined> {
  const { userBranch, userCommit } = stack.target;
  const { commit } = topOf(stack);
  const holds = idsOf(stack.layers.flatMap(({ steps }) => steps));
  const base = { commit, userBranch, userCommit: run.plan.branch === undefined ? userCommit : commit, holds };
  const what = reason === "conflict" ? "conflicts with" : "breaks a check together with";
  const message = `Your work ${what} the other work that is being landed, which your directory now holds too. ${detail}\n\nMake both work together, without undoing the other work or weakening a check.`;
  yield log(`handing ${unit.label} its ${reason === "conflict" ? "conflict" : "failure"}`);
  try {
    const { ending } = await run.continueTask(
      unit.id,
      message,
      check?.prefix === unit.prefix ? { verify: check.script } : {},
      base,
    );
    return ending?.status === "completed"
      ? undefined
      : oneLine(ending?.error?.message ?? `it is ${ending?.status ?? "not done"}`, 300);
  } catch (error) {
    return explain(error);
  }
}

function outcomeEvents(
  { plan }: LandingRun,
  units: Unit[],
  { stack, holds, verdict }: Selection,
  attempts: number,
): TaskEvent[] {
  const held = units.flatMap(({ conversation, id, name }) => {
    const hold = holds.get(conversation);
    return hold ? { task_id: id, name, reason: hold.reason, detail: hold.detail } : [];
  });
  const events: TaskEvent[] = [{ type: "held", tasks: held }];
  if (plan.isDryRun)
    events.push({
      type: "landed",
      tasks: unitsIn(stack.layers).map(({ id, name }) => ({ task_id: id, name })),
    });
  if (verdict?.result) {
    const { code, output, log, isFlaky, tests } = verdict.result;
    events.push({
      type: "verified",
      verification: {
        passed: verdict.passed,
        attempts,
        exit_code: code,
        output,
        log,
        flaky: isFlaky || undefined,
      },
      tests,
    });
  }
  return events;
}

function conclusion({ task }: LandingRun, { stack, verdict, isTargetRed }: Selection): TaskEvent[] {
  const { held = [], landed = [] } = task.state;
  if (isTargetRed && verdict)
    return [
      fail(
        "not_landed",
        `The target fails the check by itself, and the work does not mend that, so nothing more landed and no task is to blame: ${oneLine(describeFailure(verdict, 0), 300)} (see verification.output).`,
      ),
    ];
  const unchecked =
    stack.layers.length > 0 && !verdict?.result
      ? [warning("Nothing was checked: neither the landing nor its tasks have a verify command.")]
      : [];
  if (held.length === 0) return unchecked;
  const names = someOf(held.map(({ name, task_id, reason }) => `${name ?? task_id} (${reason})`));
  return [
    ...unchecked,
    fail(
      "not_landed",
      `${plural(landed.length, "task")} landed, and these are held: ${names}. Continue them with send_instruction, and land again.`,
    ),
  ];
}
