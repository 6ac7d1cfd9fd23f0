// Handing a conflict or a break back to the conversation whose work it is.
import { factText } from "../system/fact.js";
import { explain } from "../system/failure.js";
import { oneLine } from "../system/text.js";
import { log } from "../task/events.js";
import { isFixable, type HeldTask } from "../task/landing.js";
import type { Procedure } from "../task/procedure.js";
import { idsOf } from "../task/steps.js";
import type { Checks } from "./checks.js";
import { topOf, type Holds } from "./combine.js";
import type { Fix, Hold, LandingRun } from "./port.js";
import type { Selection } from "./select.js";
import type { Unit } from "./unit.js";

// While a conflict is resolved, more work can land and conflict again. A break gets one fix, and so does each hook's refusal.
const MAX_CONFLICT_FIXES = 3;

const withFailure = (hold: Hold, problem: string): Hold => ({
  ...hold,
  quote: `${hold.quote?.replace(/\n?The fix failed: [^]*/, "") ?? ""}\nThe fix failed: ${problem}`.trim(),
});

/**
 * The holds of earlier rounds that stand: of work whose fix is under way or has failed, and, to save checks until
 * the last round, of unchanged work that broke one.
 */
export function standingHolds(units: Unit[], earlier: HeldTask[], isLast: boolean): Holds {
  const holds: Holds = new Map();
  for (const unit of units) {
    const hold = earlier.find(({ task_id }) => unit.tasks.includes(task_id));
    if (!hold) continue;
    // A new message is in no step.
    const isUnchanged =
      hold.hook !== "commit-msg" && String(hold.steps) === String(unit.steps.map(({ id }) => id));
    if (unit.fixes.length > 0 && unit.status !== "completed")
      holds.set(
        unit.conversation,
        unit.hasEnded ? withFailure(hold, oneLine(unit.problem ?? `it is ${unit.status}`, 300)) : hold,
      );
    else if (!isLast && isUnchanged && (hold.code === "breaks_check" || hold.code === "branch_behind"))
      holds.set(unit.conversation, hold);
  }
  return holds;
}

/** Starts the fixes that can start now, and says whether there was one. A refusal is noted in the hold. */
export async function* startFixes(
  run: LandingRun,
  checks: Checks,
  units: Unit[],
  selection: Selection,
): Procedure<boolean> {
  const { holds, isTargetRed } = selection;
  if (!run.plan.fixes || run.plan.isDryRun || isTargetRed) return false;
  const underWay = units.flatMap(
    ({ conversation, fixes, hasEnded }) => (fixes.length > 0 && !hasEnded && holds.get(conversation)) || [],
  );
  const before = underWay.length;
  for (const unit of units) {
    const hold = holds.get(unit.conversation);
    if (!hold || !isFixable(hold) || !mayTry(unit, hold)) continue;
    // Two fixes of one file would conflict with each other. The user's files have no tip for a second to start from.
    const isInTheWay = ({ paths = [] }: Hold): boolean =>
      run.plan.branch === undefined || paths.some((path) => hold.paths?.includes(path));
    if (underWay.some(isInTheWay)) continue;
    yield log(`handing ${unit.label} its ${hold.code === "conflict" ? "conflict" : "failure"}`);
    try {
      await run.startFix(fixFor(checks, selection, unit, hold));
      underWay.push(hold);
    } catch (error) {
      holds.set(unit.conversation, withFailure(hold, explain(error)));
    }
  }
  return underWay.length > before;
}

function mayTry({ fixes, status, hasEnded }: Unit, { code, hook }: Hold): boolean {
  const tries = fixes.filter((earlier) => earlier === (hook ?? code)).length;
  return (
    hasEnded &&
    (fixes.length === 0 || status === "completed") &&
    tries < (code === "conflict" ? MAX_CONFLICT_FIXES : 1)
  );
}

function requestFor(hold: Hold): string {
  if (hold.hook) {
    const way =
      hold.hook === "commit-msg"
        ? "Change no file. Write a message for the whole of your work that the hook accepts, with `git commit --allow-empty`."
        : "Mend what it finds, without weakening the hook or its settings.";
    return `Your work is being landed as one commit. ${factText(hold)}\n\n${way}`;
  }
  const what = hold.code === "conflict" ? "conflicts with" : "breaks a check together with";
  return `Your work ${what} the other work that is being landed, which your directory now holds too. ${factText(hold)}\n\nMake both work together, without undoing the other work or weakening a check.`;
}

function fixFor(checks: Checks, { stack }: Selection, unit: Unit, hold: Hold): Fix {
  const { code, check, hook } = hold;
  const { onBranch, userBranch, userCommit } = stack.target;
  const broken = check
    ? checks.withEarlier([check]).flatMap(({ prefix, script }) => (prefix === unit.prefix ? script : []))
    : [];
  const own = unit.verify ?? [];
  const scripts = broken.every((script) => own.includes(script)) ? own : [...new Set([...broken, ...own])];
  const holds = idsOf(stack.layers.flatMap(({ steps }) => steps));
  return {
    id: unit.id,
    hold: hook ?? code,
    message: requestFor(hold),
    options: broken.length > 0 ? { verify: scripts.length > 1 ? scripts : scripts[0] } : {},
    sharedChecks: scripts.filter((script) => checks.isShared({ script })),
    ...(onBranch
      ? { aim: { branch: onBranch.branch, base: onBranch.base } }
      : { base: { commit: topOf(stack).commit, userBranch, userCommit, holds } }),
  };
}
