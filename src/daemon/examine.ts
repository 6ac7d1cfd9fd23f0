import { loginOf, versionOf } from "../agent/ask-cli.js";
import { cliOf } from "../api/caller.js";
import { messageOf } from "../system/failure.js";
import { forgetLoginShells, withLoginPath, withLoginVariables } from "../system/process/login-shell.js";
import type { Examination, Hello } from "./greeting.js";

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
