import { existsSync, readdirSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { isDirect, isInside, removeFolder } from "../disk.js";
import type { Git } from "./git.js";
import {
  createOwnRepository,
  isOwnRepository,
  objectFormatOf,
  resetOwnRepository,
} from "./own-repository.js";
import { namesIn } from "./placeholders.js";
import { statOf } from "./raw-path.js";
import { commitAt, openRepository, type Repository } from "./repository.js";
import { withScratchIndex } from "./snapshot.js";
import { gitlinksIn } from "./trees.js";

// A worktree's submodules come from the user's, which may be at commits that no remote has. Like the worktree,
// each gets a repository of its own that borrows the user's objects.

/** Whether a repository holds all that it has. A sandboxed task in place could point one at a folder that it may not read. */
const isSelfContained = (gitDir: string): boolean =>
  !existsSync(join(gitDir, "objects", "info", "alternates")) &&
  !readdirSync(gitDir, { recursive: true, withFileTypes: true }).some((entry) => entry.isSymbolicLink());

/** The user's submodule at a path, if they have checked it out and it has the commit. */
export async function submoduleWith(
  parent: Repository,
  path: string,
  commit: string,
): Promise<Repository | undefined> {
  const folder = join(parent.root, path);
  if (!statOf(join(folder, ".git"))) return undefined;
  // Its config may name a remote for missing objects, and a program to reach it with.
  const repo = await openRepository(parent.git.at(folder).with({ GIT_ALLOW_PROTOCOL: "" })).catch(
    () => undefined,
  );
  if (repo?.root !== folder) return undefined;
  const isTheirs =
    isInside(parent.commonDir, repo.commonDir) ||
    (repo.commonDir === join(folder, ".git") && isSelfContained(repo.commonDir));
  return isTheirs && (await commitAt(repo.git, commit)) ? repo : undefined;
}

/**
 * Brings the submodules in `git.cwd`, nested ones too, to what a commit names. Those that the user lacks are left
 * to `setup`. Returns the folders that were given a repository.
 */
export async function fillSubmodules(
  user: Repository,
  git: Git,
  scratch: string,
  commit: string,
): Promise<string[]> {
  if (!statOf(join(git.cwd, ".gitmodules"))?.isFile()) return [];
  const filled: string[] = [];
  for (const link of await gitlinksIn(git, commit)) {
    const folder = join(git.cwd, link.path);
    const isThere = statOf(folder)?.isDirectory() && isDirect(git.cwd, folder);
    const source = isThere && (await submoduleWith(user, link.path, link.commit));
    if (!source) continue;
    const inner = git.at(folder).with({
      GIT_WORK_TREE: folder,
      GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(join(source.commonDir, "objects")),
      GIT_ALLOW_PROTOCOL: "",
    });
    const isNew = !statOf(join(folder, ".git"));
    await withEmptyRepository(inner, scratch, link.commit, async (git, index) => {
      if (isNew) await begin(source, git, link.commit);
      else if (!(await move(git, link.commit))) return;
      await resetOwnRepository(folder, link.commit, index);
    });
    filled.push(...(isNew ? [folder] : []), ...(await fillSubmodules(source, inner, scratch, link.commit)));
  }
  return filled;
}

/**
 * Runs git with an empty repository and index. A task in place can write the config of the user's submodule,
 * and LFS would write in theirs.
 */
const withEmptyRepository = (
  git: Git,
  scratch: string,
  commit: string,
  work: (git: Git, index: string) => Promise<void>,
): Promise<void> =>
  withScratchIndex(git, scratch, async (indexed, index) => {
    const empty = indexed.with({ GIT_DIR: `${index}.git` });
    await empty.run(["init", "--quiet", "--template=", objectFormatOf(commit)]);
    await work(empty, index).finally(() => removeFolder(`${index}.git`));
  });

async function begin(source: Repository, git: Git, commit: string): Promise<void> {
  // A prepared worktree has the files already, as `setup` left them.
  const hasFiles = namesIn(git.cwd).length > 0;
  await createOwnRepository(source, git.cwd, commit);
  await git.run(["read-tree", "--reset", ...(hasFiles ? [] : ["-u"]), commit]);
}

/** Says whether it moved. Git refuses if that would lose an edit, or a commit that the user lacks. */
async function move(git: Git, commit: string): Promise<boolean> {
  const head = join(git.cwd, ".git", "HEAD");
  const isOurs = isOwnRepository(join(git.cwd, ".git")) && statOf(head)?.isFile();
  const from = isOurs ? (await readFile(head, "utf8")).trim() : "";
  if (from === commit || !/^[0-9a-f]+$/.test(from)) return false;
  return (
    (await git.succeeds(["read-tree", from])) &&
    (await git.succeeds(["update-index", "-q", "--ignore-submodules", "--refresh"])) &&
    git.succeeds(["read-tree", "-m", "-u", from, commit])
  );
}
