import { basename } from "node:path";
import type { Fact } from "../system/fact.js";
import type { Git } from "../system/git/git.js";
import type { OwnHistory } from "../system/git/own-history.js";
import { shownPath } from "../system/git/raw-path.js";
import { treeOf } from "../system/git/repository.js";
import { changedPaths, distances, withoutSteps } from "../system/git/trees.js";
import { someOf } from "../system/text.js";
import type { Worktree } from "../task/events.js";
import { ownSteps } from "../task/steps.js";
import { usualPathOf } from "./siblings.js";

/** The files that differ from the start only because the subagent moved to another commit. That is not its work. */
export async function leftBehindBy(
  { movedTo, isReset }: OwnHistory,
  git: Git,
  scratch: string,
  worktree: Worktree & { tip: string; visible: string },
  files: string,
): Promise<string[]> {
  if (!movedTo) return [];
  const { userCommit, path, steps, tip, visible, ownHead = visible } = worktree;
  const resting = await restingOn(git, movedTo, ownHead, files);
  if (!isReset || !userCommit || steps.some(({ covers }) => covers)) return resting;
  // A reset squashes or drops commits on purpose, so that is work. It must not drop uncommitted or inherited work.
  // So compare with the conversation's starting tree, which for a follow-up may be newer than its first step.
  const own = ownSteps(worktree, basename(usualPathOf(path)));
  const start = await withoutSteps(git, scratch, await treeOf(git, tip), own);
  const given = new Set(await changedPaths(git, userCommit, start));
  return resting.filter((file) => given.has(file));
}

/**
 * After a move to `base`, the files whose content comes from there and not from the start. Some moves rewrite the
 * files and some do not, so each is taken to come from the side that it is closer to. In doubt that is `base`,
 * which at worst makes a conflict of it.
 */
async function restingOn(git: Git, base: string, start: string, files: string): Promise<string[]> {
  const [differing, fromBase, fromStart] = await Promise.all([
    changedPaths(git, base, start),
    distances(git, base, files),
    distances(git, start, files),
  ]);
  return differing.filter((path) => (fromBase.get(path) ?? 0) <= (fromStart.get(path) ?? 0));
}

export function moveWarnings({ movedTo, isRootless }: OwnHistory, leftBehind: string[]): Fact[] {
  const paths = leftBehind.map(shownPath);
  if (!isRootless && paths.length === 0) return [];
  const without = `worked, and was checked, without the starting state of ${someOf(paths)}. That difference is not part of its work.`;
  const cause = isRootless
    ? `It moved to a commit that is gone or has no history, so its diff may hold that commit's content.${paths.length > 0 ? ` It ${without}` : ""}`
    : `It moved to another commit (${movedTo?.slice(0, 12)}), so it ${without}`;
  return [{ code: "moved", cause, paths }];
}
