import { shownPath } from "../git/raw-path.js";
import type { Worktree } from "../task/events.js";
import { someOf } from "../task/text.js";
import type { Reading } from "./read-work.js";

/** What a task's result must say of how its work was read. */
export function readingWarnings(reading: Reading, { path }: Worktree): string[] {
  const { unread } = reading;
  return [
    ...(unread
      ? [`Some of its files could not be read, and are not in its diff (${unread}). They stay in ${path}.`]
      : []),
    ...moveWarnings(reading),
  ];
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
