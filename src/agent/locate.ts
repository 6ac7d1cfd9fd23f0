import { readdirSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { Refusal } from "../system/failure.js";
import { orNothing } from "../system/or-nothing.js";
import { expandHome } from "../system/platform.js";
import type { Environment } from "../system/process/environment.js";
import { findExecutable, isExecutable, pathFolders } from "../system/process/executables.js";
import { compareVersions } from "../system/release.js";
import { userHome } from "./user-settings.js";

export const INSTALL_HINT =
  "Install it (npm install -g @anthropic-ai/claude-code), or set CLAUDE_ORCHESTRATOR_CLAUDE to its path.";

/** The path of the Claude CLI for a client with this environment and working directory. */
export function locateCli(env: Environment, cwd: string, loginFolders: string[] = []): string {
  const named = env["CLAUDE_ORCHESTRATOR_CLAUDE"]?.trim();
  if (named && /[\\/]/.test(named)) {
    const file = resolve(cwd, expandHome(named, userHome(env)));
    if (isExecutable(file)) return file;
    throw new Refusal(
      "cli_not_found",
      `CLAUDE_ORCHESTRATOR_CLAUDE names ${file}, which is not an executable file. Correct it, or unset it.`,
    );
  }
  const name = named || "claude";
  const found =
    findExecutable(name, [...pathFolders(env), ...loginFolders]) ?? findExecutable(name, usualFolders(env));
  if (found) return found;
  throw new Refusal(
    "cli_not_found",
    `The Claude CLI (${name}) is not on PATH or in its usual folders. ${INSTALL_HINT}`,
  );
}

function usualFolders(env: Environment): string[] {
  const home = userHome(env);
  return [
    ...[".local/bin", ".claude/local", ".npm-global/bin", ".volta/bin", ".bun/bin"].map((folder) =>
      join(home, folder),
    ),
    ...nvmFolders(join(env["NVM_DIR"] ?? join(home, ".nvm"), "versions", "node")),
    ...(env["APPDATA"] ? [join(env["APPDATA"], "npm")] : []),
    ...["/opt/homebrew/bin", "/usr/local/bin", dirname(process.execPath)],
  ];
}

function nvmFolders(versions: string): string[] {
  const newestFirst = orNothing(() => readdirSync(versions))?.sort((a, b) => compareVersions(b, a)) ?? [];
  return newestFirst.map((version) => join(versions, version, "bin"));
}
