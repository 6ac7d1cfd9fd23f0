import { dirname } from "node:path";
import { isInside } from "../system/disk.js";
import { withoutRepository } from "../system/git/git.js";
import type { PortBlocks } from "../system/port-blocks.js";
import type { Environment } from "../system/process/environment.js";
import { withLoginPath } from "../system/process/login-shell.js";
import type { TaskSpec } from "../task/events.js";

/** The user's own folder: that of the project file, else the project that the task works in. */
const projectFolderOf = ({ projectFile, project, directory }: TaskSpec): string =>
  projectFile ? dirname(projectFile.path) : isInside(project, directory) ? project : directory;

/** The environment of a task's subagent and commands. It takes its ports when it is first read, until `release`. */
export function taskEnvironment(
  spec: TaskSpec,
  clientEnv: Environment,
  blocks: PortBlocks,
): { read: () => Promise<Environment>; release: () => void } {
  let port: Promise<number | undefined> | undefined;
  return {
    async read() {
      const [env, first] = await Promise.all([withLoginPath(clientEnv), (port ??= blocks.take())]);
      return {
        ...withoutRepository(env),
        CLAUDE_ORCHESTRATOR_PORT: first?.toString(),
        CLAUDE_ORCHESTRATOR_PROJECT: projectFolderOf(spec),
      };
    },
    release: () => void port?.then((first) => blocks.release(first)),
  };
}
