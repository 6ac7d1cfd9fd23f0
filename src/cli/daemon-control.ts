import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { findProcess } from "../process/process-table.js";
import { dial } from "../relay/dial.js";
import { Refusal } from "../task/failure.js";
import type { DaemonStatus, Hello } from "../wire/greeting.js";
import { homePath, openHome } from "../wire/home.js";

const EXIT_MS = 60_000;

// Neither of these starts a daemon, or makes a home.
async function ask(role: Hello["role"]): Promise<DaemonStatus | undefined> {
  const dialed = existsSync(homePath()) ? await dial(openHome(), role) : undefined;
  dialed?.socket.destroy();
  if (dialed?.greeting.daemon === "refused") throw new Refusal("invalid_state", dialed.greeting.reason);
  return dialed?.greeting.daemon === "status" ? dialed.greeting.status : undefined;
}

export const daemonStatus = (): Promise<DaemonStatus | undefined> => ask("status");

/** Resolves once it is gone, to whether there was one. */
export async function stopDaemon(force: boolean): Promise<boolean> {
  const status = await ask(force ? "force_stop" : "stop");
  if (!status) return false;
  const identity = findProcess(status.pid)?.identity;
  for (
    const deadline = Date.now() + EXIT_MS;
    identity && findProcess(status.pid)?.identity === identity;
    await sleep(10)
  )
    if (Date.now() > deadline)
      throw new Error(
        `The daemon (pid ${status.pid}) is still ending its tasks after a minute. See daemon.log in its home.`,
      );
  return true;
}
