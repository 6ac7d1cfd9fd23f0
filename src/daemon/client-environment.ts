import { dirname } from "node:path";
import { loginOf, versionOf } from "../agent/ask-cli.js";
import { cliOf } from "../api/caller.js";
import { isInside } from "../system/disk.js";
import { messageOf } from "../system/failure.js";
import { withoutRepository } from "../system/git/git.js";
import type { PortBlocks } from "../system/port-blocks.js";
import type { Environment } from "../system/process/environment.js";
import { forgetLoginShells, withLoginPath, withLoginVariables } from "../system/process/login-shell.js";
import type { TaskSpec } from "../task/events.js";
import type { Examination, Hello } from "./greeting.js";

/** The user's own folder: that of the project file, else the project that the task works in. */
const projectFolderOf = ({ projectFile, project, directory }: TaskSpec): string =>
  projectFile ? dirname(projectFile.path) : isInside(project, directory) ? project : directory;

/** The environment of a task's subagent and commands. The first `read` reserves its network ports, and `release` frees them. */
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

/** What a task would meet if it came from this client. Asks nothing of a model. */
export async function examine(hello: Hello): Promise<Examination> {
  forgetLoginShells();
  const client = { ...hello, ...(await withLoginVariables(hello.env)) };
  const imported = Object.keys(client.env).filter((name) => !(name in hello.env));
  if (client.loginFault) return { imported, loginFault: client.loginFault };
  try {
    const cli = cliOf(client);
    const env = await withLoginPath(client.env);
    const [version, status] = await Promise.all([versionOf(cli, env), loginOf(cli, env)]);
    return { imported, cli, version, login: status };
  } catch (error) {
    return { imported, problem: messageOf(error) };
  }
}
