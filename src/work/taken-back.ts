import { aboutFiles, type Fact } from "../system/fact.js";
import type { Git } from "../system/git/git.js";
import { shownPath } from "../system/git/raw-path.js";
import { ABSENT, changedPaths, distances, treeChanges, type TreeChange } from "../system/git/trees.js";
import type { Worktree } from "../task/events.js";
import type { Reading } from "./read-work.js";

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
  // A file that is only renamed keeps its content.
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

export async function takeBackWarnings(
  git: Git,
  { from, to, leftBehind }: Reading,
  { userCommit, userFiles }: Worktree,
): Promise<Fact[]> {
  if (!userCommit || !userFiles || userFiles === userCommit) return [];
  // For the files that it left behind, a merge puts its changes on top of the user's, and takes nothing back.
  const moved = new Set(leftBehind);
  const changes = (await treeChanges(git, from, to)).filter(({ path }) => !moved.has(path));
  const paths = await takenBack(git, { commit: userCommit, files: userFiles }, { changes, to });
  return aboutFiles(
    "takes_back",
    paths,
    (names) =>
      `Its work takes back your uncommitted changes to ${names}. To keep them, leave those files out of the merge.`,
    [{ do: "merge", exclude: paths }],
  );
}
