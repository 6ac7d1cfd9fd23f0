import type { Git } from "../../git/git.js";
import { ABSENT, type TreeChange } from "../../git/trees.js";

/**
 * The user's uncommitted files of which the work has made an edited copy, or that it has moved and edited.
 * `theirs` are those files, `changes` are the work's, and git's own likeness pairs them.
 */
export async function editedCopies(
  git: Git,
  [userFiles, theirs]: [string, TreeChange[]],
  [tree, changes]: [string, TreeChange[]],
): Promise<string[]> {
  const added = changes.filter(({ oldMode }) => oldMode === ABSENT);
  if (theirs.length === 0 || added.length === 0) return [];
  const flags = ["-r", "-z", "--name-status", "--find-copies-harder", "-l0", "--diff-filter=CR"];
  const fields = await git.fields(["diff-tree", ...flags, userFiles, tree]);
  const copied: string[] = [];
  for (let at = 0; at < fields.length; at += 3) {
    const source = theirs.find(({ path }) => path === fields[at + 1]);
    const copy = added.find(({ path }) => path === fields[at + 2]);
    if (source && copy && (source.oldMode === ABSENT || (await hasUncommittedLine(git, source, copy))))
      copied.push(source.path);
  }
  return copied;
}

/** A tracked file may be moved or copied as it was committed. */
async function hasUncommittedLine(git: Git, source: TreeChange, copy: TreeChange): Promise<boolean> {
  const linesOf = async (blob: string): Promise<Set<string>> =>
    new Set(await git.lines(["cat-file", "blob", blob]));
  const [committed, edited, arriving] = await Promise.all([
    linesOf(source.oldObject),
    linesOf(source.newObject),
    linesOf(copy.newObject),
  ]);
  return [...edited].some((line) => !committed.has(line) && arriving.has(line));
}
