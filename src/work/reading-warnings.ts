import { aboutFiles, type Fact } from "../system/fact.js";
import type { Git } from "../system/git/git.js";
import { shownPath } from "../system/git/raw-path.js";
import { treeChanges } from "../system/git/trees.js";
import { someOf } from "../system/text.js";
import type { Worktree } from "../task/events.js";
import type { Reading } from "./read-work.js";
import { takenBack } from "./taken-back.js";

/** What a task's result must say of how its work was read. */
export async function readingWarnings(git: Git, reading: Reading, worktree: Worktree): Promise<Fact[]> {
  const { unread } = reading;
  const { path } = worktree;
  return [
    ...(unread
      ? [
          {
            code: "unreadable",
            cause: `Some of its files could not be read, and are not in its diff (${unread}). They stay in ${path}.`,
          },
        ]
      : []),
    ...moveWarnings(reading),
    ...(await takeBackWarnings(git, reading, worktree)),
  ];
}

async function takeBackWarnings(
  git: Git,
  { from, to, leftBehind }: Reading,
  { userCommit, userFiles }: Worktree,
): Promise<Fact[]> {
  if (!userCommit || !userFiles || userFiles === userCommit) return [];
  // A merge puts its changes to these on top of the user's.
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

function moveWarnings({ leftBehind, history: { movedTo, isRootless } }: Reading): Fact[] {
  const paths = leftBehind.map(shownPath);
  if (!isRootless && paths.length === 0) return [];
  const without = `worked, and was checked, without the starting state of ${someOf(paths)}. That difference is not part of its work.`;
  const cause = isRootless
    ? `It moved to a commit that is gone or has no history, so its diff may hold that commit's content.${paths.length > 0 ? ` It ${without}` : ""}`
    : `It moved to another commit (${movedTo?.slice(0, 12)}), so it ${without}`;
  return [{ code: "moved", cause, paths }];
}
