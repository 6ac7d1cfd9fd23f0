import { spawn } from "node:child_process";
import type { Socket } from "node:net";
import type { Command } from "./run-process.js";

/**
 * Runs a command if this process dies without calling the returned function.
 * A subagent works on when its parent is killed, and no editor may be open to start a new daemon.
 */
export function startWatchdog({ file, args }: Command): () => void {
  if (process.platform === "win32") return () => undefined;
  const watcher = spawn("/bin/sh", ["-c", 'read -r goodbye || exec "$@"', "watchdog", file, ...args], {
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  watcher.on("error", () => undefined).unref();
  (watcher.stdin as Socket).on("error", () => undefined).unref();
  return () => void watcher.stdin.write("\n");
}
