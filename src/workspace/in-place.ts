import { mkdir } from "node:fs/promises";
import { delimiter, isAbsolute, join, relative, resolve } from "node:path";
import type { Baseline } from "../task/events.js";
import { diffTrees, type FileDiff } from "./diff.js";
import { type Git, nulTerminated } from "./git.js";
import { openRepository, type Repository } from "./repository.js";
import { snapshot } from "./snapshot.js";

// Tracking the changes of a task that works in the user's own tree.

/** The repository, with new objects going to `scratch`: watching a task must leave nothing in the user's .git. */
async function borrow(git: Git, scratch: string): Promise<Repository> {
  const objects = join(scratch, "objects");
  const [repo] = await Promise.all([openRepository(git), mkdir(objects, { recursive: true, mode: 0o700 })]);
  const own = join(repo.commonDir, "objects");
  const alternates = own.includes(delimiter) ? JSON.stringify(own) : own;
  return {
    ...repo,
    git: repo.git.with({ GIT_OBJECT_DIRECTORY: objects, GIT_ALTERNATE_OBJECT_DIRECTORIES: alternates }),
  };
}

export async function takeBaseline(git: Git, scratch: string): Promise<Baseline> {
  const repo = await borrow(git, scratch);
  return { root: repo.root, tree: (await snapshot(repo, scratch)).tree };
}

export async function changesSince(baseline: Baseline, git: Git, scratch: string): Promise<FileDiff[]> {
  const repo = await borrow(git.at(baseline.root), scratch);
  return diffTrees(repo.git, baseline.tree, (await snapshot(repo, scratch)).tree);
}

/** Of the files that editing tools wrote, those that git does not see: ignored, or outside the repository. */
export async function unseenByGit(
  git: Git,
  root: string,
  directory: string,
  touched: string[],
  seen: string[],
): Promise<string[]> {
  const paths = touched.map((path) => ({
    whole: resolve(directory, path),
    inside: relative(root, resolve(directory, path)).replaceAll("\\", "/"),
  }));
  const isOutside = ({ inside }: { inside: string }): boolean =>
    inside.startsWith("../") || isAbsolute(inside);
  const listed = new Set(seen);
  const unlisted = paths
    .filter((path) => !isOutside(path) && !listed.has(path.inside))
    .map(({ inside }) => inside);
  const ignored =
    unlisted.length === 0
      ? []
      : await git
          .at(root)
          .fields(["check-ignore", "-z", "--stdin"], { input: nulTerminated(unlisted), accept: [1, 128] });
  return [...ignored, ...paths.filter(isOutside).map(({ whole }) => whole)];
}
