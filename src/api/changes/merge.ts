import { guardOn, lookAndAccept, workIn } from "../../land/guards.js";
import { applyWork } from "../../land/merge/apply-work.js";
import { landedElsewhere, refuseOtherBranch } from "../../land/merge/branch-guard.js";
import { leftOut } from "../../land/merge/left-out.js";
import type { Bookkeeping } from "../../land/merge/merge-intent.js";
import { recordMerge, revertedFiles } from "../../land/merge/merge-record.js";
import { mergeWarnings } from "../../land/merge/merge-warnings.js";
import { planMerge, type MergePlan, type MergeWork } from "../../land/merge/plan-merge.js";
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
import { commitEach, type ReadonlyRecords } from "../../task/records.js";
import { labelOf } from "../../task/row.js";
import { broughtBy, idsOf } from "../../task/steps.js";
import { ignoredWorkNotes } from "../../work/ignored-work.js";
import { sideWorkNotes } from "../../work/side-work.js";
import { scratchOf } from "../../work/workspace.js";
import type { WorktreeOwner } from "../../work/worktrees.js";
import { afterStop } from "../attach.js";
import { refuseBusy, refuseSubagent } from "../caller.js";
import { holdsIn } from "../holds.js";
import { taskIdOf } from "../identify.js";
import type { Needs } from "../ports.js";
import type { Admitting } from "../start/admit.js";
import { followUp } from "../start/follow-up.js";

export interface MergeRequest {
  exclude?: string[];
  on_conflict?: "refuse" | "resolve";
  force?: boolean;
  accept?: Guard[];
  dry_run?: boolean;
}

export interface MergeResult {
  /** `missing`: it was merged before, and the user's files no longer have it. */
  outcome: "merged" | "would_merge" | "already_merged" | "missing" | NonNullable<MergePlan["obstacle"]>;
  files: string[];
  excluded: string[];
  warnings: Fact[];
  note?: Fact;
  /** The follow-up that resolves the conflicts. */
  resolver?: string;
}

const RESOLVE =
  "Your work conflicts with changes made to the project since you began. Resolve the conflicts, and make sure that your work still does what was asked.";

export type Merging = Admitting & Needs<"worktrees" | "merges">;

export async function merge(needs: Merging, taskId: string, request: MergeRequest): Promise<MergeResult> {
  const { store, worktrees, caller } = needs;
  refuseToWrite(needs);
  request = { ...request, exclude: request.exclude?.map((glob) => withSlashes(glob)) };
  const { id, conversation } = store.row(taskIdOf(needs, taskId));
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
  if (result.outcome === "merged") {
    const changed = wereUnmerged.filter(
      (row) => store.rows.get(row.id)?.unmerged?.join() !== row.unmerged?.join(),
    );
    const conversations = new Set([conversation, ...changed.map((row) => row.conversation)]);
    await Promise.all(
      [...conversations].map((other) => commitEach(store, worktrees.removeIfUnused(other, caller.env))),
    );
  }
  const isResolvable = result.outcome === "conflict" || result.outcome === "unresolved";
  if (isResolvable && request.on_conflict === "resolve" && !request.dry_run)
    result.resolver = (
      await followUp(needs, id, RESOLVE, {}, { resolve: { exclude: request.exclude ?? [] }, aim: undefined })
    ).task_id;
  return result;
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
    // One that names files and no check lacked only untracked files of the user's, which a merge has.
    // And a merge makes no commit for a hook to refuse.
    if (hold?.code !== "breaks_check" || hold.hook || (hold.paths && !hold.check)) return [];
    const { task_id: id, name, cause, quote, next } = hold;
    return { code: "held", cause: `A landing held ${labelOf({ id, name })}. ${cause}`, quote, next };
  });
}

export const workOf = (worktree: Worktree, exclude?: string[]): MergeWork => ({
  ...workIn(worktree),
  exclude,
});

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
  const work = workOf(worktree, exclude);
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
  return {
    outcome: plan.obstacle ?? (dry_run ? "would_merge" : "merged"),
    files: plan.obstacle ? plan.conflicts : plan.changes.map(({ path }) => shownPath(path)),
    excluded: plan.excluded.map(shownPath),
    warnings: [
      ...breaks,
      ...(warnings ?? (await mergeWarnings(worktrees, repo, owner, plan))),
      ...plan.warnings,
    ],
    note: plan.obstacle
      ? undefined
      : (strandedNote(worktree) ??
        (plan.excluded.length > 0
          ? {
              code: "excluded",
              cause: "The excluded changes stay unmerged, to be merged, landed or discarded.",
            }
          : undefined)),
  };
}

/** The conversation has no unmerged work. If it had, that may have gone from the user's files since. */
export async function nothingLeft(
  { store, worktrees }: Needs<"store" | "worktrees">,
  repo: Repository,
  { id, worktree }: WorktreeOwner,
): Promise<MergeResult> {
  const ids = worktrees.usersOf(store.row(id).conversation).map((row) => row.id);
  const states = ids.map((user) => store.state(user));
  const merges = [
    ...new Map(states.flatMap((state) => state.merges).map((merge) => [merge.commit, merge])).values(),
  ];
  const branch = await landedElsewhere(repo, { landedOn: worktrees.landedOn(store.row(id).conversation) });
  if (branch)
    return {
      outcome: "missing",
      files: [],
      excluded: [],
      warnings: [],
      note: {
        code: "landed_elsewhere",
        cause: `Its work landed on the branch ${branch}, and not in your files. Merge that branch with git.`,
      },
    };
  const files = await revertedFiles(repo, scratchOf(store, id), merges);
  const wasMerged = states.some(({ mergedSteps }) => mergedSteps.length > 0);
  const outcome = files.length > 0 ? "missing" : wasMerged ? "already_merged" : "merged";
  const way = merges.length > 0 ? "undo that merge and merge again" : "its diff still has the patch";
  const state =
    files.length > 0 ? `, but is no longer in ${someOf(files)};` : ". If you have removed it since,";
  const note: Fact = {
    code: "merged_before",
    cause: `Its work was merged before${state} ${way}.`,
    next: [{ do: merges.length > 0 ? "undo" : "diff" }],
  };
  return {
    outcome,
    files: [],
    excluded: [],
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
