import { isInside, realPath } from "../system/disk.js";
import type { Git } from "../system/git/git.js";
import { shownPath } from "../system/git/raw-path.js";
import { commitAt, contains, type Repository } from "../system/git/repository.js";
import { changedPaths, type Span } from "../system/git/trees.js";
import { someOf } from "../system/text.js";
import type { Worktree } from "../task/events.js";
import type { ReadonlyRecords } from "../task/records.js";
import { changeSinceFork, hasTakenIn } from "../work/on-branch.js";
import type { Hold } from "./combine.js";
import type { Target } from "./port.js";
import type { Unit } from "./unit.js";

// Which commit a landing on a branch adds to. The work needs the commits that it started from, and the branch
// must lose nothing that it has.

/** `tip` is where the branch is now, if it exists. */
export async function startOfBranch(
  records: ReadonlyRecords,
  repo: Repository,
  scratch: string,
  { branch, tip }: { branch: string; tip?: string },
  units: Unit[],
): Promise<string | undefined> {
  const { git } = repo;
  const worktrees = units
    .flatMap(({ worktree, steps }) => (steps.length > 0 && worktree) || [])
    // If the branch lacks one of its own earlier commits, the user dropped that, and it must not come back.
    .filter(({ userBranch }) => !tip || userBranch !== branch);
  const bases = new Set(worktrees.flatMap(({ userCommit }) => userCommit ?? []));
  const newest = bases.size > 1 ? await git.lines(["merge-base", "--independent", ...bases]) : [...bases];
  if (tip) {
    for (const base of newest)
      if (!(await contains(git, tip, base)) && (await hasTakenIn(git, scratch, base, tip))) return base;
    return tip;
  }

  const [base] = newest;
  if (!base) return commitAt(git, "HEAD");
  if (!hadLanding(records, repo, branch)) return base;
  // The branch was deleted, most likely after a merge, so its work is now in the user's branch.
  const userBranch = worktrees.find(({ userCommit }) => userCommit === base)?.userBranch;
  const now = (await commitAt(git, `refs/heads/${userBranch}`)) ?? (await commitAt(git, "HEAD"));
  return now && (await contains(git, now, base)) ? now : base;
}

const hadLanding = (records: ReadonlyRecords, { root }: Repository, branch: string): boolean =>
  records.rows.all().some(({ id, kind }) => {
    if (kind !== "landing") return false;
    try {
      const { spec, landed = [] } = records.state(id);
      const isHere = spec.landing?.branch === branch && isInside(root, realPath(spec.directory));
      return isHere && landed.some(({ commit }) => commit);
    } catch {
      // A damaged record of another landing must not stop this one.
      return false;
    }
  });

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
  if (!userCommit || (await contains(git, target.commit, userCommit))) return undefined;
  const change = await changeSinceFork(git, userCommit, target.commit);
  if (!change) return undefined;
  const differing = new Set(await changedPaths(git, target.tree, change.to));
  const paths = (await changedPaths(git, change.from, change.to)).filter((path) => differing.has(path));
  if (paths.length === 0) return undefined;
  const branch = target.userBranch;
  const isNamed = await contains(git, `refs/heads/${userBranch}`, userCommit);
  const source = isNamed ? userBranch : userCommit.slice(0, 12);
  const shown = paths.map(shownPath);
  return {
    change,
    paths,
    hold: {
      code: "branch_behind",
      cause: `It started from commits that ${branch} lacks, which change ${someOf(shown)}. Merge ${source} into ${branch} and land again, or land it on a new branch.`,
      paths: shown,
    },
  };
}
