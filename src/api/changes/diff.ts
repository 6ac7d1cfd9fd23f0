import { setTimeout as sleep } from "node:timers/promises";
import { workIn } from "../../land/guards.js";
import { mergeWarnings } from "../../land/merge/merge-warnings.js";
import { planMerge, type MergePlan } from "../../land/merge/plan-merge.js";
import { aboutFiles, type Fact } from "../../system/fact.js";
import { explain, Refusal } from "../../system/failure.js";
import { diffTrees, pathsOf, type FileDiff } from "../../system/git/diff.js";
import { shownPath } from "../../system/git/raw-path.js";
import type { Repository } from "../../system/git/repository.js";
import { globMatcher, unmatchedGlobs } from "../../system/globs.js";
import { withSlashes } from "../../system/platform.js";
import { commitEach } from "../../task/records.js";
import { isOver } from "../../task/state.js";
import { isIntact } from "../../work/checkout.js";
import { isVisible, readWork, stillUndecided } from "../../work/read-work.js";
import { sideWorkNotes } from "../../work/side-work.js";
import { storedDiff } from "../../work/workspace.js";
import { taskIdOf, taskNamed } from "../identify.js";
import type { Needs } from "../ports.js";
import { landingDiff } from "./landing-diff.js";
import { knownBreaks, nothingLeft, refuseInPlace } from "./merge.js";

export interface Diff {
  files: FileDiff[];
  note?: Fact;
  warnings: Fact[];
  /** With the merge's scope: what keeps it from writing anything. */
  conflicts?: string[];
  /** With the task's own: how many other files a merge would bring. */
  alsoMerges?: number;
}

interface DiffRequest {
  scope?: "own" | "merge";
  paths?: string[];
  /** Whether to find out what else a merge would bring, which costs a look at the user's files. */
  withOutlook?: boolean;
}

export type Diffing = Needs<"store" | "workspaceOf" | "worktrees">;

/** A task's own changes so far, or what merging it would write now. */
export async function diff(
  needs: Diffing,
  taskId: string,
  { scope, paths = [], withOutlook }: DiffRequest = {},
): Promise<Diff> {
  const id = taskIdOf(needs, taskId);
  if (withOutlook) await noticeHandEdits(needs, id);
  const whole = scope === "merge" ? await mergeDiff(needs, id) : await ownDiff(needs, id, withOutlook);
  if (paths.length === 0) return whole;
  paths = paths.map((glob) => withSlashes(glob));
  const matches = globMatcher(paths);
  const idle = unmatchedGlobs(paths, pathsOf(whole.files));
  return {
    ...whole,
    files: whole.files.filter(({ path, from }) => matches(path) || (from !== undefined && matches(from))),
    warnings: [
      ...whole.warnings,
      ...aboutFiles("idle_glob", idle, (names) => `paths matches no changed file with ${names}.`),
    ],
  };
}

async function ownDiff(needs: Diffing, id: string, withOutlook?: boolean): Promise<Diff> {
  const { store, worktrees, caller } = needs;
  const state = store.state(id);
  if (state.spec.landing) return { files: await landingDiff(needs, state), warnings: [] };
  const workspace = needs.workspaceOf(state.spec);
  const note = workspace.diffNote?.(state);

  // A task that ends meanwhile takes its scratch files and perhaps its worktree with it.
  const live = isOver(state)
    ? undefined
    : await workspace.liveDiff(state, caller.env).catch((error: unknown) => error);
  const { filesChanged, diffFault } = store.state(id);
  if (diffFault) throw new Refusal("invalid_state", `There is no diff. ${diffFault}`);
  const isStored = !store.live.has(id) || filesChanged !== undefined;
  if (!isStored && !Array.isArray(live)) throw live;
  const files = isStored ? await storedDiff(store, id) : (live as FileDiff[]);
  const owner = withOutlook ? worktrees.ownerOf(state.spec.conversation) : undefined;
  if (!owner) return { files, note, warnings: [] };
  if (!store.rows.get(owner.id)?.unmerged) return { files, note, warnings: sideWorkNotes(owner.worktree) };

  try {
    const { plan, warnings } = await previewMerge(needs, id);
    const own = new Set(pathsOf(files));
    const others = plan?.changes.filter(({ path }) => !own.has(shownPath(path)));
    return { files, note, warnings, alsoMerges: others?.length };
  } catch (error) {
    const cause = `A merge would fail now: ${explain(error)}`;
    return { files, note, warnings: [{ code: "merge_would_fail", cause }] };
  }
}

async function mergeDiff(needs: Diffing, id: string): Promise<Diff> {
  refuseInPlace(needs.store.state(id).spec);
  const { repo, plan, warnings, note } = await previewMerge(needs, id);
  if (!repo || !plan) return { files: [], warnings, note };
  if (plan.obstacle)
    return {
      files: [],
      warnings,
      conflicts: plan.conflicts,
      note: { code: "conflict", cause: "A merge would change no file, because of these conflicts." },
    };
  // With whole ids, `git apply` takes the patch of a binary file too.
  return { files: await diffTrees(repo.git, plan.from, plan.to, ["--full-index"]), warnings };
}

/** The merge as it would be planned now, with what is new in the worktree. Records nothing. */
export async function previewMerge(
  needs: Diffing,
  id: string,
  exclude?: string[],
): Promise<{ repo?: Repository; plan?: MergePlan; warnings: Fact[]; note?: Fact }> {
  const { store, worktrees, caller } = needs;
  const { conversation } = store.row(id);
  const look = async (): ReturnType<typeof previewMerge> => {
    const owner = worktrees.ownerOf(conversation);
    if (!owner) return { warnings: [] };
    const { worktree } = owner;
    const scratch = store.fileOf(owner.id, "preview");
    const checkout = await worktrees.checkoutOf(worktree, { clientEnv: caller.env });
    const repo = checkout.user;
    const unsaved =
      isVisible(worktree) && isIntact(worktree.path)
        ? await readWork(checkout, scratch, worktree)
        : undefined;
    return worktrees.treeLock.run(repo.root, async () => {
      const current = { id: owner.id, worktree: store.state(owner.id).worktree ?? worktree };
      const work = workIn(current.worktree);
      const steps = unsaved && unsaved.from !== unsaved.to ? [...work.steps, unsaved] : work.steps;
      if (steps.length === 0) {
        const { warnings, note } = await nothingLeft(needs, repo, current);
        return { warnings, note };
      }
      const undecided = work.undecided && stillUndecided(current.worktree, unsaved?.leftBehind);
      const plan = await planMerge(repo, scratch, { ...work, steps, undecided, exclude });
      const warnings = knownBreaks(store, current.worktree);
      if (unsaved?.unread)
        warnings.push({
          code: "unreadable",
          cause: `Some of its files cannot be read, and stay in ${worktree.path} (${unsaved.unread}).`,
        });
      return {
        repo,
        plan,
        warnings: [...warnings, ...(await mergeWarnings(worktrees, repo, current, plan))],
      };
    });
  };
  // A task holds the lock for as long as its `setup` runs.
  return worktrees.isInUse(conversation) ? look() : worktrees.conversationLock.run(conversation, look);
}

// A result must not wait long for a slow repository. The merge looks again.
const LOOK_MS = 3000;

/** Saves what a person has changed in an ended task's worktree, which makes its verification stale. Never throws for that. */
export async function noticeHandEdits(needs: Needs<"store" | "worktrees">, taskId: string): Promise<void> {
  const { store, worktrees, caller } = needs;
  const { id, conversation, unmerged } = taskNamed(needs, taskId);
  if (!unmerged || worktrees.isInUse(conversation) || !store.state(id).verification?.passed) return;
  const look = worktrees.conversationLock.run(conversation, async () => {
    if (!worktrees.isInUse(conversation))
      await commitEach(store, worktrees.saveHandEdits(conversation, { clientEnv: caller.env }));
  });
  await Promise.race([look.catch(() => undefined), sleep(LOOK_MS, undefined, { ref: false })]);
}
