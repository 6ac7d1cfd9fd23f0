import type { Git } from "../system/git/git.js";
import { shownPath } from "../system/git/raw-path.js";
import { ABSENT, changedPaths, distances, type TreeChange } from "../system/git/trees.js";

/**
 * The files in which `changes`, which end in the tree `to`, take back uncommitted work: their new content is that
 * of the user's commit, or closer to it than to their uncommitted files.
 */
export async function takenBack(
  git: Git,
  user: { commit: string; files: string },
  { changes, to }: { changes: TreeChange[]; to: string },
): Promise<string[]> {
  if (changes.length === 0) return [];
  const uncommitted = new Set(await changedPaths(git, user.commit, user.files));
  // One that is only renamed keeps its content.
  const arriving = new Set(
    changes.flatMap(({ newMode, newObject }) => (newMode === ABSENT ? [] : newObject)),
  );
  const touched = changes.filter(({ path, oldObject }) => uncommitted.has(path) && !arriving.has(oldObject));
  if (touched.length === 0) return [];
  const [fromCommit, fromFiles] = await Promise.all([
    distances(git, user.commit, to),
    distances(git, user.files, to),
  ]);
  return touched
    .filter(({ path }) => (fromCommit.get(path) ?? 0) < (fromFiles.get(path) ?? 0))
    .map(({ path }) => shownPath(path));
}
