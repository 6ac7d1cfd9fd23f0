import { join, relative } from "node:path";
import { realPath } from "../system/disk.js";
import type { Fact } from "../system/fact.js";
import { Refusal } from "../system/failure.js";
import { Git } from "../system/git/git.js";
import {
  commitAt,
  commitTree,
  currentBranch,
  updateRefs,
  type Repository,
} from "../system/git/repository.js";
import { snapshot, type Snapshot } from "../system/git/snapshot.js";
import { ABSENT, spansOf, treeChanges, type Span } from "../system/git/trees.js";
import { globMatcher, splitGlob } from "../system/globs.js";
import { withSlashes } from "../system/platform.js";
import { clip } from "../system/text.js";
import type { Base, TaskSpec } from "../task/events.js";
import type { BranchTip } from "../task/landing.js";
import type { GitUser } from "../task/ports.js";
import { hasWorkOf } from "./on-branch.js";
import { keepingRef, refOwner } from "./refs.js";
import type { Worktrees } from "./worktrees.js";

/** The user's files as a commit, with the commit under it. */
export async function userFilesAsBase(
  repo: Repository,
  scratch: string,
  forced: string[] = [],
): Promise<Base & Snapshot> {
  const { git } = repo;
  const [files, [userCommit, headTree], userBranch] = await Promise.all([
    snapshot(repo, scratch, { forced }),
    git.lines(["rev-parse", "--revs-only", "HEAD^{commit}", "HEAD^{tree}"]),
    currentBranch(git),
  ]);
  const isClean = userCommit && headTree === files.tree;
  const commit = isClean
    ? userCommit
    : await commitTree(git, files.tree, [userCommit], "Uncommitted changes at the task's start");
  return { ...files, commit, userCommit, userBranch };
}

/** What the option `base` stands for now. */
export async function resolveBase(
  worktrees: Worktrees,
  directory: string,
  name: string,
  user: GitUser,
): Promise<Base> {
  const repo = await worktrees.open(directory, user);
  if (name === "dispatch") {
    const scratch = join(worktrees.home, "scratch");
    const { commit, userCommit, userBranch } = await worktrees.treeLock.run(repo.root, () =>
      userFilesAsBase(repo, scratch),
    );
    return { commit, userCommit, userBranch };
  }
  const commit = name.startsWith("-") ? undefined : await commitAt(repo.git, name).catch(() => undefined);
  if (commit) return { commit, userCommit: commit, userBranch: await currentBranch(repo.git) };
  throw new Refusal(
    "invalid_argument",
    `base "${clip(name, 100)}" is no commit in ${repo.root}. Pass a branch, a tag, a commit or "dispatch".`,
  );
}

/** Keeps the tasks' bases from `git gc` until their records are removed. */
export async function pinBases(worktrees: Worktrees, specs: TaskSpec[], user: GitUser): Promise<void> {
  for (const directory of new Set(specs.filter(({ base }) => base).map((spec) => spec.directory))) {
    const refs = specs.flatMap(({ base, conversation, ...spec }) =>
      base && spec.directory === directory
        ? [[keepingRef(refOwner(conversation), "aside", base.commit), base.commit] as const]
        : [],
    );
    await updateRefs((await worktrees.open(directory, user)).git, Object.fromEntries(refs));
  }
}

/**
 * Work that landed on a branch is not in the user's files, so a task that builds on it starts from there.
 * There is a warning for each landing that the base still lacks.
 */
export async function baseWithLanded(
  { git }: Repository,
  scratch: string,
  base: Base | undefined,
  tips: BranchTip[],
): Promise<{ base: Base | undefined; warnings: Fact[] }> {
  const isInBase = (commit: string): Promise<boolean> =>
    hasWorkOf(git, scratch, base?.commit ?? "HEAD", commit);
  for (const { branch, commit } of tips)
    if ((await commitAt(git, commit)) && !(await isInBase(commit)))
      base = { commit, userCommit: commit, userBranch: branch };

  const warnings: Fact[] = [];
  for (const [commit, branch] of new Map(tips.map((tip) => [tip.commit, tip.branch]))) {
    if (await isInBase(commit)) continue;
    const why = (await commitAt(git, commit))
      ? `it can start from only one branch, and that is ${base?.userBranch}`
      : "the repository no longer has that commit";
    warnings.push({
      code: "landed_elsewhere",
      cause: `It builds on work that landed on ${branch} as ${commit.slice(0, 12)}, but started without that commit: ${why}.`,
      next: [{ do: "diff" }],
    });
  }
  return { base, warnings };
}

/** The files that the steps change or delete. The user may have come to ignore them since. */
export async function existingFilesOf(git: Git, steps: Span[]): Promise<string[]> {
  const changes = await Promise.all(spansOf(steps).map(({ from, to }) => treeChanges(git, from, to)));
  return changes
    .flat()
    .filter(({ oldMode }) => oldMode !== ABSENT)
    .map(({ path }) => path);
}

/** Git knows a file only by its real path, so a glob that goes through a linked folder also stands for that. */
export function excluding(root: string, globs: string[]): (path: string) => boolean {
  const real = globs.flatMap((glob) => {
    const mark = glob.startsWith("!") ? "!" : "";
    const { base, rest } = splitGlob(glob.slice(mark.length));
    const target = withSlashes(relative(root, realPath(join(root, base))));
    return base && target && target !== base ? `${mark}/${target.replace(/[*?[({\\]/g, "\\$&")}/${rest}` : [];
  });
  return globMatcher([...globs, ...real]);
}
