import { idsOf } from "../../task/steps.js";
import { someOf } from "../../task/wording.js";
import type { LandingSite } from "../../workspace/landing/port.js";
import type { Unit } from "../../workspace/landing/unit.js";
import { topOf, type Hold, type Stack } from "./combine.js";

/** The cheapest way to make two pieces of work pass together is to drop one. A fix that did so must not count as both. */
export async function undoneByFix(site: LandingSite, stack: Stack, unit: Unit): Promise<Hold | undefined> {
  const top = topOf(stack);
  const applied = idsOf(stack.layers.flatMap(({ steps }) => steps));
  const next = await site.apply(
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
