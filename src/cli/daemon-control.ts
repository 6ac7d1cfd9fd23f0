import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { greetingFor } from "../daemon/client/dial.js";
import { startAndDial } from "../daemon/client/start-daemon.js";
import type { DaemonStatus, Hello } from "../daemon/greeting.js";
import { Refusal } from "../system/failure.js";
import { homePath, openHome } from "../system/home.js";
import { aliveCheck } from "../system/process/process-table.js";

const EXIT_MS = 60_000;

// Neither of these starts a daemon, or makes a home.
async function ask(role: Hello["role"]): Promise<DaemonStatus | undefined> {
  const greeting = existsSync(homePath()) ? await greetingFor(openHome(), role) : undefined;
  if (greeting?.daemon === "refused") throw new Refusal("invalid_state", greeting.reason);
  return greeting?.daemon === "status" ? greeting.status : undefined;
}

export const daemonStatus = (): Promise<DaemonStatus | undefined> => ask("status");

/** Has a daemon running meanwhile. It is started by a mere status query, so that no queued task takes this for its client. */
export async function withDaemon<T>(work: () => Promise<T>): Promise<T> {
  if (await daemonStatus()) return work();
  (await startAndDial(openHome(), "status")).socket.destroy();
  try {
    return await work();
  } finally {
    if ((await daemonStatus())?.clients === 0) await stopDaemon(false);
  }
}

/** Resolves once it is gone, to whether there was one. */
export async function stopDaemon(force: boolean): Promise<boolean> {
  const status = await ask(force ? "force_stop" : "stop");
  if (!status) return false;
  const isAlive = aliveCheck(status.pid);
  for (const deadline = Date.now() + EXIT_MS; isAlive(); await sleep(10))
    if (Date.now() > deadline)
      throw new Error(
        `The daemon (pid ${status.pid}) is still ending its tasks after a minute. See daemon.log in its home.`,
      );
  return true;
}
