import { spawn, type ChildProcessWithoutNullStreams } from "node:child_process";
import type { Environment } from "./environment.js";
import { signal } from "./process-table.js";
import { endJob, loadJobs, startJob } from "./windows-job.js";

const onWindows = process.platform === "win32";
if (onWindows) loadJobs();

/** Starts a program as the leader of a group, so that what it starts can be ended with it. */
export function spawnGroup(
  file: string,
  args: string[],
  cwd: string,
  env: Environment,
  verbatim = false,
): ChildProcessWithoutNullStreams {
  const child = spawn(file, args, {
    cwd,
    env,
    detached: !onWindows,
    windowsHide: true,
    windowsVerbatimArguments: verbatim,
  });
  const { pid } = child;
  if (onWindows && pid !== undefined) {
    startJob(pid);
    child.once("exit", () => endJob(pid));
  }
  return child;
}

export function killGroup({ pid, stdout, stderr }: ChildProcessWithoutNullStreams): void {
  if (pid === undefined) return;
  if (onWindows) endJob(pid);
  else signal(-pid, "SIGKILL");
  stdout.destroy();
  stderr.destroy();
}
