import { createHash } from "node:crypto";
import { testMatcher } from "../../check/prove/test-files.js";
import type { MergePlan } from "../../land/merge/plan-merge.js";
import type { Fact } from "../../system/fact.js";
import { diffTrees, pathsOf, type FileDiff } from "../../system/git/diff.js";
import { commitAt, emptyTree } from "../../system/git/repository.js";
import { withSlashes } from "../../system/platform.js";
import { isUnmerged } from "../../task/row.js";
import { suspectsIn } from "../../task/state.js";
import { taskNamed } from "../identify.js";
import type { Offer } from "../offers.js";
import { diff, previewMerge, type Diff, type Diffing } from "./diff.js";

export interface ReviewedFile extends Omit<FileDiff, "patch"> {
  /** Absent if it has to be asked for. */
  patch?: string;
  isTest: boolean;
  isSuspect: boolean;
  /** It is in a merge's way, which would leave it as it is. */
  isUntouched?: true;
}

export interface Review {
  /** The files are what a merge would write, and not only the task's own changes. */
  isMerge: boolean;
  /** Changes whenever the merge would. */
  digest: string;
  obstacle?: MergePlan["obstacle"];
  conflicts: string[];
  /** The merges that could work. */
  offers: Offer[];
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

async function mergesOf(needs: Diffing, id: string, { obstacle, conflicts }: MergePlan): Promise<Offer[]> {
  if (!obstacle) return [{ do: "merge" }];
  const exclude = conflicts.map((path) => `/${path}`);
  const rest = await previewMerge(needs, id, exclude).then(
    ({ plan }) => plan,
    () => undefined,
  );
  const bringsSome = rest && !rest.obstacle && rest.changes.length > 0;
  return [
    ...(obstacle === "ignored" ? [] : [{ do: "merge", fixes: true } as const]),
    ...(bringsSome ? [{ do: "merge", exclude } as const] : []),
  ];
}

async function commitDiff({ store, worktrees, caller }: Diffing, id: string, commit: string): Promise<Diff> {
  const { git } = await worktrees.open(store.state(id).spec.directory, { clientEnv: caller.env });
  const from = (await commitAt(git, `${commit}^`)) ?? (await emptyTree(git));
  return { files: await diffTrees(git, from, commit), warnings: [] };
}

/**
 * What a person reads before merging: what the merge would write, or if there is none to make, the task's own changes.
 * With `commit`, what that changed in the task's repository.
 */
export async function review(
  needs: Diffing,
  { task_id, commit, path: onlyPath }: { task_id: string; commit?: string; path?: string },
): Promise<Review> {
  const { store, worktrees } = needs;
  const { id, conversation } = taskNamed(needs, task_id);
  const owner = worktrees.ownerOf(conversation);
  const isOpen = !commit && owner && (store.live.has(owner.id) || isUnmerged(store.row(owner.id)));
  const { repo, plan, warnings = [] } = isOpen ? await previewMerge(needs, id) : {};
  const own = repo && plan ? undefined : await (commit ? commitDiff(needs, id, commit) : diff(needs, id));
  const written = own?.files ?? (repo && plan ? await diffTrees(repo.git, plan.from, plan.to) : []);
  // Where git cannot mark a conflict, as in a binary file, it keeps the user's side.
  const untouched = (plan?.conflicts ?? []).filter((path) => !pathsOf(written).includes(path));
  const files = [...written, ...untouched.map((path): FileDiff => ({ path, change: "modified", patch: "" }))];

  const state = store.state(owner?.id ?? id);
  const isTest = testMatcher(state.spec, withSlashes(state.worktree?.prefix ?? ""));
  const suspects = [conversation, ...suspectsIn(state)]
    .flatMap((other) => worktrees.ownerOf(other)?.id ?? [])
    .flatMap((other) => store.state(other).verification?.findings ?? [])
    .flatMap((finding) => finding.files ?? []);
  let room = PATCH_BUDGET;
  const fits = (patch: string): boolean => onlyPath !== undefined || (room -= patch.length) >= 0;
  return {
    isMerge: !own,
    digest: createHash("sha256")
      .update(JSON.stringify(plan ? digested(plan) : []))
      .digest("hex"),
    obstacle: plan?.obstacle,
    conflicts: plan?.conflicts ?? [],
    offers: plan ? await mergesOf(needs, id, plan) : [],
    notes: [...warnings, ...(own?.note ? [own.note] : [])],
    files: files
      .filter(({ path }) => onlyPath === undefined || path === onlyPath)
      .map(({ patch, ...file }) => ({
        ...file,
        patch: !fits(patch) ? undefined : plan?.obstacle ? withSidesNamed(patch) : patch,
        isTest: isTest(file.path),
        isUntouched: untouched.includes(file.path) || undefined,
        isSuspect: suspects.some((path) => path === file.path || path === file.from),
      })),
  };
}
