import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { endWindowsTree, signal } from "./end-strays.js";
import type { Environment } from "./marker.js";

/** Starts a helper program as the leader of a group, so that what it starts can be ended with it. */
export const spawnGroup = (
  file: string,
  args: string[],
  cwd: string,
  env: Environment,
): ChildProcessWithoutNullStreams =>
  spawn(file, args, { cwd, env, detached: process.platform !== "win32", windowsHide: true });

export function killGroup({ pid, stdout, stderr }: ChildProcessWithoutNullStreams): void {
  if (pid === undefined) return;
  if (process.platform === "win32") void endWindowsTree(pid);
  else signal(-pid, "SIGKILL");
  stdout.destroy();
  stderr.destroy();
}
