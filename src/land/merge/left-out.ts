import { commitTree, updateRefs, type Repository } from "../../system/git/repository.js";
import { spansOf, takeFrom, type Step } from "../../system/git/trees.js";
import type { Catalogue } from "../../task/catalogue.js";
import { idsOf } from "../../task/steps.js";
import { keepingRef, refOwner } from "../../work/refs.js";
import { holdersOf } from "./merge-intent.js";

/** What a merge leaves of each step when it leaves out these files. It stays unmerged, in the step's place. */
export async function leftOut(
  { git }: Repository,
  scratch: string,
  rows: Catalogue,
  steps: Step[],
  paths: string[],
): Promise<Step[]> {
  const excluded = new Set(paths);
  const rest: Step[] = [];
  for (const [at, step] of excluded.size > 0 ? steps.entries() : []) {
    // The other files are as the last step has them, so that these steps and later ones follow on from each other.
    const end = spansOf(steps.slice(at))[0]?.to ?? step.to;
    const narrowed = (tree: string): Promise<string> =>
      takeFrom(git, scratch, end, tree, (path) => excluded.has(path));
    const [from, to] = await Promise.all([narrowed(step.from), narrowed(step.to)]);
    if (from === to) continue;
    const parent = await commitTree(git, from, [step.id], "The work that a merge took");
    const id = await commitTree(git, to, [parent], "The work that a merge left out");
    const restOf = [...idsOf([step]), ...(step.restOf ?? [])];
    // It may hold markers as the step did, but it does not replace the merged steps that this covered.
    rest.push({ ...step, id, from, to, parent, restOf, covers: step.covers && [] });
  }
  const refs = rest.flatMap(({ id, restOf }) =>
    holdersOf(rows, restOf ?? []).map(
      ({ conversation }) => [keepingRef(refOwner(conversation), "merges", id), id] as const,
    ),
  );
  await updateRefs(git, Object.fromEntries(refs));
  return rest;
}
