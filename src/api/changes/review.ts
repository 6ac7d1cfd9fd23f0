import { createHash } from "node:crypto";
import { testMatcher } from "../../check/prove/test-files.js";
import type { MergePlan } from "../../land/merge/plan-merge.js";
import type { Fact } from "../../system/fact.js";
import { diffTrees, type FileDiff } from "../../system/git/diff.js";
import { withSlashes } from "../../system/platform.js";
import { isUnmerged } from "../../task/row.js";
import { suspectsIn } from "../../task/state.js";
import { taskIdOf } from "../identify.js";
import { diff, preview, type Diffing } from "./diff.js";

export interface ReviewedFile extends Omit<FileDiff, "patch"> {
  /** Absent if it has to be asked for. */
  patch?: string;
  isTest: boolean;
  isSuspect: boolean;
}

export interface Review {
  /** The files are what a merge would write, and not only the task's own changes. */
  isMerge: boolean;
  /** Changes whenever the merge would. */
  digest: string;
  obstacle?: MergePlan["obstacle"];
  conflicts: string[];
  notes: Fact[];
  files: ReviewedFile[];
}

// Beyond this, a file's patch is sent only when it is asked for.
const PATCH_BUDGET = 1_000_000;

// Git labels a conflict's markers with commits, which are new each time. Such a file is never written.
const digested = ({ changes, conflicts }: MergePlan): unknown => [
  conflicts,
  changes.filter(({ path }) => !conflicts.includes(path.replace(/~[0-9a-f]{40,64}$/, ""))),
];
const withSidesNamed = (patch: string): string =>
  patch
    .replace(/^(\+<{7,}) [0-9a-f]{40,64}/gm, "$1 your files")
    .replace(/^(\+>{7,}) [0-9a-f]{40,64}/gm, "$1 the task");

/** What a person reads before merging: what the merge would write, or if there is none to make, the task's own changes. */
export async function review(needs: Diffing, taskId: string, onlyPath?: string): Promise<Review> {
  const { store, worktrees } = needs;
  const { id, conversation } = store.row(taskIdOf(needs, taskId));
  const owner = worktrees.ownerOf(conversation);
  const isOpen = owner && (store.live.has(owner.id) || isUnmerged(store.row(owner.id)));
  const { repo, plan, warnings = [] } = isOpen ? await preview(needs, id) : {};
  const own = repo && plan ? undefined : await diff(needs, id);
  const files = own?.files ?? (repo && plan ? await diffTrees(repo.git, plan.from, plan.to) : []);

  const state = store.state(owner?.id ?? id);
  const isTest = testMatcher(state.spec, withSlashes(state.worktree?.prefix ?? ""));
  const suspects = [conversation, ...suspectsIn(state)]
    .flatMap((other) => worktrees.ownerOf(other)?.id ?? [])
    .flatMap((other) => store.state(other).verification?.findings ?? [])
    .flatMap((finding) => finding.files ?? []);
  let room = PATCH_BUDGET;
  return {
    isMerge: !own,

    digest: createHash("sha256")
      .update(JSON.stringify(plan ? digested(plan) : []))
      .digest("hex"),
    obstacle: plan?.obstacle,
    conflicts: plan?.conflicts ?? [],
    notes: [...warnings, ...(own?.note ? [own.note] : [])],
    files: files
      .filter(({ path }) => onlyPath === undefined || path === onlyPath)
      .map(({ patch, ...file }) => ({
        ...file,
        patch:
          onlyPath !== undefined || (room -= patch.length) >= 0
            ? plan?.obstacle
              ? withSidesNamed(patch)
              : patch
            : undefined,
        isTest: isTest(file.path),
        isSuspect: suspects.some((path) => path === file.path || path === file.from),
      })),
  };
}
