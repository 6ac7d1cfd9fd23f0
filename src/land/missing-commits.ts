import type { Git } from "../system/git/git.js";
import { shownPath } from "../system/git/raw-path.js";
import { contains } from "../system/git/repository.js";
import { changedPaths, type Span } from "../system/git/trees.js";
import { someOf } from "../system/text.js";
import type { Worktree } from "../task/events.js";
import { changeSinceFork } from "../work/on-branch.js";
import type { Hold, Target } from "./port.js";

/** Commits that some work started from, and that the branch lacks. */
export interface MissingCommits {
  change: Span;
  paths: string[];
  /** For work that cannot land without them. A subagent cannot mend that, so it offers no fix. */
  hold: Hold;
}

export async function missingCommits(
  git: Git,
  target: Target,
  { userCommit, userBranch }: Pick<Worktree, "userCommit" | "userBranch">,
): Promise<MissingCommits | undefined> {
  // If the user has dropped or rewritten a commit that the work started from, that must not come back.
  const isKept =
    userCommit &&
    userBranch !== target.userBranch &&
    (await contains(git, `refs/heads/${userBranch}`, userCommit));
  if (!isKept || (await contains(git, target.commit, userCommit))) return undefined;
  const change = await changeSinceFork(git, userCommit, target.commit);
  if (!change) return undefined;
  const differing = new Set(await changedPaths(git, target.tree, change.to));
  const paths = (await changedPaths(git, change.from, change.to)).filter((path) => differing.has(path));
  if (paths.length === 0) return undefined;
  const branch = target.userBranch;
  const shown = paths.map(shownPath);
  return {
    change,
    paths,
    hold: {
      code: "branch_behind",
      cause: `It started from commits that ${branch} lacks, which change ${someOf(shown)}. ${target.onBranch?.tip ? `Merge ${userBranch} into ${branch} and land again, or land` : "Land"} it on a new branch while you are on ${userBranch}.`,
      paths: shown,
    },
  };
}

/** How work gets what the user has not committed. Only a branch that holds nothing but our commits is rebuilt for it. */
export const afterCommitting = ({ onBranch }: Target): string =>
  `Commit that${onBranch?.tip && !onBranch.isOurs ? `, merge ${onBranch.base} into ${onBranch.branch}` : ""} and land again, or merge the work into your files.`;
