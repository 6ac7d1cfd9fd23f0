import { existsSync, readdirSync, readFileSync } from "node:fs";
import { cp, mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { type Git, nulTerminated } from "../git/git.js";
import type { Repository } from "../git/repository.js";
import { snapshot, type Snapshot } from "../git/snapshot.js";
import { KeyedMutex } from "../process/keyed-mutex.js";
import { decodeText } from "../task/text.js";

// The files of one worktree: making, reading and removing them.

const INCLUDE_FILE = ".worktreeinclude";
const INCLUDED_LIST = "claude-orchestrator-included";

// Git reads every worktree's entry when it adds one, and fails on an entry that is half written.
const registry = new KeyedMutex();

/** Found from the repository's side, since a subagent can delete or rewrite the worktree's own `.git` file. */
function entryOf(repo: Repository, path: string): string | undefined {
  const entries = join(repo.commonDir, "worktrees");
  const names = existsSync(entries)
    ? readdirSync(entries).filter((name) => name.startsWith(basename(path)))
    : [];
  return names
    .map((name) => join(entries, name))
    .find((entry) => {
      const pointer = join(entry, "gitdir");
      return (
        !existsSync(pointer) || resolve(entry, readFileSync(pointer, "utf8").trim()) === join(path, ".git")
      );
    });
}

/** The worktree at `path` as a repository of its own, if it is there. */
export function openCheckout(repo: Repository, path: string): Repository | undefined {
  if (!existsSync(path)) return undefined;
  const gitDir = entryOf(repo, path);
  if (!gitDir)
    throw new Error(
      `${path} is no longer a worktree of ${repo.root}. Copy what you need from it, then delete it.`,
    );
  return {
    root: path,
    gitDir,
    commonDir: repo.commonDir,
    git: repo.git.at(path).with({ GIT_DIR: gitDir, GIT_WORK_TREE: path }),
  };
}

/** Its HEAD is detached, so that the subagent's commits move no branch and the user can check ours out. */
export async function addCheckout(
  repo: Repository,
  path: string,
  commit: string,
  included: string[],
): Promise<Repository> {
  await removeCheckout(repo, path);
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  await registry.run(repo.commonDir, () =>
    repo.git.run(["worktree", "add", "--quiet", "--detach", "--no-checkout", path, commit]),
  );
  const checkout = openCheckout(repo, path);
  if (!checkout) throw new Error(`git did not make ${path}`);
  await resetCheckout(checkout, commit);
  const copied = included.filter((file) => !existsSync(join(path, file)));
  await writeFile(join(checkout.gitDir, INCLUDED_LIST), nulTerminated(copied));
  for (const file of copied)
    await cp(join(repo.root, file), join(path, file), { recursive: true, verbatimSymlinks: true });
  return checkout;
}

export async function resetCheckout({ git }: Repository, commit: string): Promise<void> {
  await detachAt(git, commit);
  await git.run(["-c", "checkout.workers=0", "reset", "--quiet", "--hard"]);
}

export async function detachAt(git: Git, commit: string): Promise<void> {
  await git.run(["update-ref", "--no-deref", "HEAD", commit]);
}

export async function removeCheckout(repo: Repository, path: string): Promise<void> {
  // The entry goes first: a folder without one is never mistaken for work that deleted every file.
  await registry.run(repo.commonDir, async () => {
    const entry = entryOf(repo, path);
    if (entry) await rm(entry, { recursive: true, force: true });
  });
  await rm(path, { recursive: true, force: true, maxRetries: 3 });
}

async function includedIn({ gitDir }: Repository): Promise<string[]> {
  return (await readFile(join(gitDir, INCLUDED_LIST), "utf8").catch(() => "")).split("\0").slice(0, -1);
}

export async function snapshotCheckout(checkout: Repository, scratch: string): Promise<Snapshot> {
  return snapshot(checkout, scratch, { without: await includedIn(checkout) });
}

/** The user's files as a tree, and the ignored ones that `.worktreeinclude` names. */
export async function snapshotForCheckout(
  repo: Repository,
  scratch: string,
): Promise<{ tree: string; included: string[] }> {
  let included: string[] = [];
  const meanwhile = async (git: Git): Promise<void> => {
    const patterns = await readFile(join(repo.root, INCLUDE_FILE)).catch(() => undefined);
    if (!patterns) return;
    const cleaned = join(scratch, INCLUDE_FILE);
    await writeFile(cleaned, decodeText(patterns).replace(/[ \t]*\r\n?|[ \t]+$/gm, "\n"));
    // With all else in the index, the "others" are just the ignored files.
    included = await git.fields(["ls-files", "-z", "--others", "--ignored", `--exclude-from=${cleaned}`]);
  };
  const { tree } = await snapshot(repo, scratch, { meanwhile });
  return { tree, included };
}
