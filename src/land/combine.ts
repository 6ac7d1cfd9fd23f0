import type { Guard } from "../system/fact.js";
import { oneLine, someOf } from "../system/text.js";
import type { HeldTask } from "../task/landing.js";
import { hasOwnSteps, idsOf } from "../task/steps.js";
import type { LandingSite, Layer, Target, Version } from "./port.js";
import type { Unit } from "./unit.js";

/** The target with some of the work on top, one layer for each conversation. */
export interface Stack {
  target: Target;
  layers: Layer[];
}

export type Hold = Omit<HeldTask, "task_id" | "name">;

/** By conversation. */
export type Holds = Map<string, Hold>;

export const topOf = ({ target, layers }: Stack): Version => layers.at(-1) ?? target;

export const unitsIn = (layers: Layer[]): Unit[] => layers.flatMap(({ unit, folded }) => [...folded, unit]);

/** The work that may not land whatever it is combined with. */
export function heldFromTheStart(units: Unit[], accept: Guard[]): Holds {
  const holds: Holds = new Map();
  for (const { conversation, status, problem, suspects, after } of units) {
    const isAccepted = accept.includes("unfinished") && ["failed", "stopped", "interrupted"].includes(status);
    // Its dependency's hold says more.
    if (
      status === "blocked" &&
      after.some(
        (other) =>
          holds.has(other) || units.some((unit) => unit.conversation === other && unit.status === "blocked"),
      )
    )
      continue;
    if (status !== "completed" && !isAccepted)
      holds.set(conversation, {
        code: "unfinished",
        cause: oneLine(`It is ${status}. ${problem ?? ""}`, 300),
      });
    else if (
      !accept.includes("suspect") &&
      suspects.some((other) => other === conversation || !holds.has(other))
    )
      holds.set(conversation, {
        code: "suspect",
        cause: "Its pass, or that of work under it, is suspect; the findings in its result say why.",
        next: [{ do: "diff" }, { do: "land", accept: "suspect" }],
      });
  }
  return holds;
}

/** Applies the work in order. Leaves out work that is held or conflicts, and work that builds on such work. */
export async function combine(
  site: LandingSite,
  onto: Stack,
  units: Unit[],
  given: Holds,
): Promise<{ stack: Stack; holds: Holds }> {
  const holds = new Map(given);
  for (const unit of units) {
    const under = units.filter(
      ({ conversation }) => unit.after.includes(conversation) && holds.has(conversation),
    );
    if (under.length > 0 && !holds.has(unit.conversation))
      holds.set(unit.conversation, {
        code: "depends_on_held",
        cause: `It builds on ${someOf(under.map(({ label }) => label))}.`,
      });
  }
  const free = units.filter((unit) => !holds.has(unit.conversation) && hasOwnSteps(unit));
  const layers = [...onto.layers];
  const applied = new Set(idsOf(layers.flatMap(({ steps }) => steps)));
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
    const next = await site.apply(onto.target, topOf({ ...onto, layers }), unit, steps);
    if (!("commit" in next)) return combine(site, onto, units, new Map(given).set(unit.conversation, next));
    layers.push({ ...next, unit, folded: along, steps });
    for (const id of idsOf(steps)) applied.add(id);
  }
  return { stack: { ...onto, layers }, holds };
}

/** Holds a fix that made two changes pass together by dropping one of them. */
export async function undoneByFix(site: LandingSite, stack: Stack, unit: Unit): Promise<Hold | undefined> {
  const top = topOf(stack);
  const applied = idsOf(stack.layers.flatMap(({ steps }) => steps));
  const next = await site.apply(
    stack.target,
    top,
    unit,
    unit.steps.filter(({ id }) => !applied.includes(id)),
  );
  if (!("commit" in next)) return undefined;
  if (next.tree === top.tree) return { code: "suspect", cause: "Its fix left nothing of its own work." };
  const remaining = new Set(await site.changedPaths(stack.target, next));
  const undone = (await site.changedPaths(stack.target, top)).filter((path) => !remaining.has(path));
  return undone.length > 0
    ? { code: "suspect", cause: `Its fix undid the other tasks' work in ${someOf(undone)}.` }
    : undefined;
}
