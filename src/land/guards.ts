// What keeps work from a merge and from a landing alike, and how it meets the tree that it is to join.
import type { Action, Fact, Guard } from "../system/fact.js";
import type { Git } from "../system/git/git.js";
import {
  applySteps,
  isNestedRepository,
  markedFiles,
  treeChanges,
  type Span,
  type Step,
  type TreeChange,
} from "../system/git/trees.js";
import { oneLine } from "../system/text.js";
import type { Worktree } from "../task/events.js";
import { stillUndecided } from "../work/read-work.js";
import type { Unit } from "./unit.js";

type Doing = "merge" | "land";

export const lookAndAccept = (doing: Doing, accept: Guard): Action[] => [
  { do: "diff" },
  { do: doing, accept },
];

/** Why the work may not go anywhere, whatever it is combined with. */
export function guardOn(
  unit: Unit,
  accepted: Guard[],
  doing: Doing,
): Fact<"unfinished" | "suspect"> | undefined {
  const { status, hasEnded, isLost, problem, suspicion } = unit;
  if (isLost)
    return {
      code: "unfinished",
      cause: "The repository no longer has its work, as after a new clone. Its diff still has the patch.",
      next: [{ do: "diff" }, { do: "discard" }],
    };
  if (status !== "completed" && !(hasEnded && accepted.includes("unfinished")))
    return {
      code: "unfinished",
      cause: oneLine(
        `${status === "failed" ? "It failed" : `It is ${status}, not completed`}. ${problem ?? ""}`,
        300,
      ),
      next: [
        { do: "continue" },
        ...(doing === "merge" ? lookAndAccept(doing, "unfinished") : [{ do: doing }]),
      ],
    };
  return suspicion && !accepted.includes("suspect")
    ? { code: "suspect", cause: suspicion, next: lookAndAccept(doing, "suspect") }
    : undefined;
}

export interface Work {
  steps: (Span & Pick<Step, "covers">)[];
  /** Set if the steps may have unresolved conflicts. It lists those that have no markers to find them by. */
  undecided?: string[];
}

export const workIn = (worktree: Worktree | undefined, steps = worktree?.steps ?? []): Work => ({
  steps,
  undecided: worktree?.conflicts && stillUndecided(worktree),
});

export interface Joined {
  tree: string;
  changes: TreeChange[];
  excluded: string[];
  conflicts: string[];
  /** Files with conflicts that the task was given, and has not resolved. */
  unresolved: string[];
  /** Submodules and nested repositories that it changed, which neither a merge nor a landing can carry. */
  nested: string[];
}

/** The work on top of a tree, in git's object store. */
export async function joinWork(
  git: Git,
  scratch: string,
  onto: string,
  { steps, undecided }: Work,
  isExcluded?: (path: string) => boolean,
): Promise<Joined> {
  const { tree, conflicts, excluded } = await applySteps(git, scratch, onto, steps, isExcluded);
  const changes = await treeChanges(git, onto, tree);
  const mayHoldMarkers = undecided !== undefined || steps.some(({ covers }) => covers);
  const unresolved = [
    ...(mayHoldMarkers ? await markedFiles(git, onto, tree) : []),
    ...(undecided ?? []).filter((path) => !isExcluded?.(path)),
  ];
  const nested = changes.filter(isNestedRepository).map(({ path }) => path);
  return { tree, changes, excluded, conflicts, unresolved, nested };
}
