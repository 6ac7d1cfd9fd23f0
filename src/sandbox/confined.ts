import { delimiter, isAbsolute } from "node:path";
import type { Command } from "../process/run-process.js";
import { isInside, realPath } from "../process/disk.js";
import { pathFolders } from "../process/executables.js";
import type { Environment } from "../process/marker.js";
import { ownCommand } from "../process/own-command.js";
import { withoutSecrets } from "./credentials.js";
import type { Sandbox } from "./policy.js";

/** Hands the wrapper its rules, and what the command is to have back of the variables that the wrapper does without. */
export const RULES_VARIABLE = "CLAUDE_ORCHESTRATOR_SANDBOX";
export const CANNOT_RUN = 126;

export interface Rules extends Omit<Sandbox, "env"> {
  restored: Environment;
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
  };
}

/** A script as a command that runs it in the sandbox. The runtime serves one sandbox in a process, hence the wrapper. */
export function confined(sandbox: Sandbox, script: string): Command & { env: Environment } {
  const { env, ...limits } = sandbox;
  const restored = Object.entries(env).filter(([name]) => name === "PATH" || LOADS_CODE.test(name));
  const rules: Rules = { ...limits, restored: Object.fromEntries(restored) };
  return {
    ...ownCommand("confine", script),
    env: {
      ...withoutSecrets(outerEnvironment(sandbox)),
      [RULES_VARIABLE]: JSON.stringify(rules),
    },
  };
}
