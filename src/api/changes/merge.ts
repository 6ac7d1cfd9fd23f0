import { guardOn, lookAndAccept, workIn } from "../../land/guards.js";
import { applyWork } from "../../land/merge/apply-work.js";
import { landedElsewhere, refuseOtherBranch } from "../../land/merge/branch-guard.js";
import { leftOut } from "../../land/merge/left-out.js";
import type { Bookkeeping } from "../../land/merge/merge-intent.js";
import { recordMerge, revertedFiles } from "../../land/merge/merge-record.js";
import { mergeWarnings } from "../../land/merge/merge-warnings.js";
import { planMerge, type MergePlan } from "../../land/merge/plan-merge.js";
import type { LocalForms } from "../../land/merge/stage-files.js";
import { unitOf } from "../../land/unit.js";
import type { Action, Fact, Guard } from "../../system/fact.js";
import { Refusal } from "../../system/failure.js";
import { shownPath } from "../../system/git/raw-path.js";
import type { Repository } from "../../system/git/repository.js";
import { withSlashes } from "../../system/platform.js";
import { someOf } from "../../system/text.js";
import { ceilingFor } from "../../task/ceiling.js";
import type { TaskSpec, Worktree } from "../../task/events.js";
import { isFixable } from "../../task/landing.js";
import { commitEach, type ReadonlyRecords } from "../../task/records.js";
import { labelOf } from "../../task/row.js";
import { broughtBy, idsOf } from "../../task/steps.js";
import { ignoredWorkNotes } from "../../work/ignored-work.js";
import { sideWorkNotes } from "../../work/side-work.js";
import { scratchOf } from "../../work/workspace.js";
import type { WorktreeOwner } from "../../work/worktrees.js";
import { refuseBusy, refuseSubagent } from "../caller.js";
import { afterStop } from "../halt.js";
import { holdsIn } from "../holds.js";
import { taskNamed } from "../identify.js";
import type { Needs } from "../ports.js";
import type { Admitting } from "../start/admit.js";
import { followUp } from "../start/follow-up.js";

interface MergeRequest {
  exclude?: string[];
  on_conflict?: "refuse" | "resolve";
  force?: boolean;
  accept?: Guard[];
  dry_run?: boolean;
}

/** docs/reference/tools.md explains the fields. */
export interface MergeResult {
  merged: boolean;
  already_merged?: true;
  files?: string[];
  excluded?: string[];
  conflicts?: string[];
  /** The follow-up that resolves the conflicts. */
  task_id?: string;
  warnings: Fact[];
  note?: Fact;
}

const OBSTACLES = {
  conflict: "No file was changed.",
  unresolved:
    "No file was changed. The task has not resolved these conflicts: they still hold markers, or nobody chose a side.",
  ignored: "No file was changed. Files that git ignores are in the way. Move them, or leave these paths out.",
};

const EXCLUDED: Fact = {
  code: "excluded",
  cause: "The excluded changes stay unmerged, to be merged, landed or discarded.",
};

const RESOLVE =
  "Your work conflicts with changes made to the project since you began. Resolve the conflicts, and make sure that your work still does what was asked.";

export type Merging = Admitting & Needs<"worktrees" | "merges">;

export async function merge(needs: Merging, taskId: string, request: MergeRequest): Promise<MergeResult> {
  const { store, worktrees, caller } = needs;
  refuseToWrite(needs);
  request = { ...request, exclude: request.exclude?.map((glob) => withSlashes(glob)) };
  const { id, conversation } = taskNamed(needs, taskId);
  const waived: Guard[] = [
    ...(request.accept ?? []),
    ...(request.force ? (["unfinished", "other_branch"] as const) : []),
  ];
  await afterStop(store, conversation);
  const wereUnmerged = store.rows.all().filter(({ unmerged }) => unmerged);

  const result = await worktrees.conversationLock.run(conversation, async () => {
    const owner = await mergeable(needs, id, waived);
    return worktrees.treeLock.run(owner.worktree.root, () => mergeLocked(needs, owner.id, request, waived));
  });
  if (result.merged && !result.already_merged) {
    const changed = wereUnmerged.filter(
      (row) => store.rows.get(row.id)?.unmerged?.join() !== row.unmerged?.join(),
    );
    const conversations = new Set([conversation, ...changed.map((row) => row.conversation)]);
    await Promise.all(
      [...conversations].map((other) => commitEach(store, worktrees.removeIfUnused(other, caller.env))),
    );
  }
  if (request.dry_run) return { ...result, merged: false };
  if (request.on_conflict !== "resolve" || !result.note || !isFixable(result.note)) return result;
  const resolve = { exclude: request.exclude ?? [] };
  const { task_id } = await followUp(needs, id, RESOLVE, {}, { resolve, aim: undefined });
  const cause = "No file was changed. A follow-up resolves the conflicts; merge again once it has ended.";
  return {
    ...result,
    task_id,
    note: { code: result.note.code, cause, next: [{ do: "wait", task: task_id }] },
  };
}

export function refuseToWrite({ settings, caller }: Needs<"settings">): void {
  refuseSubagent(caller);
  if (ceilingFor(settings.strict(), caller.env) === "read_only")
    throw new Refusal(
      "not_permitted",
      'That changes files, and max_permission is "read_only". Only the user can raise it.',
    );
}

function refuse(cause: string, ...next: Action[]): never {
  throw new Refusal("invalid_state", cause, { next });
}

export function refuseInPlace({ id, options, directory }: TaskSpec): void {
  if (options.isolation !== "worktree")
    refuse(`Task ${id} did not run in a worktree: its changes are already in ${directory}.`);
}

async function mergeable(needs: Merging, id: string, waived: Guard[]): Promise<WorktreeOwner> {
  const { store, worktrees, caller } = needs;
  const { spec } = store.state(id);
  refuseInPlace(spec);
  if (spec.landing)
    refuse(
      `${id} is a landing, which has no work of its own. Merge its branch with git, or one of its tasks.`,
    );
  const conversation = store.rows.conversationOf(store.row(id));
  refuseBusy(needs, conversation);
  const unit = await unitOf(needs, spec.conversation, { clientEnv: caller.env });
  const owner =
    worktrees.ownerOf(spec.conversation) ?? refuse(`Task ${id} never started, so it has nothing to merge.`);
  const guard = unit && guardOn(unit, waived, "merge");
  if (guard) refuse(guard.cause, ...(guard.next ?? []));
  // Only a landing sees that a fix has undone other work.
  const hold = holdsIn(store)(spec.conversation);
  if (hold?.code === "suspect" && !waived.includes("suspect"))
    refuse(hold.cause, ...lookAndAccept("merge", "suspect"));
  const [broken] = waived.includes("held") ? [] : knownBreaks(store, owner.worktree);
  if (broken)
    throw new Refusal("invalid_state", broken.cause, {
      quote: broken.quote,
      next: [...(broken.next ?? []), { do: "merge", accept: "held" }],
    });
  return owner;
}

/** What landings found to break a check, of the work that a merge would bring. */
export function knownBreaks(store: ReadonlyRecords, worktree: Worktree): Fact[] {
  const holdOn = holdsIn(store);
  return [...new Set(broughtBy(worktree).map(({ conversation }) => conversation))].flatMap((conversation) => {
    const hold = holdOn(conversation, worktree);
    // Two holds do not apply to a merge. One with paths and no check only lacked the user's untracked files, which
    // are there after a merge. And a merge makes no commit for a hook to refuse.
    if (hold?.code !== "breaks_check" || hold.hook || (hold.paths && !hold.check)) return [];
    const { task_id: id, name, cause, quote, next } = hold;
    return { code: "held", cause: `A landing held ${labelOf({ id, name })}. ${cause}`, quote, next };
  });
}

async function mergeLocked(
  needs: Merging,
  id: string,
  request: MergeRequest,
  waived: Guard[],
): Promise<MergeResult> {
  const { store, worktrees, merges, caller } = needs;
  // Read again: a merge that had the lock first may have brought in some of these steps.
  const worktree = store.state(id).worktree ?? refuse(`Task ${id} has no worktree.`);
  const owner = { id, worktree };
  const { exclude = [], dry_run } = request;
  const repo = await worktrees.open(worktree.root, { clientEnv: caller.env });
  if (worktree.steps.length === 0) return nothingLeft(needs, repo, owner);
  if (!waived.includes("other_branch")) await refuseOtherBranch(repo, worktree, "merge");

  const scratch = scratchOf(store, id);
  const work = { ...workIn(worktree), exclude };
  const breaks = knownBreaks(store, worktree).map(({ code, cause }) => ({ code, cause }));
  let warnings: Fact[] | undefined;
  const prepare = async (plan: MergePlan, forms: LocalForms): Promise<Bookkeeping> => {
    warnings = await mergeWarnings(worktrees, repo, owner, plan);
    const merge = await recordMerge(repo, owner, plan, forms);
    const rest = await leftOut(repo, scratch, store.rows, worktree.steps, plan.excluded);
    return { steps: idsOf(worktree.steps), merge: { ...merge, rest: rest.length > 0 ? rest : undefined } };
  };
  const plan = dry_run
    ? { ...(await planMerge(repo, scratch, work)), warnings: [] }
    : await applyWork(merges, { repo, scratch, work, prepare });
  warnings ??= await mergeWarnings(worktrees, repo, owner, plan);
  warnings = [...breaks, ...warnings, ...plan.warnings];
  const { obstacle: code, conflicts, changes, excluded } = plan;
  if (code) {
    const resolve: Action[] = code === "ignored" ? [] : [{ do: "merge", fixes: true }];
    const next: Action[] = [...resolve, { do: "merge", exclude: conflicts }];
    return {
      merged: false,
      conflicts,
      note: { code, cause: OBSTACLES[code], paths: conflicts, next },
      warnings,
    };
  }
  return {
    merged: !dry_run,
    files: changes.map(({ path }) => shownPath(path)),
    excluded: excluded.length > 0 ? excluded.map(shownPath) : undefined,
    note: strandedNote(worktree) ?? (excluded.length > 0 ? EXCLUDED : undefined),
    warnings,
  };
}

/** The conversation has no unmerged work. If it had, that may have gone from the user's files since. */
export async function nothingLeft(
  { store, worktrees }: Needs<"store" | "worktrees">,
  repo: Repository,
  { id, worktree }: WorktreeOwner,
): Promise<MergeResult> {
  const { conversation } = store.row(id);
  const ids = worktrees.usersOf(conversation).map((row) => row.id);
  const states = ids.map((user) => store.state(user));
  const merges = [
    ...new Map(states.flatMap((state) => state.merges).map((merge) => [merge.commit, merge])).values(),
  ];
  const branch = await landedElsewhere(repo, { landedOn: worktrees.landedOn(conversation) });
  if (branch) {
    const cause = `Its work landed on the branch ${branch}, and not in your files. Merge that branch with git.`;
    const note = { code: "landed_elsewhere", cause };
    return { merged: false, already_merged: true, files: [], note, warnings: [] };
  }
  const files = await revertedFiles(repo, scratchOf(store, id), merges);
  const wasMerged = states.some(({ mergedSteps }) => mergedSteps.length > 0);
  const way = merges.length > 0 ? "undo that merge and merge again" : "its diff still has the patch";
  const state =
    files.length > 0 ? `, but is no longer in ${someOf(files)};` : ". If you have removed it since,";
  const note: Fact = {
    code: "merged_before",
    cause: `Its work was merged before${state} ${way}.`,
    next: [{ do: merges.length > 0 ? "undo" : "diff" }],
  };
  return {
    merged: files.length === 0,
    already_merged: files.length > 0 || wasMerged || undefined,
    files: [],
    warnings: [...sideWorkNotes(worktree), ...ignoredWorkNotes(store, ids)],
    note: strandedNote(worktree) ?? (wasMerged ? note : undefined),
  };
}

const strandedNote = ({ stranded, path }: Worktree): Fact | undefined =>
  stranded
    ? {
        code: "work_left",
        cause: `Work that a commit cannot hold, such as a nested repository's, stays in ${path}.`,
      }
    : undefined;
