import { setFlagsFromString } from "node:v8";
import { endProcesses } from "../process/end-strays.js";
import { takeLock } from "../process/home-lock.js";
import { messageOf } from "../task/failure.js";
import { STARTED } from "../wire/greeting.js";
import { openHome } from "../wire/home.js";

/** Starts the daemon, and tells whoever started it how that went. */
export async function boot(): Promise<void> {
  // The starter stops listening once it knows.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => undefined);
  // V8 would let garbage grow to several times the live heap. Set here, where a Node that lacks the flag only warns.
  setFlagsFromString("--heap-growing-percent=20");
  try {
    const home = openHome();
    const holdsLock = takeLock(home);
    // Imported only by the winner: twenty clients may be starting one each.
    const isServing = holdsLock !== undefined && (await (await import("./daemon.js")).serve(home, holdsLock));
    console.log(isServing ? STARTED.ready : STARTED.taken);
  } catch (error) {
    process.stderr.write(`${messageOf(error)}\n`, () => process.exit(1));
  }
}

/** What the watchdog runs when a daemon has died. */
export async function sweep(markerPrefix: string): Promise<void> {
  if (/^[0-9a-f]+\.\d+\.$/.test(markerPrefix)) await endProcesses({ markerPrefix });
}
