import { dirname } from "node:path";
import { withoutRepository } from "../git/git.js";
import { isInside } from "../process/disk.js";
import { withLoginPath } from "../process/login-shell.js";
import type { Environment } from "../process/marker.js";
import type { PortBlocks } from "../process/port-blocks.js";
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
