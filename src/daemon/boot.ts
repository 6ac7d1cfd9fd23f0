import { text } from "node:stream/consumers";
import { setFlagsFromString } from "node:v8";
import { messageOf } from "../system/failure.js";
import { takeLock } from "../system/home-lock.js";
import { openHome } from "../system/home.js";
import { endProcesses } from "../system/process/end-strays.js";
import { STARTED } from "./greeting.js";
import type { Succession } from "./handover.js";

/** Starts the daemon, and tells whoever started it how that went. */
export async function boot(crashed?: { pid: number; takeOver: (home: string) => Succession }): Promise<void> {
  // The starter stops listening once it knows.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => undefined);
  // V8 would let garbage grow to several times the live heap. Set here, where a Node that lacks the flag only warns.
  setFlagsFromString("--heap-growing-percent=20");
  try {
    const home = openHome();
    const holdsLock = takeLock(home, crashed?.pid);
    // At once, so that the tasks' environments survive a crash during this start too.
    const succession = holdsLock && crashed?.takeOver(home);
    // Imported only by the winner: twenty clients may be starting one each.
    const isServing =
      holdsLock !== undefined && (await (await import("./daemon.js")).serve(home, holdsLock, succession));
    if (!isServing) succession?.dismiss();
    console.log(isServing ? STARTED.ready : STARTED.taken);
  } catch (error) {
    process.stderr.write(`${messageOf(error)}\n`, () => process.exit(1));
  }
}

/**
 * What the watchdog runs when a daemon has died. A subagent works on when its parent is killed, and no editor
 * may be open to start a new daemon.
 */
export async function sweep(markerPrefix: string): Promise<void> {
  const pid = /^[0-9a-f]+\.(\d+)\.$/.exec(markerPrefix)?.[1];
  if (!pid) return;
  const note = await text(process.stdin);
  await endProcesses({ markerPrefix });
  if (!note) return;
  const { readHandover, Succession } = await import("./handover.js");
  const handover = readHandover(note);
  if (handover) await boot({ pid: Number(pid), takeOver: (home) => new Succession(home, handover) });
}
