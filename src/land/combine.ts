import type { Step } from "../system/git/trees.js";
import { someOf } from "../system/text.js";
import type { LandingPlan } from "../task/landing.js";
import type { Procedure } from "../task/procedure.js";
import { hasOwnSteps, idsOf } from "../task/steps.js";
import { guardOn, lookAndAccept } from "./guards.js";
import type { CommandRunner, Hold, LandingRun, LandingSite, Layer, Target, Version } from "./port.js";
import type { Unit } from "./unit.js";

/** The target with some of the work on top, one layer for each conversation. */
export interface Stack {
  target: Target;
  layers: Layer[];
}

/** By conversation. */
export type Holds = Map<string, Hold>;

export const topOf = ({ target, layers }: Stack): Version => layers.at(-1) ?? target;

export const unitsIn = (layers: Layer[]): Unit[] => layers.flatMap(({ unit, folded }) => [...folded, unit]);

/** Whether the steps were there when the user accepted suspect work. */
const wereSeen = ({ accept, seenSteps }: LandingPlan, steps: Step[]): boolean =>
  accept.includes("suspect") && steps.every(({ id }) => seenSteps?.includes(id));

/** The work that may not land whatever it is combined with. */
export function heldFromTheStart(units: Unit[], plan: LandingPlan): Holds {
  const holds: Holds = new Map();
  const isBlocked = (conversation: string): boolean =>
    units.some((unit) => unit.conversation === conversation && unit.status === "blocked");
  // Work that builds on a suspect step keeps the mark, but a landing also brings the correction.
  const isCorrected = ({ id, conversation }: Step): boolean =>
    units.some(
      (unit) =>
        unit.conversation === conversation &&
        idsOf(unit.steps).includes(id) &&
        !unit.suspects.some((step) => step.conversation === conversation),
    );
  for (const unit of units) {
    const { conversation, suspects, after } = unit;
    // Its dependency's hold says more.
    if (isBlocked(conversation) && after.some((other) => holds.has(other) || isBlocked(other))) continue;
    const unheld = suspects.filter((step) => !holds.has(step.conversation) && !isCorrected(step));
    // A batch accepts its tasks' proofs before there are any.
    const isTrusted =
      unheld.length === 0 || (plan.seenSteps ? wereSeen(plan, unheld) : plan.accept.includes("suspect"));
    const accepted = plan.accept.filter((guard) => guard !== "suspect");
    const hold = guardOn(unit, isTrusted ? [...accepted, "suspect"] : accepted, "land");
    if (hold) holds.set(conversation, hold);
  }
  return holds;
}

/** Applies the work in order. Leaves out work that is held, conflicts or is refused by a hook, and work that builds on such work. */
export async function* combine(
  landing: Pick<LandingRun, "site" | "plan">,
  runner: CommandRunner,
  target: Target,
  units: Unit[],
  given: Holds,
): Procedure<{ stack: Stack; holds: Holds }> {
  const { site, plan } = landing;
  const holds = new Map(given);
  for (const unit of units) {
    const under = units.filter(
      ({ conversation }) => unit.after.includes(conversation) && holds.has(conversation),
    );
    if (under.length > 0 && !holds.has(unit.conversation))
      holds.set(unit.conversation, {
        code: "depends_on_held",
        cause: `It builds on ${someOf(under.map(({ label }) => label))}.`,
        under: under.map(({ conversation }) => conversation),
      });
  }
  const free = units.filter((unit) => !holds.has(unit.conversation) && hasOwnSteps(unit));
  const layers: Layer[] = [];
  const applied = new Set<string>();
  const folded = new Map<Unit, Unit[]>();
  for (const [at, unit] of free.entries()) {
    const steps = unit.steps.filter(({ id }) => !applied.has(id));
    // If a later task resolved a conflict with this work, that task's change already includes it.
    const resolver = free
      .slice(at + 1)
      .find((later) => steps.every(({ id }) => later.steps.some(({ covers }) => covers?.includes(id))));
    const along = folded.get(unit) ?? [];
    if (resolver && steps.length > 0) {
      folded.set(resolver, [...(folded.get(resolver) ?? []), ...along, unit]);
      continue;
    }
    const top = topOf({ target, layers });
    const added = await site.apply(target, top, unit, steps);
    const next =
      "commit" in added && !wereSeen(plan, steps)
        ? ((await undoneByFix(site, top, added, unit)) ?? added)
        : added;
    const layer =
      "commit" in next
        ? yield* site.putToHooks(target, top, { ...next, unit, folded: along, steps }, runner)
        : next;
    if (!("commit" in layer))
      return yield* combine(landing, runner, target, units, new Map(given).set(unit.conversation, layer));
    layers.push(layer);
    for (const id of idsOf(steps)) applied.add(id);
  }
  return { stack: { target, layers }, holds };
}

/** Holds a fix that made two changes pass together by dropping one of them. */
async function undoneByFix(
  site: LandingSite,
  top: Version,
  next: Version,
  { firstStart }: Unit,
): Promise<Hold | undefined> {
  if (!firstStart) return undefined;
  const suspect = (cause: string): Hold => ({
    code: "suspect",
    cause,
    next: lookAndAccept("land", "suspect"),
  });
  if (next.tree === top.tree) return suspect("Its fix left nothing of its own work.");
  const remaining = new Set(await site.changedPaths({ tree: firstStart }, next));
  const undone = (await site.changedPaths({ tree: firstStart }, top)).filter((path) => !remaining.has(path));
  return undone.length > 0 ? suspect(`Its fix undid the other work in ${someOf(undone)}.`) : undefined;
}
