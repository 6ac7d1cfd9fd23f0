import { spawn } from "node:child_process";
import type { Socket } from "node:net";
import type { Command } from "../system/process/run-process.js";

const GOODBYE = "goodbye";
// `printf` is the shell's own, so the note shows in no process list. A here-document could go through a file.
const SCRIPT = `while read -r line; do note=$line; done; [ "$note" = ${GOODBYE} ] || printf %s "$note" | "$@"`;

export interface Watchdog {
  pid?: number;
  /** Replaces the note, which is one line. It is only ever in memory. */
  keep(note: string): void;
  dismiss(): void;
}

/** Runs a command, with the last note on its stdin, if this process dies without dismissing it. */
export function startWatchdog({ file, args }: Command): Watchdog {
  // There a job object ends the subagents.
  if (process.platform === "win32") return { keep: () => undefined, dismiss: () => undefined };
  const watcher = spawn("/bin/sh", ["-c", SCRIPT, "watchdog", file, ...args], {
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  watcher.on("error", () => undefined).unref();
  (watcher.stdin as Socket).on("error", () => undefined).unref();
  const keep = (note: string): void => void watcher.stdin.write(`${note}\n`);
  return { pid: watcher.pid, keep, dismiss: () => keep(GOODBYE) };
}
