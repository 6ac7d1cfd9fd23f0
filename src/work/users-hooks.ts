// The hooks that judge a commit, and a checkout in which they run as the user has them.
import { readFileSync } from "node:fs";
import { cp, mkdir, writeFile } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, relative, resolve } from "node:path";
import { isInside, realPath, removeFolder } from "../system/disk.js";
import { namesIn } from "../system/git/placeholders.js";
import { statOf } from "../system/git/raw-path.js";
import type { Repository } from "../system/git/repository.js";
import { withSlashes } from "../system/platform.js";
import { isExecutable } from "../system/process/executables.js";
import { HOOKS, type Hook } from "../task/landing.js";
import { markFilesAs, showAsClean, type Checkout } from "./checkout.js";

export interface UsersHooks {
  /** Each hook that the user has, with the arguments of the git that runs it. */
  commands: Map<Hook, string>;
  /** `core.hooksPath` for a checkout. */
  path: string;
  /** What a checkout takes from the user's working tree, since the work may have changed it. */
  copied: string[];
}

/** Nothing if no hook would judge a commit of the user's. */
export async function usersHooks({
  git,
  root,
  commonDir,
  programs,
}: Repository): Promise<UsersHooks | undefined> {
  const usual = join(commonDir, "hooks");
  const named = programs.hooksPath?.replace(/^~(?=\/)/, () => git.env["HOME"] ?? "~");
  const folder = named === undefined ? usual : resolve(root, named);
  const inTree = withSlashes(relative(root, realPath(folder))) || ".";
  const path =
    realPath(folder) === realPath(usual)
      ? ".git/hooks"
      : isInside(root, realPath(folder)) && !inTree.startsWith(".git/")
        ? inTree
        : folder;
  // Husky's own scripts are in `.husky/_`, and run those one folder up.
  const scripts = basename(path) === "_" ? dirname(path) : path;
  const copied = path === ".git/hooks" || isAbsolute(path) ? [] : scripts === "." ? [...HOOKS] : [scripts];

  const events =
    programs.hooks.length > 0
      ? await git.fields(["config", "-z", "--get-regexp", "^hook\\..*\\.event$"], { accept: [1] })
      : [];
  const commands = new Map<Hook, string>();
  for (const hook of HOOKS)
    if (isExecutable(join(folder, hook))) commands.set(hook, `hook run ${hook}`);
    // An older git knows nothing of hooks in config.
    else if (events.some((entry) => entry.endsWith(`\n${hook}`)))
      commands.set(hook, `hook run --ignore-missing ${hook}`);
  return commands.size > 0 ? { commands, path, copied } : undefined;
}

function isSame(users: string, other: string): boolean {
  const [a, b] = [statOf(users), statOf(other)];
  if (!a || !b || a.mode !== b.mode) return a === b;
  if (a.isFile()) return a.size === b.size && readFileSync(users).equals(readFileSync(other));
  const names = new Set([...namesIn(users), ...namesIn(other)]);
  return a.isDirectory() && [...names].every((name) => isSame(join(users, name), join(other, name)));
}

const foldersAbove = (path: string): string[] =>
  dirname(path) === "." ? [] : [...foldersAbove(dirname(path)), dirname(path)];

/** Puts the user's hook scripts in place of those that the work or its `setup` left. */
export async function copyHooks({ root, user }: Checkout, { copied }: UsersHooks): Promise<void> {
  for (const name of copied) {
    const [from, to] = [join(user.root, name), join(root, name)];
    // The work may have put a link on the way there.
    for (const folder of foldersAbove(name).map((above) => join(root, above)))
      if (!statOf(folder)?.isDirectory()) await removeFolder(folder);
    // Writing what `setup` made again would cost a prepared worktree.
    if (isSame(from, to)) continue;
    await removeFolder(to);
    if (statOf(from)) await cp(from, to, { recursive: true, verbatimSymlinks: true });
  }
}

/** Gives the checkout a new repository, as `git commit` finds it: on the branch at `head`, with `staged` in its index. */
export async function stageFor(
  checkout: Checkout,
  { path }: UsersHooks,
  { branch, head, staged }: { branch: string; head: string; staged: string },
): Promise<void> {
  const gitDir = join(checkout.root, ".git");
  await removeFolder(gitDir);
  await markFilesAs(checkout, staged);
  await checkout.git.run(["update-index", "-q", "--ignore-submodules", "--refresh"], { accept: [1] });
  await showAsClean(checkout, head);
  const ref = join(gitDir, "refs", "heads", branch);
  await mkdir(dirname(ref), { recursive: true });
  await writeFile(ref, `${head}\n`);
  await writeFile(join(gitDir, "HEAD"), `ref: refs/heads/${branch}\n`);
  await checkout.user.git.run(["config", "--file", join(gitDir, "config"), "core.hooksPath", path]);
}
