import { billingAtStart } from "../claude/ask-cli.js";
import { settingsFiles, withSettingsEnv } from "../claude/user-settings.js";
import { withLoginPath } from "../process/login-shell.js";
import type { Billing } from "../task/events.js";
import type { Needs } from "./ports.js";

/** Who will be billed for a task that runs for this client, if the CLI can tell. */
export async function billingFor(
  { store, caller }: Needs<"store">,
  id: string,
): Promise<Billing | undefined> {
  const { spec, permission } = store.state(id);
  // A sandboxed CLI does not read the project's settings.
  const files = settingsFiles(caller.env, permission === "sandboxed" ? [] : [spec.directory]);
  return spec.cli
    ? billingAtStart(spec.cli, withSettingsEnv(await withLoginPath(caller.env), files))
    : undefined;
}
