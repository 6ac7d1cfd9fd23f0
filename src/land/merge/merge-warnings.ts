import { join } from "node:path";
import { aboutFiles, type Fact } from "../../system/fact.js";
import { scriptsIn } from "../../system/git/programs.js";
import { commitAt, type Repository } from "../../system/git/repository.js";
import { labelOf } from "../../task/row.js";
import { broughtBy, idsOf } from "../../task/steps.js";
import { ignoredWorkNotes } from "../../work/ignored-work.js";
import { sideWorkNotes } from "../../work/side-work.js";
import { takenBack } from "../../work/taken-back.js";
import { scratchOf } from "../../work/workspace.js";
import type { WorktreeOwner, Worktrees } from "../../work/worktrees.js";
import { landedElsewhere } from "./branch-guard.js";
import { revertedFiles } from "./merge-record.js";
import type { MergePlan } from "./plan-merge.js";

const STALE: Fact = {
  code: "stale",
  cause: "Its verification is stale: the worktree's files were edited after verify passed.",
  next: [{ do: "verify" }],
};

/** What a merge would bring or leave that its task's own diff does not show. */
export async function mergeWarnings(
  worktrees: Worktrees,
  repo: Repository,
  owner: WorktreeOwner,
  plan: MergePlan,
): Promise<Fact[]> {
  const { records } = worktrees;
  const { spec, violated = {}, merges, verification } = records.state(owner.id);
  const [undone, reverted] = await Promise.all([
    uncommittedUndone(repo, plan),
    revertedFiles(repo, scratchOf(records, owner.id), merges),
  ]);
  const branch = await landedElsewhere(repo, records.state(owner.id));
  const scripts = scriptsIn(repo.root, repo.programs);
  const changedScripts = plan.changes
    .map(({ path }) => path)
    .filter((path) => scripts.includes(join(repo.root, path)));
  return [
    ...outdatedWork(worktrees, owner),
    ...(branch
      ? [
          {
            code: "landed_elsewhere",
            cause: `It builds on work that landed on the branch ${branch}, which yours does not have.`,
          },
        ]
      : []),
    ...(verification?.passed && verification.stale ? [STALE] : []),
    ...aboutFiles(
      "protected_path",
      Object.keys(violated),
      (names) => `The task changed protected files: ${names}.`,
    ),
    ...aboutFiles(
      "takes_back",
      undone,
      (names) => `The work takes back your uncommitted changes to ${names}. An undo restores them.`,
      [{ do: "undo" }],
    ),
    ...aboutFiles(
      "git_script",
      changedScripts,
      (names) => `It changes ${names}, which your git runs as a filter or a merge driver.`,
    ),
    ...aboutFiles(
      "reverted",
      reverted,
      (names) => `It builds on work that was merged, and is no longer in ${names}.`,
    ),
    ...aboutFiles("idle_glob", plan.unmatched, (names) => `exclude matches no changed file with ${names}.`),
    ...sideWorkNotes(owner.worktree),
    ...ignoredWorkNotes(
      records,
      worktrees.usersOf(spec.conversation).map(({ id }) => id),
    ),
  ];
}

async function uncommittedUndone({ git }: Repository, plan: MergePlan): Promise<string[]> {
  const commit = await commitAt(git, "HEAD");
  return commit ? takenBack(git, { commit, files: plan.from }, plan) : [];
}

/** Work of other conversations that this one started from, and that has been discarded, corrected or undone since. */
function outdatedWork(worktrees: Worktrees, { id, worktree }: WorktreeOwner): Fact[] {
  const { spec, mergedSteps } = worktrees.records.state(id);
  const brought = new Set(idsOf(worktree.steps));
  const inherited = broughtBy(worktree).filter(
    (step) => step.conversation !== spec.conversation && !mergedSteps.includes(step.id),
  );
  const sources = new Set(inherited.map(({ conversation }) => conversation));
  const awaited = (worktrees.records.rows.conversation(spec.conversation)?.after ?? [])
    .flatMap((other) => worktrees.records.rows.get(other)?.conversation ?? [])
    .filter(
      (conversation) =>
        conversation !== spec.conversation &&
        worktrees.ownerOf(conversation)?.worktree.root === worktree.root,
    );
  return [...new Set([...sources, ...awaited])].flatMap((conversation): Fact | [] => {
    const other = worktrees.ownerOf(conversation);
    const label = labelOf(worktrees.records.rows.get(conversation) ?? { id: conversation });
    const kept = other
      ? [...idsOf(other.worktree.steps), ...worktrees.records.state(other.id).mergedSteps]
      : [];
    if (!other || inherited.some((step) => step.conversation === conversation && !kept.includes(step.id)))
      return {
        code: "outdated",
        cause: `It brings work of ${label} that was discarded, since this task started from it. Exclude its files to leave it out.`,
      };
    const isCorrected = other.worktree.steps.some(
      (step) => step.conversation === conversation && !brought.has(step.id),
    );
    if (!isCorrected) return [];
    const cause = sources.has(conversation)
      ? `It brings the work of ${label} as it was when this task started. That has changed since; merge ${other.id} too.`
      : `It builds on ${label}, whose work was undone or has changed since, and is not in your files; merge ${other.id} too.`;
    return { code: "outdated", cause };
  });
}
