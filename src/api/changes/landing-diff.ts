import { diffTrees, type FileDiff } from "../../system/git/diff.js";
import { Refusal } from "../../system/failure.js";
import { commitAt } from "../../system/git/repository.js";
import { spansOf, type Span } from "../../system/git/trees.js";
import type { TaskState } from "../../task/state.js";
import { changeOf, landingsIn } from "../../work/on-branch.js";
import type { Needs } from "../ports.js";

const commitsOf = ({ landed = [] }: TaskState): string[] => landed.flatMap(({ commit }) => commit ?? []);

/** What a landing put on its branch or in the user's files. Commits that others made in between are left out. */
export async function landingDiff(
  { store, worktrees, caller }: Needs<"store" | "worktrees">,
  landing: TaskState,
): Promise<FileDiff[]> {
  const { spec, merges, branchRecord } = landing;
  // Work that the branch had already is recorded with the commit that was its tip.
  const earlier = landingsIn(store).filter((other) => other.spec.seq < spec.seq);
  const older = new Set([branchRecord?.fork, ...earlier.flatMap(commitsOf)]);
  const commits = [...new Set(commitsOf(landing))].filter((commit) => !older.has(commit));
  if (commits.length + merges.length === 0) return [];

  const { git } = await worktrees.open(spec.directory, { clientEnv: caller.env });
  const changes: Span[] = [...merges];
  for (const commit of commits) {
    if (!(await commitAt(git, commit)))
      throw new Refusal(
        "invalid_state",
        `There is no diff: the repository no longer has the commit ${commit}.`,
      );
    changes.push(await changeOf(git, commit));
  }
  const files: FileDiff[] = [];
  for (const { from, to } of spansOf(changes)) files.push(...(await diffTrees(git, from, to)));
  return files;
}
