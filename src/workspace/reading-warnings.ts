import type { Git } from "../git/git.js";
import { shownPath } from "../git/raw-path.js";
import { treeChanges } from "../git/trees.js";
import type { Worktree } from "../task/events.js";
import { someOf } from "../task/wording.js";
import type { Reading } from "./read-work.js";
import { takenBack } from "./taken-back.js";

/** What a task's result must say of how its work was read. */
export async function readingWarnings(git: Git, reading: Reading, worktree: Worktree): Promise<string[]> {
  const { unread } = reading;
  const { path } = worktree;
  return [
    ...(unread
      ? [`Some of its files could not be read, and are not in its diff (${unread}). They stay in ${path}.`]
      : []),
    ...moveWarnings(reading),
    ...(await takeBackWarnings(git, reading, worktree)),
  ];
}

async function takeBackWarnings(
  git: Git,
  { from, to, leftBehind }: Reading,
  { userCommit, userFiles }: Worktree,
): Promise<string[]> {
  if (!userCommit || !userFiles) return [];
  // A merge puts its changes to these on top of the user's.
  const moved = new Set(leftBehind);
  const changes = (await treeChanges(git, from, to)).filter(({ path }) => !moved.has(path));
  const paths = await takenBack(git, { commit: userCommit, files: userFiles }, { changes, to });
  return paths.length > 0
    ? [
        `Its work takes back your uncommitted changes to ${someOf(paths)}. To keep them, pass those files in merge_task's exclude.`,
      ]
    : [];
}

function moveWarnings({ leftBehind, history: { movedTo, isRootless } }: Reading): string[] {
  const without = `worked, and was checked, without the starting state of ${someOf(leftBehind.map(shownPath))}. That difference is not part of its work.`;
  if (isRootless)
    return [
      `It moved to a commit that is gone or has no history, so its diff may hold that commit's content.${leftBehind.length > 0 ? ` It ${without}` : ""}`,
    ];
  return leftBehind.length > 0
    ? [`It moved to another commit (${movedTo?.slice(0, 12)}), so it ${without}`]
    : [];
}
