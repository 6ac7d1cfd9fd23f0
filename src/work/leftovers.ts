import type { Git } from "../system/git/git.js";
import { shownPath } from "../system/git/raw-path.js";
import { ABSENT, treeChanges, type Span } from "../system/git/trees.js";

const LEFTOVER = /(?:\.(?:bak|orig|rej|log|tmp|swp)|~|(?:^|\/)nohup\.out)$/;
const TEST_DATA = /(?:^|\/)_*(?:fixtures?|testdata)_*\//;

/** The new files that look like what an editor, a patch or a trial leaves. One may be meant, so none is removed. */
export const leftoversIn = async (git: Git, { from, to }: Span): Promise<string[]> =>
  (await treeChanges(git, from, to))
    .flatMap(({ path, oldMode }) => (oldMode === ABSENT ? shownPath(path) : []))
    .filter((path) => LEFTOVER.test(path) && !TEST_DATA.test(path));
