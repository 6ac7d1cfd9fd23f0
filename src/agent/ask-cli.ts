import { execFile } from "node:child_process";
import type { Environment } from "../system/process/environment.js";
import { commandFor } from "../system/process/executables.js";
import { probeSandbox, unavailable } from "../system/sandbox/probe.js";
import type { Billing } from "../task/events.js";
import { billingOf } from "./billing.js";
import { asText, parseObject } from "./json.js";
import { withoutNesting } from "./launch.js";
import { CURRENT_CLI, isOlder, UPDATE_HINT } from "./version.js";

/** Runs the CLI in a way that asks nothing of a model, and gives what it printed. */
function askCli(cli: string, args: string[], env: Environment): Promise<string> {
  const command = commandFor(cli, args);
  return new Promise((resolve) => {
    const options = { env: withoutNesting(env), timeout: 20_000, windowsHide: true };
    execFile(command.file, command.args, options, (_error, stdout) => resolve(stdout)).stdin?.end();
  });
}

export const versionOf = async (cli: string, env: Environment): Promise<string | undefined> =>
  /^\d+\.\d+\.\d+/m.exec(await askCli(cli, ["--version"], env))?.[0];

/** Who would be billed for a task in this environment. Nothing if it is not logged in. */
export async function billingAtStart(cli: string, env: Environment): Promise<Billing | undefined> {
  const status = parseObject(await askCli(cli, ["auth", "status"], env));
  return status?.["loggedIn"] === true ? billingOf(asText(status["apiKeySource"]) ?? "none", env) : undefined;
}

/** How it is logged in, if it is. */
export async function loginOf(cli: string, env: Environment): Promise<string | undefined> {
  const status = parseObject(await askCli(cli, ["auth", "status"], env));
  return status?.["loggedIn"] === true ? (asText(status["authMethod"]) ?? "unknown method") : undefined;
}

/** Throws unless commands can be sandboxed here, and this CLI's too. An older one ignores the settings that it does not know. */
export async function requireSandbox(env: Environment, cli?: string): Promise<void> {
  const [version = ""] = await Promise.all([cli && versionOf(cli, env), probeSandbox(env)]);
  if (isOlder(version, CURRENT_CLI))
    throw unavailable(
      `Claude CLI ${version} is older than ${CURRENT_CLI}, and may let commands read its key`,
      UPDATE_HINT,
    );
}
