import { join } from "node:path";
import { realPath } from "../../system/disk.js";
import { plural } from "../../system/text.js";
import type { TaskSpec } from "../../task/events.js";
import { startOfBranch } from "../../work/branch-start.js";
import type { Needs } from "../ports.js";

/** What the user should know of the branch that a plan's tasks start from. */
export async function planNote(
  { store, worktrees, caller }: Needs<"store" | "worktrees">,
  { directory, landing, projectFile }: Pick<TaskSpec, "directory" | "landing" | "projectFile">,
  tasks: Pick<TaskSpec, "base">[],
  planFile?: string,
): Promise<string | undefined> {
  const { branch, base: asked } = landing ?? {};
  if (branch === undefined || asked === undefined) return undefined;
  const repo = await worktrees.open(directory, { clientEnv: caller.env });
  const start = await startOfBranch(store, repo, join(worktrees.home, "scratch"), { branch, base: asked });
  const { base, commit, tip, baseCommit } = start;
  const [entries, behind] = await Promise.all([
    repo.git.fields(["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"]),
    repo.git.line(["rev-list", "--count", `${commit}..${baseCommit}`]),
  ]);
  // These two are read from the user's folder, so the tasks lack nothing of them.
  const read = [planFile, projectFile?.path].flatMap((path) => (path ? realPath(path) : []));
  const changed = entries.filter((entry) => !read.includes(join(repo.root, entry.slice("?? ".length))));
  const startsFromBranch = tasks.some((task) => !task.base);
  const notes = [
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
