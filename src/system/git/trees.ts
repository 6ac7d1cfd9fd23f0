import { fieldsOf, type Git } from "./git.js";
import { inUsersFolder } from "./programs.js";
import { commitTree } from "./repository.js";
import { withScratchIndex } from "./snapshot.js";

/** The change between two git trees. */
export interface Span {
  from: string;
  to: string;
}

/** Unmerged work, named by the commit that keeps it. */
export interface Step extends Span {
  id: string;
  conversation: string;
  /** Earlier steps that this one replaces. */
  covers?: string[];
  /** Set if a merge left this step out of another: the id of that step, and then of those that it came from. */
  restOf?: string[];
  /** A commit of `from`. */
  parent?: string;
  /** Its check passed, but `prove` found that suspect. */
  suspect?: true;
}

export const ABSENT = "000000";
export const GITLINK = "160000";

/** One path that differs between two trees. */
export interface TreeChange {
  path: string;
  oldMode: string;
  newMode: string;
  oldObject: string;
  newObject: string;
}

export const isNestedRepository = ({ oldMode, newMode }: TreeChange): boolean =>
  oldMode === GITLINK || newMode === GITLINK;

/** One side of a change, as `update-index --index-info` reads it. */
export const indexEntry = (change: TreeChange, side: "old" | "new"): string =>
  `${change[`${side}Mode`]} ${change[`${side}Object`]}\t${change.path}`;

export const diffFields = async (git: Git, from: string, to: string, flags: string[]): Promise<string[]> =>
  from === to ? [] : git.fields(["diff-tree", "-r", "-z", ...flags, from, to]);

export const treeChanges = async (git: Git, from: string, to: string): Promise<TreeChange[]> =>
  changesIn(await diffFields(git, from, to, ["--no-renames", "--ignore-submodules=none"]));

/** From the fields of git's raw diff, without renames. */
export function changesIn(fields: string[]): TreeChange[] {
  const changes: TreeChange[] = [];
  for (let at = 0; at < fields.length; at += 2) {
    const [oldMode = "", newMode = "", oldObject = "", newObject = ""] = (fields[at] ?? "")
      .slice(1)
      .split(" ");
    changes.push({ path: fields[at + 1] ?? "", oldMode, newMode, oldObject, newObject });
  }
  return changes;
}

export const changedPaths = async (git: Git, from: string, to: string): Promise<string[]> =>
  (await treeChanges(git, from, to)).map(({ path }) => path);

/** For each file that differs, one more than the number of lines that do. A huge file counts as binary. */
export async function distances(git: Git, from: string, to: string): Promise<Map<string, number>> {
  const flags = ["-r", "-z", "--no-renames", "--numstat"];
  const entries = await git.fields(["-c", "core.bigFileThreshold=64m", "diff-tree", ...flags, from, to]);
  return new Map(
    entries.map((entry) => {
      const [, added, removed, path = ""] = /^(\S+)\t(\S+)\t(.*)$/s.exec(entry) ?? [];
      return [path, added === "-" ? Infinity : 1 + Number(added) + Number(removed)];
    }),
  );
}

/** `tree`, but with the chosen paths as they are in `source`. */
export async function takeFrom(
  git: Git,
  scratch: string,
  tree: string,
  source: string,
  chosen: (path: string) => boolean,
): Promise<string> {
  const changes = (await treeChanges(git, tree, source)).filter(({ path }) => chosen(path));
  return treeWith(git, scratch, tree, changes, "new");
}

/** `tree`, or an empty tree, with the old or the new version of each changed file. */
export async function treeWith(
  git: Git,
  scratch: string,
  tree: string | undefined,
  changes: TreeChange[],
  side: "old" | "new",
): Promise<string> {
  if (tree && changes.length === 0) return tree;
  return withScratchIndex(git, scratch, async (indexed) => {
    if (tree) await indexed.run(["read-tree", tree]);
    const input = changes.map((change) => indexEntry(change, side));
    await indexed.run(["update-index", "-z", "--index-info"], { input });
    return indexed.line(["write-tree"]);
  });
}

export interface Merged {
  /** With conflict markers where there are conflicts. */
  tree: string;
  conflicts: string[];
  /** The conflicted files as they are named in `tree`, which may be "name~commit". */
  files: string[];
}

// Where a file meets a folder, git sets the file aside as "name~commit".
const withoutAside = (path: string): string => path.replace(/~[0-9a-f]{40,64}$/, "");

/** Git's own three-way merge of trees. It touches no file and no index. */
async function mergeTrees(git: Git, base: string, ours: string, theirs: string): Promise<Merged> {
  if (base === ours || ours === theirs) return { tree: theirs, conflicts: [], files: [] };
  if (base === theirs) return { tree: ours, conflicts: [], files: [] };
  // Before git 2.40 the base cannot be named, only found as a common parent.
  const parent = await commitTree(git, base, [], "base");
  const sides = await Promise.all([
    commitTree(git, ours, [parent], "ours"),
    commitTree(git, theirs, [parent], "theirs"),
  ]);
  const flags = ["--write-tree", "--name-only", "--no-messages", "-z"];
  const { code, stdout } = await inUsersFolder(git).run(["merge-tree", ...flags, ...sides], { accept: [1] });
  const [tree = "", ...named] = fieldsOf(stdout).filter(Boolean);
  // Some conflicts over renamed folders name no file.
  const files = code === 0 || named.length > 0 ? named : await changedPaths(git, base, theirs);
  return { tree, conflicts: [...new Set(files.map(withoutAside))], files };
}

/** The files that gained conflict markers from our merges, which label them with a commit id. Renamed files count. */
export async function markedFiles(git: Git, from: string, to: string): Promise<string[]> {
  const marker = "^(<{7,}|>{7,}) [0-9a-f]{40}";
  const changed = await diffFields(git, from, to, ["--name-only", "--text", `-G${marker}`]);
  if (changed.length === 0) return [];
  const found = await git.fields(["grep", "-l", "-z", "--text", "--no-color", "-E", marker, to], {
    accept: [1],
  });
  const marked = new Set(found.map((name) => name.slice(to.length + 1)));
  return changed.filter((path) => marked.has(path));
}

/** A merge that cannot fail: a file in conflict is taken whole from `theirs`. */
export async function mergeFavouring(
  git: Git,
  scratch: string,
  base: string,
  ours: string,
  theirs: string,
): Promise<string> {
  const { tree, conflicts } = await mergeTrees(git, base, ours, theirs);
  return conflicts.length === 0
    ? tree
    : takeFrom(git, scratch, tree, theirs, (path) => conflicts.includes(withoutAside(path)));
}

/** Each step once, without those that a later one replaces. */
export function distinctSteps(steps: Step[]): Step[] {
  const seen = new Set(steps.flatMap((step) => step.covers ?? []));
  return steps.filter(({ id }) => !seen.has(id) && seen.add(id));
}

// Steps that follow on from each other are merged as one, so that a change that was later undone cannot conflict.
export function spansOf(steps: Span[]): Span[] {
  const spans: Span[] = [];
  for (const { from, to } of steps) {
    const last = spans.at(-1);
    if (last?.to === from) last.to = to;
    else spans.push({ from, to });
  }
  return spans;
}

/** `tree` with the steps taken back, newest first. */
export async function withoutSteps(git: Git, scratch: string, tree: string, steps: Span[]): Promise<string> {
  for (const { from, to } of spansOf(steps).reverse())
    tree = await mergeFavouring(git, scratch, to, tree, from);
  return tree;
}

export async function applySteps(
  git: Git,
  scratch: string,
  onto: string,
  steps: Span[],
  isExcluded?: (path: string) => boolean,
): Promise<Merged & { excluded: string[] }> {
  let tree = onto;
  const conflicts = new Set<string>();
  const files = new Set<string>();
  const excluded = new Set<string>();
  for (const { from, to } of spansOf(steps)) {
    const wanted = isExcluded
      ? await takeFrom(git, scratch, to, from, (path) => isExcluded(path) && Boolean(excluded.add(path)))
      : to;
    const merged = await mergeTrees(git, from, tree, wanted);
    tree = merged.tree;
    merged.conflicts.forEach((path) => conflicts.add(path));
    merged.files.forEach((path) => files.add(path));
  }
  return { tree, conflicts: [...conflicts], files: [...files], excluded: [...excluded] };
}

/** The submodules and other nested repositories in a tree. */
export const gitlinksIn = async (git: Git, tree: string): Promise<{ path: string; commit: string }[]> =>
  (await git.fields(["ls-tree", "-r", "-d", "-z", tree]))
    .filter((entry) => entry.startsWith(GITLINK))
    .map((entry) => {
      const [, commit = "", path = ""] = /^\S+ \S+ (\S+)\t(.*)$/s.exec(entry) ?? [];
      return { path, commit };
    });
