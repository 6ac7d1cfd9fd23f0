import { existsSync, readdirSync } from "node:fs";
import { cp, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Environment } from "../process/environment.js";
import type { Git } from "./git.js";
import { globalConfigFiles, readConfig, withoutPrograms } from "./programs.js";
import { statOf } from "./raw-path.js";
import { WORK_REFS, type Repository } from "./repository.js";
import { copyIndex } from "./snapshot.js";

// The repository in which a subagent runs git. It borrows the user's objects and settings, and has refs, a stash,
// hooks and a config of its own, so that nothing done in it reaches the user's.

const COPIED = ["hooks", "info/exclude", "info/attributes", "shallow", "git-crypt"];

// A worktree lies deeper than the user's folder, and Windows' git stops at 260 characters.
const LONG_PATHS = "[core]\n\tlongpaths = true\n";

const includes = (files: string[]): string =>
  files
    .map((file) => `[include]\n\tpath = "${file.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"\n`)
    .join("");

// The last pattern matches each task's work, and not the refs in the folders below.
const COPIED_REFS = ["refs/heads", "refs/tags", "refs/remotes", `${WORK_REFS}/*`];

/** The refs that are copied, each as "commit name". */
const refsOf = (git: Git): Promise<string[]> =>
  git.lines(["for-each-ref", "--format=%(objectname) %(refname)", ...COPIED_REFS]);

/** The flag for a new repository that is to hold this commit. */
export const objectFormatOf = (commit: string): string =>
  `--object-format=${commit.length === 64 ? "sha256" : "sha1"}`;

/** Makes the repository in `path`, and returns the commits of the refs that it copied. It has no HEAD or index yet. */
export async function createOwnRepository(repo: Repository, path: string, commit: string): Promise<string[]> {
  const gitDir = join(path, ".git");
  const format = objectFormatOf(commit);
  const own = repo.git.at(path).with({ GIT_DEFAULT_REF_FORMAT: "files" });
  const [refs] = await Promise.all([refsOf(repo.git), own.run(["init", "--quiet", "--template=", format])]);
  const copy = (from: string, name: string): Promise<void> | undefined =>
    existsSync(join(from, name))
      ? cp(join(from, name), join(gitDir, name), { recursive: true, dereference: true })
      : undefined;
  const config = join(gitDir, "config");
  const local = [join(repo.commonDir, "config"), join(repo.gitDir, "config.worktree")];
  await Promise.all([
    writeFile(join(gitDir, "objects", "info", "alternates"), `${join(repo.commonDir, "objects")}\n`),
    writeFile(join(gitDir, "packed-refs"), refs.map((line) => `${line}\n`).join("")),
    writeFile(config, includes(local) + LONG_PATHS + (await readFile(config, "utf8"))),
    // A hook that is a broken link would not run for the user either.
    ...COPIED.map(async (name) => copy(repo.commonDir, name)?.catch(() => undefined)),
    copy(repo.gitDir, "info/sparse-checkout"),
  ]);
  // Add the files that git includes only in the user's folder, as it often does for a work identity.
  if (repo.programs.isConditional) {
    const found = (await readConfig(own)).files;
    await writeFile(
      config,
      includes(repo.programs.files.filter((file) => !found.includes(file))) +
        (await readFile(config, "utf8")),
    );
  }
  return [...new Set(refs.map((line) => line.slice(0, commit.length)))];
}

/** Whether the repository is still the one that we made, with no link that would send our writes elsewhere. */
export function isOwnRepository(gitDir: string): boolean {
  const hasLink = (folder: string): boolean =>
    readdirSync(folder, { withFileTypes: true }).some(
      (entry) =>
        entry.isSymbolicLink() ||
        (entry.isDirectory() &&
          (folder !== gitDir || /^(refs|logs)$/.test(entry.name)) &&
          hasLink(join(folder, entry.name))),
    );
  return (
    statOf(gitDir)?.isDirectory() === true &&
    existsSync(join(gitDir, "objects", "info", "alternates")) &&
    !statOf(join(gitDir, "commondir"))?.size &&
    !hasLink(gitDir)
  );
}

/** Brings the copied refs up to date, except those that the subagent has committed to. Returns the new `copied`. */
export async function refreshOwnRefs(repo: Repository, path: string, copied: string[]): Promise<string[]> {
  const unguarded = repo.git.at(path).with({ GIT_DIR: join(path, ".git"), GIT_ALLOW_PROTOCOL: "" });
  const own = withoutPrograms(unguarded, await readConfig(unguarded));
  const byName = async (git: Git): Promise<Map<string, string>> =>
    new Map((await refsOf(git)).map((line) => line.split(" ").reverse() as [string, string]));
  const [wanted, found] = await Promise.all([byName(repo.git), byName(own)]);
  const given = new Set(copied);
  const updates = [...wanted].flatMap(([name, commit]) => {
    const now = found.get(name);
    return now === commit || (now && !given.has(now)) ? [] : `update ${name} ${commit}\n`;
  });
  const update = (input: string): Promise<boolean> =>
    own.succeeds(["update-ref", "--no-deref", "--stdin"], { input, accept: [128] });
  // One name that clashes with a branch of its own, as "fix/a" does with "fix", fails them all.
  if (!(await update(updates.join("")))) for (const line of updates) await update(line);
  return [...new Set([...copied, ...wanted.values()])];
}

/** A global config that reads as the user's, so that `git config --global` writes to it and not to theirs. */
export const globalConfigFor = (env: Environment): string => includes(globalConfigFiles(env));

/** Sets HEAD and the index to a commit. HEAD is detached, so that the subagent's commits move no branch. */
export async function resetOwnRepository(path: string, commit: string, index: string): Promise<void> {
  const gitDir = join(path, ".git");
  const stale = [
    "index",
    "index.lock",
    "HEAD",
    "HEAD.lock",
    "logs/HEAD",
    "MERGE_HEAD",
    "CHERRY_PICK_HEAD",
    "rebase-merge",
    "rebase-apply",
  ];
  await Promise.all(stale.map((name) => rm(join(gitDir, name), { recursive: true, force: true })));
  await Promise.all([
    writeFile(join(gitDir, "HEAD"), `${commit}\n`),
    copyIndex(index, join(gitDir, "index")),
  ]);
}
