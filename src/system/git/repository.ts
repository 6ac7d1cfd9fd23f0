import { existsSync } from "node:fs";
import { dirname, join, normalize, relative } from "node:path";
import { isInside, realPath } from "../disk.js";
import { adviceOn, messageOf, Refusal } from "../failure.js";
import type { Environment } from "../process/environment.js";
import { compareVersions } from "../release.js";
import { Git } from "./git.js";
import { readConfig, withoutHooks, type Config } from "./programs.js";
import { statOf } from "./raw-path.js";

/** The first release with `git merge-tree --write-tree`. */
export const OLDEST_GIT = "2.38";

/** The folder of our refs in the user's repository. */
export const WORK_REFS = "refs/claude-orchestrator";

/** A working tree, and a git that runs at its root. */
export interface Repository {
  git: Git;
  root: string;
  gitDir: string;
  /** Shared by all of its worktrees. */
  commonDir: string;
  index: string;
  programs: Config;
}

/** The nearest folder with a `.git`. This costs no process. */
export function enclosingRoot(directory: string): string | undefined {
  if (existsSync(join(directory, ".git"))) return directory;
  return dirname(directory) === directory ? undefined : enclosingRoot(dirname(directory));
}

type Location = Pick<Repository, "root" | "gitDir" | "commonDir">;

/** The usual layout, a `.git` folder at the root of the working tree, which needs no git process to find. */
function plainLocation(directory: string): Location | undefined {
  const root = existsSync(directory) ? enclosingRoot(realPath(directory)) : undefined;
  if (!root) return undefined;
  const gitDir = join(root, ".git");
  const isPlain =
    statOf(gitDir)?.isDirectory() && statOf(join(gitDir, "HEAD")) && !statOf(join(gitDir, "commondir"));
  return isPlain ? { root, gitDir, commonDir: gitDir } : undefined;
}

async function askLocation(git: Git): Promise<Location> {
  const lines = await git.line([
    "rev-parse",
    "--path-format=absolute",
    "--show-toplevel",
    "--git-dir",
    "--git-common-dir",
  ]);
  const [root = "", gitDir = "", commonDir = ""] = lines.split("\n").map((path) => realPath(normalize(path)));
  if (gitDir === realPath(join(root, ".git")) && commonDir !== gitDir)
    throw new Refusal(
      "invalid_state",
      `${join(gitDir, "commondir")} makes git take its settings from ${commonDir}, which git itself never sets up. Remove that file.`,
    );
  return { root, gitDir, commonDir };
}

async function openAt(git: Git, location: Location): Promise<Repository> {
  const atRoot = git.at(location.root);
  const programs = await readConfig(atRoot);
  return {
    ...location,
    git: withoutHooks(atRoot, programs),
    index: join(location.gitDir, "index"),
    programs,
  };
}

export async function openRepository(git: Git): Promise<Repository> {
  const plain = plainLocation(git.cwd);
  const repo = plain && (await openAt(git, plain));
  return repo && !repo.programs.setsWorkTree ? repo : openAt(git, await askLocation(git));
}

export async function gitVersion(env: Environment): Promise<string> {
  return /\d+\.\d+(\.\d+)?/.exec(await Git.in("/", env).line(["version"]))?.[0] ?? "0";
}

export const isGitRecent = (version: string): boolean => compareVersions(version, OLDEST_GIT) >= 0;

/** A task's directory relative to the repository's root. Refuses one outside, which would be outside the worktree too. */
export function prefixIn(root: string, directory: string): string {
  if (isInside(root, realPath(directory))) return relative(root, realPath(directory));
  throw new Refusal(
    "invalid_argument",
    `git says that its working tree is ${root}, and ${directory} is not inside that. Pass a working_directory that is, or isolation "none".`,
  );
}

/** Refuses a directory that cannot have a worktree. */
export async function requireRepository(directory: string, env: Environment): Promise<void> {
  const refuse = (cause: string): never => {
    throw new Refusal("invalid_argument", `isolation "worktree" ${cause}, or pass isolation "none".`);
  };
  if (!enclosingRoot(directory))
    refuse(`needs a git repository, and ${directory} is not in one. Run git init there`);
  const [version, opened] = await Promise.allSettled([gitVersion(env), askLocation(Git.in(directory, env))]);
  const fault = [version, opened].find((result) => result.status === "rejected" && adviceOn(result.reason));
  if (fault?.status === "rejected") throw fault.reason;
  if (version.status === "rejected") refuse("needs git, which is not on PATH. Install it");
  else if (!isGitRecent(version.value))
    refuse(`needs git ${OLDEST_GIT} or newer, and this is ${version.value}. Upgrade it`);
  if (opened.status === "rejected")
    refuse(`needs a git repository (${messageOf(opened.reason)}). Repair that`);
  else prefixIn(opened.value.root, directory);
}

/** The commit that a name stands for, if any: a new repository's HEAD has none. */
export async function commitAt(git: Git, name: string): Promise<string | undefined> {
  return (
    (await git.line(["rev-parse", "--quiet", "--verify", `${name}^{commit}`], { accept: [1] })) || undefined
  );
}

export async function currentBranch(git: Git): Promise<string> {
  const ref = await git.line(["symbolic-ref", "--quiet", "HEAD"], { accept: [1] });
  return ref.replace(/^refs\/heads\//, "") || "(detached HEAD)";
}

/** Points each ref at its commit, or deletes it. */
export async function updateRefs(git: Git, refs: Record<string, string | undefined>): Promise<void> {
  const lines = Object.entries(refs).map(([ref, commit]) =>
    commit ? `update ${ref} ${commit}\n` : `delete ${ref}\n`,
  );
  if (lines.length > 0) await git.run(["update-ref", "--stdin"], { input: lines.join("") });
}

/** Whether the commit is in the history of `tip`. */
export const contains = (git: Git, tip: string, commit: string): Promise<boolean> =>
  git.succeeds(["merge-base", "--is-ancestor", commit, tip]);

export const emptyTree = (git: Git): Promise<string> =>
  git.line(["hash-object", "-t", "tree", "--stdin"], { input: "" });

export const treeOf = (git: Git, commit: string): Promise<string> =>
  git.line(["rev-parse", `${commit}^{tree}`]);

export const treesOf = (git: Git, commits: string[]): Promise<string[]> =>
  git.lines(["rev-parse", ...commits.map((commit) => `${commit}^{tree}`)]);

export function commitTree(
  git: Git,
  tree: string,
  parents: (string | undefined)[],
  message: string,
  { isSigned = false } = {},
): Promise<string> {
  const flags = [...new Set(parents)].flatMap((parent) => (parent ? ["-p", parent] : []));
  return git.line(["commit-tree", isSigned ? "--gpg-sign" : "--no-gpg-sign", ...flags, tree], {
    input: `${message.replaceAll("\0", "")}\n`,
  });
}

/** A commit with the author and the message of another. */
export async function copyCommit(
  git: Git,
  commit: string,
  tree: string,
  parent: string,
  options?: { isSigned: boolean },
): Promise<string> {
  const flags = ["-1", "-z", "--no-show-signature", "--format=%an%x00%ae%x00%aI%x00%B"];
  const [name, email, date, message = ""] = await git.fields(["log", ...flags, commit]);
  const author = git.with({ GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_AUTHOR_DATE: date });
  return commitTree(author, tree, [parent], message.trimEnd(), options);
}
