import { accessSync, constants, existsSync, readFileSync, statSync } from "node:fs";
import { delimiter, dirname, isAbsolute, join } from "node:path";
import { bashesBeside, type Platform } from "../platform.js";
import type { Environment } from "./environment.js";
import type { Command } from "./run-process.js";

const onWindows = process.platform === "win32";

/** Windows spells it `Path`. */
export const pathKey = (env: Environment): string =>
  (onWindows ? Object.keys(env).find((key) => key.toUpperCase() === "PATH") : undefined) ?? "PATH";

export const pathFolders = (env: Environment): string[] =>
  (env[pathKey(env)] ?? "").split(delimiter).filter(Boolean);

export function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

export function findExecutable(name: string, folders: string[]): string | undefined {
  const names = onWindows ? [`${name}.exe`, `${name}.cmd`, name] : [name];
  return folders
    .filter((folder) => isAbsolute(folder))
    .flatMap((folder) => names.map((file) => join(folder, file)))
    .find(isExecutable);
}

/** Runs what an npm `.cmd` shim points to, since cmd.exe would read the arguments as its own syntax. */
export function commandFor(file: string, args: string[]): Command {
  if (!onWindows || !/\.(cmd|bat)$/i.test(file)) return { file, args };
  const targets = [...readFileSync(file, "utf8").matchAll(/"%~?dp0%?\\([^"]+\.(?:exe|[cm]?js))"/gi)];
  const target = join(dirname(file), targets.at(-1)?.[1] ?? "");
  if (targets.length === 0 || !existsSync(target)) return { file, args };
  return /\.exe$/i.test(target)
    ? { file: target, args }
    : { file: process.execPath, args: [target, ...args] };
}

const SCRIPT_VARIABLE = "CLAUDE_ORCHESTRATOR_SCRIPT";

function gitBash(env: Environment): string | undefined {
  const git = findExecutable("git", pathFolders(env));
  return [env["CLAUDE_CODE_GIT_BASH_PATH"] ?? [], git ? bashesBeside(git) : []].flat().find(isExecutable);
}

/** A script as a command for bash, with its stderr joined to its stdout. Only Windows without git has to use cmd. */
export function shellCommand(
  script: string,
  env: Environment,
  platform: Platform = process.platform,
): Command & { env: Environment } {
  if (platform !== "win32") {
    const shell = isExecutable("/bin/bash") ? "/bin/bash" : "/bin/sh";
    return { file: "/bin/sh", args: ["-c", 'exec "$0" -c "$1" 2>&1', shell, script], env };
  }
  const bash = gitBash(env);
  // In a variable, since Git's bash reads backslashes and stars in its arguments by rules of its own.
  if (bash)
    return {
      file: bash,
      args: ["-c", `eval "$${SCRIPT_VARIABLE}" 2>&1`],
      env: { ...env, [SCRIPT_VARIABLE]: script },
    };
  const args = ["/d", "/s", "/c", `"${script}"`];
  return { file: env["ComSpec"] ?? "cmd.exe", args, env, verbatim: true, joinsStderr: true };
}

export function openInBrowser(url: string): Command {
  if (onWindows) return { file: "rundll32", args: ["url.dll,FileProtocolHandler", url] };
  return { file: process.platform === "darwin" ? "open" : "xdg-open", args: [url] };
}
