// Starting a program in a process group of its own, and collecting what a short-lived one prints.
import { spawn, type ChildProcessWithoutNullStreams } from "node:child_process";
import type { Observable } from "rxjs";
import { clipStart } from "../text.js";
import type { Environment } from "./environment.js";
import { signal } from "./process-table.js";
import { endJob, loadJobs, startJob } from "./windows-job.js";

const onWindows = process.platform === "win32";
if (onWindows) loadJobs();

const DEFAULT_MAX_BYTES = 16 * 1024 * 1024;
const STDERR_TAIL_LENGTH = 1000;

export interface Program {
  file: string;
  args: string[];
  cwd?: string;
  env: Environment;
  /** Windows only: the arguments are already quoted for cmd.exe. */
  verbatim?: boolean;
}

/** Starts a program as the leader of a group, so that its children can be ended with it. */
export function spawnGroup({ file, args, cwd, env, verbatim }: Program): ChildProcessWithoutNullStreams {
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

export interface CaptureOptions {
  timeoutMs: number;
  /** Its first value ends the program, as the timeout does. */
  end$?: Observable<unknown>;
  input?: string | Buffer;
  /** The program is killed once its stdout is longer than this. */
  maxBytes?: number;
  /** Stop reading once stdout holds this ASCII text, since a background child may keep the pipe open. */
  until?: string;
}

export interface Captured {
  /** Absent unless the program exited by itself. */
  code?: number;
  stdout: Buffer;
  /** Only its end. */
  stderr: string;
  isCut?: true;
  timedOut?: true;
  spawnError?: Error;
}

/** Runs a program and returns its output, however it ends. For one whose output is followed live, see `runProcess`. */
export const capture = (
  program: Program,
  { timeoutMs, end$, input, maxBytes = DEFAULT_MAX_BYTES, until }: CaptureOptions,
): Promise<Captured> =>
  new Promise((resolve) => {
    const child = spawnGroup(program);
    child.on("error", (spawnError) => resolve({ stdout: Buffer.alloc(0), stderr: "", spawnError }));
    const { pid } = child;
    if (pid === undefined) return;

    const chunks: Buffer[] = [];
    let size = 0;
    let stderr = "";
    let recent = "";
    const finish = (ending: Partial<Captured>): void => {
      child.stdout.destroy();
      child.stderr.destroy();
      resolve({ stdout: Buffer.concat(chunks.splice(0)), stderr, ...ending });
    };
    const kill = (ending: Partial<Captured>): void => {
      if (onWindows) endJob(pid);
      else signal(-pid, "SIGKILL");
      finish(ending);
    };
    const deadline = setTimeout(() => kill({ timedOut: true }), timeoutMs);
    const subscription = end$?.subscribe(() => kill({ timedOut: true }));

    child.stdout.on("data", (chunk: Buffer) => {
      chunks.push(chunk);
      size += chunk.length;
      if (size > maxBytes) return kill({ isCut: true });
      if (until === undefined) return;
      recent = recent.slice(-until.length) + chunk.toString("latin1");
      if (recent.includes(until)) finish({});
    });
    child.stderr
      .setEncoding("utf8")
      .on("data", (text: string) => (stderr = clipStart(stderr + text, STDERR_TAIL_LENGTH)));
    child.stdin.on("error", () => undefined).end(input);
    child.on("close", (code) => {
      clearTimeout(deadline);
      subscription?.unsubscribe();
      finish({ code: code ?? undefined });
    });
  });
