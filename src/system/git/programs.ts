import { statSync } from "node:fs";
import { isAbsolute, join, resolve } from "node:path";
import { isInside } from "../disk.js";
import type { Environment } from "../process/environment.js";
import type { Git, Settings } from "./git.js";
import { statOf } from "./raw-path.js";

// Git's config can name programs: hooks, filters and merge drivers. Our git runs outside the sandbox, and in
// folders that a task writes, where `./clean.sh`, `npx tool` or `python -m tool` would be the task's own code.
// Textconv, diff drivers and fsmonitor need nothing here, since none of our commands uses them.

export interface Programs {
  /** The names of the hooks that are defined in config, as git allows from 2.54 on. */
  hooks: string[];
  /** The commands of filters and merge drivers by their keys, except for LFS and git-crypt. */
  commands: Settings;
}

/** What we need of a repository's config, all read by one git process. */
export interface Config extends Programs {
  /** The files that it comes from. */
  files: string[];
  /** It includes files depending on the folder or the branch. */
  isConditional: boolean;
  hooksPath?: string;
  /** `core.worktree` is set, so the working tree may not be the folder that holds `.git`. */
  setsWorkTree: boolean;
}

const HOOK = /^hook\.(.*)\.(?:command|event)$/s;
const COMMAND = /^(?:(?:filter|lfs\.extension)\..*\.(?:clean|smudge|process)|merge\..*\.driver)$/s;
// These run nothing from the working tree. LFS must run in it, since it takes a file's size from the disk.
const INSTALLED_TOOL =
  /^"?(?<folder>[\w ./\\:@+-]*[/\\])?git[- ](?:lfs|crypt)(?:\.exe)?"? (?:clean|smudge|filter-process)(?: --[\w=-]*| %f)*$/;

const USER_ROOT = "CLAUDE_ORCHESTRATOR_USER_ROOT";

export function globalConfigFiles(env: Environment): string[] {
  const home = env["HOME"] ?? env["USERPROFILE"] ?? "";
  return env["GIT_CONFIG_GLOBAL"]
    ? [env["GIT_CONFIG_GLOBAL"]]
    : [join(env["XDG_CONFIG_HOME"] || join(home, ".config"), "git", "config"), join(home, ".gitconfig")];
}

const MAX_REMEMBERED = 100;
const remembered = new Map<string, { config: Config; files: string[]; stamp: string }>();

const stampOf = (files: string[]): string =>
  files
    .map((file) => statSync(file, { throwIfNoEntry: false }))
    .map((stat) => `${stat?.ino} ${stat?.size} ${stat?.ctimeMs}`)
    .join();

/** `git` must be at the root of its working tree. This costs no process while the config's files are unchanged. */
export async function readConfig(git: Git): Promise<Config> {
  const { cwd, env } = git;
  const variables = Object.entries(env).filter(([name]) => /^(HOME|XDG_CONFIG_HOME|PATH|GIT_.*)$/.test(name));
  const place = JSON.stringify([cwd, variables]);
  const known = remembered.get(place);
  if (known && known.stamp === stampOf(known.files)) return known.config;

  const fields = await git.withSettings([]).fields(["config", "--list", "--show-origin", "-z"]);
  const entries = fields.filter((_, at) => at % 2 === 1).map((field) => field.split(/\n(.*)/s));
  const settings = [...new Map(entries.map(([key = "", value = ""]) => [key, value]))];
  const isInstalled = (command: string): boolean => {
    const { folder } = INSTALLED_TOOL.exec(command)?.groups ?? { folder: "." };
    return folder === undefined || (isAbsolute(folder) && !isInside(cwd, folder));
  };
  const origins = fields.flatMap((field, at) =>
    at % 2 === 0 && field.startsWith("file:") ? resolve(cwd, field.slice("file:".length)) : [],
  );
  const config: Config = {
    hooks: [...new Set(settings.flatMap(([key]) => HOOK.exec(key)?.[1] ?? []))],
    commands: settings.filter(([key, command]) => COMMAND.test(key) && command && !isInstalled(command)),
    files: [...new Set(origins)],
    isConditional: settings.some(([key]) => key.startsWith("includeif.")),
    // The last one is our own setting.
    hooksPath: entries.filter(([key]) => key === "core.hookspath").at(-2)?.[1],
    setsWorkTree: settings.some(([key]) => key === "core.worktree"),
  };

  if (remembered.size >= MAX_REMEMBERED) remembered.clear();
  const files = [...new Set([...origins, ...globalConfigFiles(env)])];
  // An include may name a file that is not there yet, or depend on the branch, so such a config is not remembered.
  const mayGrow = settings.some(([key]) => /^(include|extensions\.worktreeconfig)/.test(key));
  if (!mayGrow && origins.includes(join(cwd, ".git", "config")))
    remembered.set(place, { config, files, stamp: stampOf(files) });
  return config;
}

// By name, since git 2.54 cannot turn off all hooks of an event.
const hooksOff = ({ hooks }: Programs): Settings => hooks.map((name) => [`hook.${name}.enabled`, "false"]);

/** For the user's own tree: filters and merge drivers run as they do for the user. */
export const withoutHooks = (git: Git, programs: Programs): Git => git.withSettings(hooksOff(programs));

/** For a tree in which a task may have written anything. Git then sees filtered files as they are on the disk. */
export const withoutPrograms = (git: Git, programs: Programs): Git =>
  git.withSettings([
    ...hooksOff(programs),
    ...programs.commands.flatMap(([key]): Settings => {
      if (key.startsWith("merge.")) return [[key, "git merge-file %A %O %B"]];
      return [
        [key, ""],
        [key.replace(/[^.]*$/, "required"), "false"],
      ];
    }),
  ]);

// Git forbids it, but a filter may read the file that %f names and not its input. It would then read the user's.
const READ_ITS_INPUT = `test -z "$(head -c 1 | od -An)" || cmp -s -- %f "$worktree"/%f || { echo "error: the git filter for" %f "does not read its input, so it cannot serve a worktree" >&2; false; }`;

/** For a task's worktree: filters start in the user's folder, and so are the user's own scripts. */
export function withUsersPrograms(git: Git, programs: Programs, userRoot: string): Git {
  const enter = `worktree=$PWD; cd "$${USER_ROOT}" || exit; unset GIT_INDEX_FILE; GIT_WORK_TREE=$PWD`;
  const filters = programs.commands
    .filter(([key]) => key.startsWith("filter."))
    .map(([key, command]): Settings[number] => {
      const check = key.endsWith(".clean") && command.includes("%f") ? ` || exit; ${READ_ITS_INPUT}` : "";
      return [key, `${enter}; (${command}\n)${check}`];
    });
  return git.with({ [USER_ROOT]: userRoot }).withSettings([...hooksOff(programs), ...filters]);
}

/** Moves git to the user's folder for a merge of trees, so that merge drivers are the user's own scripts. */
export function inUsersFolder(git: Git): Git {
  const root = git.env[USER_ROOT];
  return root ? git.at(root).with({ GIT_WORK_TREE: root }) : git;
}

/** The names of the filters that `withoutPrograms` turns off. */
export const filterNames = ({ commands }: Programs): string[] =>
  commands.flatMap(([key]) => /^filter\.(.*)\.\w+$/s.exec(key)?.[1] ?? []);

/** The files of the working tree that the commands name. */
export function scriptsIn(root: string, { commands }: Programs): string[] {
  const words = commands.flatMap(([, command]) => [
    ...command.split(/[\s"'`;&|()<>=]+/),
    ...command.split(/["']/),
  ]);
  // A word such as "/bin/clean" may follow "$(git rev-parse --show-toplevel)".
  const paths = words.flatMap((word) => [resolve(root, word), join(root, word)]);
  return [...new Set(paths)].filter((path) => isInside(root, path) && statOf(path)?.isDirectory() === false);
}
