import { delimiter, isAbsolute, join } from "node:path";
import { isInside, realPath } from "../disk.js";
import type { Environment } from "../process/environment.js";
import { pathFolders } from "../process/executables.js";
import type { Command } from "../process/run-process.js";
import { ownCommand } from "../release.js";
import { shellWord } from "../text.js";
import { withoutSecrets } from "./credentials.js";
import { PRELOAD_FILE } from "./node/patches.js";
import type { Limits, Sandbox } from "./policy.js";

/** The variable that passes the sandbox's rules to `confine.ts`. */
export const RULES_VARIABLE = "CLAUDE_ORCHESTRATOR_SANDBOX";
export const CANNOT_RUN = 126;

export interface Rules extends Limits {
  preamble: string;
}

// Programs outside the sandbox would load what these name, and that may be a file which the task can write.
const LOADS_CODE = /^(NODE_OPTIONS|NODE_PATH|BASH_ENV|ENV|LD_PRELOAD|LD_LIBRARY_PATH|RIPGREP_CONFIG_PATH)$/;

/** The environment for the part that stays outside: the CLI itself, or our wrapper. */
export function outerEnvironment({ env, writable, temp }: Sandbox): Environment {
  const isSafe = (folder: string): boolean =>
    isAbsolute(folder) && !writable.some((open) => isInside(open, realPath(folder)));
  return {
    ...Object.fromEntries(Object.entries(env).filter(([name]) => !LOADS_CODE.test(name))),
    PATH: pathFolders(env).filter(isSafe).join(delimiter),
    CLAUDE_CODE_TMPDIR: temp,
    TMPDIR: temp,
    // A top-level bash whose stdin is a socket reads ~/.bashrc. That file is hidden, so every output would
    // begin with an error.
    SHLVL: "2",
  };
}

/**
 * Shell lines that run inside the sandbox before each command. They restore the variables that
 * `outerEnvironment` removed.
 */
export function preambleOf(sandbox: Sandbox): string {
  const { env, commandEnv, notes } = sandbox;
  const outer = outerEnvironment(sandbox);
  const withheld = Object.entries(env).filter(
    ([name, value]) => LOADS_CODE.test(name) || (name === "PATH" && value !== outer[name]),
  );
  const variables = { ...Object.fromEntries(withheld), ...commandEnv };
  variables["NODE_OPTIONS"] =
    `--require ${JSON.stringify(join(notes, PRELOAD_FILE))} ${env["NODE_OPTIONS"] ?? ""}`;
  return [
    ...Object.entries(variables).map(([name, value = ""]) => `export ${name}=${shellWord(value)}`),
    // Yarn 2 and later heed only their own names for the proxy.
    'export YARN_HTTP_PROXY="$HTTP_PROXY" YARN_HTTPS_PROXY="$HTTPS_PROXY"',
  ].join("\n");
}

/**
 * A script as a command that runs it in the sandbox. The runtime serves one sandbox in a process, hence the
 * wrapper.
 */
export function confined(sandbox: Sandbox, script: string): Command & { env: Environment } {
  const rules = { ...sandbox, env: undefined, commandEnv: undefined, preamble: preambleOf(sandbox) };
  return {
    ...ownCommand("confine", script),
    env: {
      ...withoutSecrets(outerEnvironment(sandbox)),
      [RULES_VARIABLE]: JSON.stringify(rules satisfies Rules),
    },
  };
}
