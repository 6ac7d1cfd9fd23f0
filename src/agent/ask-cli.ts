import { capture } from "../system/process/capture.js";
import type { Environment } from "../system/process/environment.js";
import { commandFor } from "../system/process/executables.js";
import { NoSandbox, probeSandbox } from "../system/sandbox/probe.js";
import type { Billing } from "../task/events.js";
import { billingOf } from "./billing.js";
import { asText, parseObject } from "./json.js";
import { withoutNesting } from "./launch.js";
import { isOlder, LOWEST_SANDBOX_CLI, UPDATE_HINT } from "./version.js";

/** The stdout of a CLI command that calls no model, such as `--version`. */
async function askCli(cli: string, args: string[], env: Environment): Promise<string> {
  const { stdout } = await capture(
    { ...commandFor(cli, args), env: withoutNesting(env) },
    { timeoutMs: 20_000 },
  );
  return stdout.toString();
}

export const versionOf = async (cli: string, env: Environment): Promise<string | undefined> =>
  /^\d+\.\d+\.\d+/m.exec(await askCli(cli, ["--version"], env))?.[0];

/** Who would be billed for a task in this environment. Undefined if the CLI is not logged in. */
export async function billingAtStart(cli: string, env: Environment): Promise<Billing | undefined> {
  const status = parseObject(await askCli(cli, ["auth", "status"], env));
  return status?.["loggedIn"] === true ? billingOf(asText(status["apiKeySource"]) ?? "none", env) : undefined;
}

/** The CLI's login method, if it is logged in. */
export async function loginOf(cli: string, env: Environment): Promise<string | undefined> {
  const status = parseObject(await askCli(cli, ["auth", "status"], env));
  return status?.["loggedIn"] === true ? (asText(status["authMethod"]) ?? "unknown method") : undefined;
}

/**
 * Throws unless the sandbox works here and the CLI is new enough. An older CLI ignores sandbox settings that it
 * does not know.
 */
export async function requireSandbox(env: Environment, cli?: string): Promise<void> {
  const [version = ""] = await Promise.all([cli && versionOf(cli, env), probeSandbox(env)]);
  if (isOlder(version, LOWEST_SANDBOX_CLI))
    throw new NoSandbox(
      `Claude CLI ${version} is older than ${LOWEST_SANDBOX_CLI}, and may let commands read its key`,
      UPDATE_HINT,
    );
}
