import type { Git } from "../../git/git.js";
import { ABSENT, type TreeChange } from "../../git/trees.js";

/**
 * The user's uncommitted files of which the work has made an edited copy, or that it has moved and edited.
 * `theirs` are those files, `changes` are the work's, and git's own likeness pairs them.
 */
export async function editedCopies(
  git: Git,
  committed: string,
  [userFiles, theirs]: [string, TreeChange[]],
  [tree, changes]: [string, TreeChange[]],
): Promise<string[]> {
  const added = changes.filter(({ oldMode }) => oldMode === ABSENT);
  if (theirs.length === 0 || added.length === 0) return [];
  const sources = await sourcesOf(git, userFiles, tree);
  let committedSources: Map<string, string> | undefined;
  const copied: string[] = [];
  for (const copy of added) {
    const source = theirs.find(({ path }) => path === sources.get(copy.path));
    if (!source) continue;
    // What it shares with a committed file, such as a licence header, is not the user's to keep back.
    const alike = (committedSources ??= await sourcesOf(git, committed, tree)).get(copy.path);
    const known = [source.oldMode !== ABSENT && source.oldObject, alike && `${committed}:${alike}`];
    const [edited = [], arriving = [], ...others] = await Promise.all(
      [source.newObject, copy.newObject, ...known].map(async (blob) =>
        blob ? git.lines(["cat-file", "blob", blob]) : [],
      ),
    );
    const [isKnown, arrives] = [new Set(others.flat()), new Set(arriving)];
    if (isKnown.size === 0 || edited.some((line) => arrives.has(line) && !isKnown.has(line)))
      copied.push(source.path);
  }
  return copied;
}

/** For each new file of `to` that is at least half like one of `from`, that one. */
async function sourcesOf(git: Git, from: string, to: string): Promise<Map<string, string>> {
  const flags = ["-r", "-z", "--name-status", "--find-copies-harder", "-l0", "--diff-filter=CR"];
  const fields = await git.fields(["diff-tree", ...flags, from, to]);
  return new Map(
    fields.flatMap((source, at): [string, string][] =>
      at % 3 === 1 ? [[fields[at + 1] ?? "", source]] : [],
    ),
  );
}
