import { aboutFiles, type Fact } from "../system/fact.js";
import type { Git } from "../system/git/git.js";
import { shownPath } from "../system/git/raw-path.js";
import { ABSENT, treeChanges } from "../system/git/trees.js";

const LEFTOVER = /(?:\.(?:bak|orig|rej|log|tmp|swp)|~|(?:^|\/)nohup\.out)$/;
const TEST_DATA = /(?:^|\/)_*(?:fixtures?|testdata)_*\//;

/** Names the new files that look like what an editor, a patch or a trial leaves. One may be meant, so none is removed. */
export async function leftoversIn(git: Git, from: string, to: string): Promise<Fact[]> {
  const changes = from === to ? [] : await treeChanges(git, from, to);
  const added = changes.flatMap(({ path, oldMode }) => (oldMode === ABSENT ? shownPath(path) : []));
  return aboutFiles(
    "leftovers",
    added.filter((path) => LEFTOVER.test(path) && !TEST_DATA.test(path)),
    (names) => `The work adds ${names}, which may have been left by mistake.`,
  );
}
