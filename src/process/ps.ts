// The process table where there is no /proc, as on macOS.
import { execFile, spawnSync } from "node:child_process";
import type { Platform } from "./platform.js";

export interface ProcessEntry {
  pid: number;
  parent: number;
  /** Its session with /proc, its process group with ps. */
  group: number;
  /** Tells it from a later process with the same pid. */
  identity: string;
  /** With /proc, in clock ticks since boot. */
  startedAt?: number;
}

const COLUMNS = ["-o", "pid=,ppid=,pgid=,state=,lstart="];
export const tableArguments = (pid?: number): string[] => [
  ...(pid ? ["-p", String(pid)] : ["-ax"]),
  ...COLUMNS,
];

export const parseTable = (output: string): ProcessEntry[] =>
  output.split("\n").flatMap((line) => {
    const [pid, parent, group, state, ...started] = line.trim().split(/\s+/);
    if (!state || state.startsWith("Z")) return [];
    return { pid: Number(pid), parent: Number(parent), group: Number(group), identity: started.join("-") };
  });

/** Each command with its environment after it. macOS leaves that out for Apple's own programs, such as /bin/bash. */
export const environmentArguments = (platform: Platform): string[] => [
  platform === "darwin" ? "-axwwE" : "axwwe",
  ...["-o", "pid=,command="],
];

export const pidsWith = (variable: string, output: string): number[] =>
  output.split("\n").flatMap((line) => (line.includes(` ${variable}`) ? parseInt(line, 10) : []));

const OPTIONS = { encoding: "utf8", env: { LC_ALL: "C", TZ: "UTC" }, maxBuffer: 1 << 28 } as const;

export const ps = (args: string[]): string => spawnSync("/bin/ps", args, OPTIONS).stdout ?? "";

export const psLater = (args: string[]): Promise<string> =>
  new Promise((resolve) => execFile("/bin/ps", args, OPTIONS, (_error, stdout) => resolve(stdout)));
