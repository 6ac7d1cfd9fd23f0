import { createHash, randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import type { Git } from "../git/git.js";
import { PLACEHOLDERS, removePlaceholders } from "../git/placeholders.js";
import { statOf } from "../git/raw-path.js";
import { isDirect, isInside, makePrivateFolder, realPath, removeFolder } from "../process/disk.js";
import type { Environment } from "../process/marker.js";
import { Refusal } from "../task/failure.js";
import type { SandboxSettings } from "../task/options.js";
import { privateTemp } from "../wire/home.js";
import { credentialStores } from "./credentials.js";
import { mirrorsOf } from "./mirrors.js";
import { REGISTRIES, withCachesIn, type Sandbox } from "./policy.js";

export interface SandboxPlace {
  /** The orchestrator's. */
  home: string;
  userHome: string;
  id: string;
  project: string;
  folder: string;
  /** Whether the folder is the user's own, whose editor and git obey some of its files. */
  isInPlace: boolean;
  /** For our files that its processes read. */
  notes: string;
}

const OBEYED = [".claude", ".cursor", ".vscode", ".idea", ".mcp.json", ".husky", ".claude-orchestrator.json"];
/** Whoever writes one of these chooses programs for git to run. */
const STEERS_GIT = ["config", "config.worktree", "commondir", "hooks"].map((name) => join(".git", name));

const tempOf = (id: string): string => join(realPath(privateTemp()), id);
const absentList = ({ notes }: SandboxPlace): string => join(notes, "absent.json");
export const cachesOf = (home: string): string => join(home, "caches");

/** Makes what the sandbox needs on disk, for one process. `git` runs in the user's own tree. */
export async function openSandbox(
  place: SandboxPlace,
  settings: SandboxSettings,
  env: Environment,
  git: Git,
): Promise<Sandbox> {
  const { home, id, project, folder, isInPlace, notes } = place;
  const userHome = realPath(place.userHome);
  const hidden = [home, privateTemp(), ...credentialStores(userHome, env)].map((path) => realPath(path));
  if (isInPlace && (isInside(folder, userHome) || hidden.some((closed) => isInside(closed, folder))))
    throw new Refusal(
      "not_permitted",
      `A sandboxed task cannot work in ${folder}, which holds your home or credentials. Pass the project's folder as working_directory.`,
    );
  const cache = join(cachesOf(home), createHash("sha256").update(project).digest("hex").slice(0, 12));
  const temp = tempOf(id);
  for (const path of [cache, temp, notes]) makePrivateFolder(path);
  const named = (settings.writable ?? []).map((path) => realPath(path.replace(/^~(?=\/)/, () => userHome)));
  // Only what exists can be mounted.
  for (const path of named) if (!statOf(path)) mkdirSync(path, { recursive: true });

  const within = (names: string[]): string[] => names.map((name) => join(folder, name));
  const [gitDirectories, excludes, mirrors] = await Promise.all([
    gitDirectoriesOf(git),
    excludesOf(git, userHome),
    mirrorsOf(userHome, env),
  ]);
  writeFileSync(join(notes, "npmrc"), mirrors.npmrc);
  writeFileSync(join(notes, "excludes"), [excludes, ...PLACEHOLDERS].join("\n"));
  if (!existsSync(absentList(place)))
    writeFileSync(absentList(place), JSON.stringify(within(STEERS_GIT).filter((path) => !statOf(path))));
  return {
    folder,
    temp,
    writable: [folder, temp, cache, ...named],
    readOnly: [
      ...within([...STEERS_GIT, ...(isInPlace ? OBEYED : [])]).filter((path) => statOf(path)),
      // The CLI would open a linked worktree's repository, and with it the user's branches.
      ...gitDirectories.filter((path) => !isInside(folder, path)),
      ...within([".git"]).filter((path) => statOf(path)?.isFile()),
    ],
    hidden: [...new Set(hidden)],
    visible: [notes, join(home, "app"), ...(env["GIT_CONFIG_GLOBAL"] ? [env["GIT_CONFIG_GLOBAL"]] : [])],
    domains: settings.domains ?? [...new Set([...REGISTRIES, ...mirrors.hosts])],
    env: withGitSettings(
      { ...withCachesIn(cache, env), npm_config_userconfig: join(notes, "npmrc") },
      {
        "core.excludesFile": join(notes, "excludes"),
        // The keys are out of its reach.
        "commit.gpgSign": "false",
        "tag.gpgSign": "false",
      },
    ),
  };
}

const gitDirectoriesOf = (git: Git): Promise<string[]> =>
  git.lines(["rev-parse", "--path-format=absolute", "--git-common-dir"]).catch(() => []);

/** The user's own patterns, whose file ours takes the place of. */
async function excludesOf(git: Git, userHome: string): Promise<string> {
  const named = await git.line(["config", "--path", "core.excludesFile"]).catch(() => "");
  const usual = join(git.env["XDG_CONFIG_HOME"] || join(userHome, ".config"), "git", "ignore");
  return readFile(resolve(git.cwd, named || usual), "utf8").catch(() => "");
}

function withGitSettings(env: Environment, settings: Record<string, string>): Environment {
  let count = Number(env["GIT_CONFIG_COUNT"]) || 0;
  const added = Object.entries(settings).flatMap(([key, value]): [string, string][] => [
    [`GIT_CONFIG_KEY_${count}`, key],
    [`GIT_CONFIG_VALUE_${count++}`, value],
  ]);
  return { ...env, ...Object.fromEntries(added), GIT_CONFIG_COUNT: String(count) };
}

/** After each process, and after a crash. Returns the files that it had made for git to obey, and that are now set aside. */
export function tidyAfter(place: SandboxPlace, cwd: string): string[] {
  for (const folder of new Set([place.folder, cwd]))
    if (realPath(folder) === folder) removePlaceholders(folder);
  if (!existsSync(absentList(place))) return [];
  const made = (JSON.parse(readFileSync(absentList(place), "utf8")) as string[]).filter(
    (path) => statOf(path) && isDirect(place.folder, path),
  );
  for (const path of made) renameSync(path, `${path}.set-aside-${randomUUID().slice(0, 8)}`);
  rmSync(absentList(place));
  return made;
}

export const removeTemp = (id: string): Promise<void> => removeFolder(tempOf(id));
