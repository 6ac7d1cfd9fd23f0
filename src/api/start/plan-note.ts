import { join } from "node:path";
import { realPath } from "../../system/disk.js";
import type { Repository } from "../../system/git/repository.js";
import { plural } from "../../system/text.js";
import type { TaskSpec } from "../../task/events.js";
import { startOfBranch, type BranchStart } from "../../work/branch-start.js";
import type { Needs } from "../ports.js";

export interface PlanStart {
  repo: Repository;
  scratch: string;
  start: BranchStart;
}

/** Where the tasks of a plan with a branch would start now. */
export async function startOfPlan(
  { store, worktrees, caller }: Needs<"store" | "worktrees">,
  { directory, landing }: Pick<TaskSpec, "directory" | "landing">,
): Promise<PlanStart | undefined> {
  const { branch, base } = landing ?? {};
  if (branch === undefined || base === undefined) return undefined;
  const repo = await worktrees.open(directory, { clientEnv: caller.env });
  const scratch = join(worktrees.home, "scratch");
  return { repo, scratch, start: await startOfBranch(store, repo, scratch, { branch, base }) };
}

/** What the user should know of the branch that a plan's tasks start from. */
export async function planNote(
  { repo, start }: PlanStart,
  { projectFile }: Pick<TaskSpec, "projectFile">,
  tasks: Pick<TaskSpec, "base">[],
  planFile?: string,
): Promise<string | undefined> {
  const { branch, base, commit, tip, baseCommit } = start;
  const [entries, behind, upstream] = await Promise.all([
    repo.git.fields(["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"]),
    repo.git.line(["rev-list", "--count", `${commit}..${baseCommit}`]),
    repo.git.line([
      "for-each-ref",
      "--format=%(upstream:short) %(upstream:trackshort)",
      `refs/heads/${base}`,
    ]),
  ]);
  // These two are read from the user's folder, so the tasks lack nothing of them.
  const read = [planFile, projectFile?.path].flatMap((path) => (path ? realPath(path) : []));
  const changed = entries.filter((entry) => !read.includes(join(repo.root, entry.slice("?? ".length))));
  const startsFromBranch = tasks.some((task) => !task.base);
  const [remoteBranch, tracking] = upstream.split(" ");
  const notes = [
    tracking?.includes("<") &&
      `${base} is behind ${remoteBranch}: pull first, if the tasks should start from that.`,
    tip && commit !== tip && `${base} has taken in the work of ${branch}, so that starts afresh.`,
    behind !== "0" &&
      `The work is added to ${branch}, which is ${plural(Number(behind), "commit")} behind ${base}.`,
    (start.checkedOutAt ?? start.isBeingRebased) &&
      `While you are using ${branch}, work that passes waits and does not land.`,
    startsFromBranch &&
      changed.length > 0 &&
      `The tasks start without your ${plural(changed.length, "uncommitted file")}.`,
  ];
  return notes.filter(Boolean).join(" ") || undefined;
}
