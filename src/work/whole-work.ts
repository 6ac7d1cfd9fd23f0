// A conversation's unmerged work as one change, however many tasks made it.
import { diffTrees, linesOf, type FileDiff } from "../system/git/diff.js";
import type { Git } from "../system/git/git.js";
import { withoutSteps, type Span, type Step } from "../system/git/trees.js";
import type { WorkSize } from "../task/events.js";

/** What a task changed, the diff to show for it, and the size of its conversation's unmerged work, if there is any. */
export async function changesOf(
  git: Git,
  scratch: string,
  own: Step[],
  latest: Span,
): Promise<{ changed: FileDiff[]; shown: FileDiff[]; size?: WorkSize }> {
  const changed = await diffTrees(git, latest.from, latest.to);
  const whole =
    own.length === 0
      ? changed
      : await diffTrees(git, await withoutSteps(git, scratch, latest.to, [...own, latest]), latest.to);
  const { added, removed } = linesOf(whole);
  return {
    changed,
    // Work that was put on another base starts from conflict markers, which nobody will merge.
    shown: own.some(({ covers }) => covers) ? whole : changed,
    size: own.length + whole.length > 0 ? { files: whole.length, added, removed } : undefined,
  };
}
