import { createHash } from "node:crypto";
import { copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { isInside, makePrivateFolder, realPath, removeFolder } from "../disk.js";
import { Refusal } from "../failure.js";
import { withSettingsIn, type Git } from "../git/git.js";
import { makePlaceholders, namesIn, PLACEHOLDERS, removePlaceholders } from "../git/placeholders.js";
import { statOf } from "../git/raw-path.js";
import { enclosingRoot } from "../git/repository.js";
import { privateTemp } from "../home.js";
import { expandHome } from "../platform.js";
import type { Environment } from "../process/environment.js";
import { PACKAGE_URL } from "../release.js";
import { credentialStores } from "./credentials.js";
import { disarmGitFiles, gitFoldersOf, noteGitFiles, removeMountPoints, STEERS_GIT } from "./git-files.js";
import { PRELOAD_FILE, PRELOAD_VARIABLE, type Preload } from "./node/patches.js";
import { cacheVariables, mirrorsOf } from "./package-managers.js";
import { REGISTRIES, type Sandbox } from "./policy.js";
import type { SandboxSettings } from "./settings.js";

export interface SandboxPlace {
  /** The orchestrator's home. */
  home: string;
  userHome: string;
  id: string;
  project: string;
  folder: string;
  /** Our folder around `folder` with the project's siblings, and those of them that are copies. */
  siblings?: { folder: string; copies: string[] };
  /** Where the task's processes start. */
  cwd: string;
  /** Whether the folder is the user's own. Some files there configure their editor and git. */
  isInPlace: boolean;
  /** A trial of other settings must not pass on what an earlier one downloaded. */
  hasEmptyCaches: boolean;
  /** A folder for files that we write and the task's processes read. */
  notes: string;
}

// Where Docker, the desktop and systemd listen. Any of them would run a program outside the sandbox.
const SOCKET_FOLDERS = ["/run", "/tmp/.X11-unix", `/tmp/tmux-${process.getuid?.()}`];
const OBEYED_FOLDERS = [".claude", ".cursor", ".vscode", ".idea"];
const OBEYED = [...OBEYED_FOLDERS, ".mcp.json", ".husky", ".claude-orchestrator.json"];

const tempOf = (id: string): string => join(realPath(privateTemp()), id);

export const cachesOf = (home: string): string => join(home, "caches");

/** Makes what the sandbox needs on disk, for one process. `git` runs in the user's own tree. */
export async function openSandbox(
  place: SandboxPlace,
  settings: SandboxSettings,
  env: Environment,
  git: Git,
  isForCli: boolean,
): Promise<Sandbox> {
  const { home, id, project, folder, cwd, isInPlace, notes, siblings } = place;
  const userHome = realPath(place.userHome);
  const hidden = [
    home,
    privateTemp(),
    ...credentialStores(userHome, env),
    ...(settings.sockets ? SOCKET_FOLDERS : []),
  ].map((path) => realPath(path));
  if (isInPlace && (isInside(folder, userHome) || hidden.some((closed) => isInside(closed, folder))))
    throw new Refusal(
      "not_permitted",
      `A sandboxed task cannot work in ${folder}, which holds your home or credentials. Pass the project's folder as working_directory.`,
    );
  const temp = tempOf(id);
  const cache = place.hasEmptyCaches
    ? join(temp, "caches")
    : join(cachesOf(home), createHash("sha256").update(project).digest("hex").slice(0, 12));
  for (const path of [temp, cache, notes]) makePrivateFolder(path);
  const named = (settings.writable ?? []).map((path) => realPath(expandHome(path, userHome)));
  // Only what exists can be mounted.
  for (const path of named) if (!statOf(path)) mkdirSync(path, { recursive: true });

  const within = (names: string[]): string[] => names.map((name) => join(folder, name));
  const [gitDirectories, excludes, mirrors] = await Promise.all([
    gitDirectoriesOf(git),
    excludesOf(git, userHome),
    mirrorsOf(userHome, env),
  ]);
  // macOS allows real sockets in the task's folders.
  const preload: Preload = { copies: {}, lacksSockets: process.platform === "linux" && !settings.sockets };
  for (const [name, text] of mirrors.files) {
    writeFileSync(join(notes, name), text);
    for (const spelling of [place.userHome, userHome].filter((path) => statOf(join(path, name))))
      preload.copies[join(spelling, name)] = join(notes, name);
  }
  writeFileSync(join(notes, "excludes"), [excludes, ...PLACEHOLDERS].join("\n"));
  copyFileSync(new URL(`dist/system/${PRELOAD_FILE}`, PACKAGE_URL), join(notes, PRELOAD_FILE));
  // A command that can write the user's repository must be kept from its config, and the CLI does that by holding
  // git's own lock on it. So the repository is read-only, unless the user opens it.
  const repository = join(folder, ".git");
  const closesRepository = isInPlace && statOf(repository) !== undefined && !named.includes(repository);
  if (!closesRepository) noteGitFiles(folder, notes);
  const starts = [...new Set([folder, cwd])];
  if (isForCli) starts.forEach(makePlaceholders);
  // Create these so that they can be mounted read-only. Otherwise `setup` or `verify` could create and fill them.
  else if (isInPlace)
    for (const name of OBEYED_FOLDERS) if (!statOf(join(folder, name))) mkdirSync(join(folder, name));
  // An install writes in these. The subagent may not, since no merge would bring its edit.
  const copies = isForCli ? [] : (siblings?.copies ?? []);
  return {
    folder,
    temp,
    notes,
    writable: [folder, temp, ...(place.hasEmptyCaches ? [] : [cache]), ...named, ...copies],
    readOnly: [
      ...within([...STEERS_GIT.map((name) => join(".git", name)), ...(isInPlace ? OBEYED : [])]).filter(
        (path) => statOf(path),
      ),
      // If `.claude` were writable, the CLI would put a dozen placeholder files in it.
      ...(isForCli ? starts.map((start) => join(start, ".claude")) : []),
      // The CLI would make a linked worktree's repository writable, and with it the user's branches.
      ...gitDirectories.filter((path) => !isInside(folder, path)),
      ...(closesRepository || statOf(repository)?.isFile() ? [repository] : []),
    ],
    hidden: [...new Set(hidden)],
    visible: [
      notes,
      ...(siblings ? [siblings.folder] : []),
      join(home, "app"),
      ...(env["GIT_CONFIG_GLOBAL"] ? [env["GIT_CONFIG_GLOBAL"]] : []),
    ],
    domains: [
      ...new Set([
        ...(settings.domains ?? [...REGISTRIES, ...mirrors.hosts]),
        ...(settings.extra_domains ?? []),
      ]),
    ],
    allowsSockets: settings.sockets ?? false,
    env: withSettingsIn(env, [
      ["core.excludesFile", join(notes, "excludes")],
      // The signing keys are hidden from the task.
      ["commit.gpgSign", "false"],
      ["tag.gpgSign", "false"],
    ]),
    commandEnv: {
      ...cacheVariables(cache, userHome, env, starts.some(usesPnpm)),
      npm_config_userconfig: join(notes, ".npmrc"),
      [PRELOAD_VARIABLE]: JSON.stringify(preload),
    },
  };
}

const usesPnpm = (folder: string): boolean => namesIn(folder).some((name) => name.startsWith("pnpm-"));

const gitDirectoriesOf = (git: Git): Promise<string[]> =>
  git.lines(["rev-parse", "--path-format=absolute", "--git-common-dir"]).catch(() => []);

/** The user's global ignore patterns. We replace their `core.excludesFile`, so ours must include them. */
async function excludesOf(git: Git, userHome: string): Promise<string> {
  const named = await git.line(["config", "--path", "core.excludesFile"]).catch(() => "");
  const usual = join(git.env["XDG_CONFIG_HOME"] || join(userHome, ".config"), "git", "ignore");
  return readFile(resolve(git.cwd, named || usual), "utf8").catch(() => "");
}

/**
 * Cleans up after each process, and after a crash. `inUse` has the folders in which other processes are at work.
 * Returns the git settings and hooks that the process created, which have been renamed.
 */
export function tidyAfter({ folder, cwd, notes, isInPlace }: SandboxPlace, inUse: string[]): string[] {
  const renamed = disarmGitFiles(folder, notes);
  for (const start of inUse.includes(folder) ? [] : new Set([folder, cwd]))
    if (realPath(start) === start) removePlaceholders(start);
  const root = isInPlace ? enclosingRoot(folder) : undefined;
  const repositoryOf = (path: string): string => gitFoldersOf(enclosingRoot(path) ?? path).common;
  if (root && !inUse.some((other) => repositoryOf(other) === repositoryOf(root))) removeMountPoints(root);
  return renamed;
}

export const removeTemp = (id: string): Promise<void> => removeFolder(tempOf(id));
