import { spawnSync } from "node:child_process";
import { closeSync, openSync, readdirSync, readFileSync, readSync } from "node:fs";
import { orNothing } from "../or-nothing.js";
import type { Platform } from "../platform.js";
import { MARKER_VARIABLE } from "./environment.js";
import { jobsOf } from "./windows-job.js";

/** Where processes are looked up. Windows has job objects instead. The variable lets Linux try what macOS runs. */
export const TABLE =
  process.platform === "win32"
    ? undefined
    : process.platform === "linux" && process.env["CLAUDE_ORCHESTRATOR_PROCESSES"] !== "ps"
      ? "proc"
      : "ps";

export interface ProcessEntry {
  pid: number;
  parent: number;
  /** Its session with /proc, its process group with ps. */
  group: number;
  /** Distinguishes this process from a later one with the same pid. */
  identity: string;
  /** With /proc, in clock ticks since boot. */
  startedAt?: number;
}

/** Living processes; a zombie is not one. */
export function listProcesses(): ProcessEntry[] {
  if (TABLE !== "proc") return TABLE ? parseTable(ps(tableArguments())) : [];
  return readdirSync("/proc").flatMap((name) => (/^\d/.test(name) ? (fromProc(Number(name)) ?? []) : []));
}

export function findProcess(pid: number): ProcessEntry | undefined {
  if (TABLE === "proc") return fromProc(pid);
  return TABLE && parseTable(ps(tableArguments(pid)))[0];
}

/** Returns a function that says whether the process which has this pid now is still alive. */
export function aliveCheck(pid: number): () => boolean {
  const identity = findProcess(pid)?.identity;
  return () => (TABLE ? identity !== undefined && findProcess(pid)?.identity === identity : signal(pid, 0));
}

/** Sends a signal, and returns whether that succeeded. */
export const signal = (pid: number, name: NodeJS.Signals | 0): boolean =>
  orNothing(() => process.kill(pid, name)) ?? false;

export function ancestorsOf(pid: number): number[] {
  if (!TABLE) return jobsOf(pid);
  const ancestors: number[] = [];
  const table = TABLE === "ps" ? listProcesses() : undefined;
  const find = (wanted: number): ProcessEntry | undefined =>
    table ? table.find((entry) => entry.pid === wanted) : findProcess(wanted);
  for (let entry = find(pid); entry && entry.parent > 1 && ancestors.length < 64; entry = find(entry.parent))
    ancestors.push(entry.parent);
  return ancestors;
}

/** Those of the processes whose marker begins with the prefix. */
export function markedWith(prefix: string, entries: ProcessEntry[]): ProcessEntry[] {
  const needle = `${MARKER_VARIABLE}=${prefix}`;
  if (TABLE !== "ps") return entries.filter(({ pid }) => environOf(pid).includes(`\0${needle}`));
  const pids = new Set(pidsWith(needle, ps(environmentArguments(process.platform))));
  return entries.filter(({ pid }) => pids.has(pid));
}

const statBuffer = Buffer.alloc(1024);
let bootId: string | undefined;

/** Into one buffer, since this is read for every process of the machine. */
function readStat(pid: number): string {
  const fd = openSync(`/proc/${pid}/stat`, "r");
  try {
    return statBuffer.toString("latin1", 0, readSync(fd, statBuffer));
  } finally {
    closeSync(fd);
  }
}

function fromProc(pid: number): ProcessEntry | undefined {
  const stat = orNothing(() => readStat(pid)) ?? "";
  // The name before these fields may itself hold spaces and brackets.
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ", 20);
  const isKernelThread = fields[3] === "0" && fields[1] === "2";
  if (fields[0] === "Z" || fields[0] === "X" || fields.length < 20 || isKernelThread) return undefined;
  bootId ??= textOf("/proc/sys/kernel/random/boot_id").slice(0, 8);
  return {
    pid,
    parent: Number(fields[1]),
    group: Number(fields[3]),
    identity: `${bootId}-${fields[19]}`,
    startedAt: Number(fields[19]),
  };
}

const environOf = (pid: number): string => `\0${textOf(`/proc/${pid}/environ`)}`;

const textOf = (path: string): string => orNothing(() => readFileSync(path, "latin1")) ?? "";

// The process table where there is no /proc, as on macOS.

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

export const PS = { file: "/bin/ps", env: { LC_ALL: "C", TZ: "UTC" } };

export const ps = (args: string[]): string =>
  spawnSync(PS.file, args, { encoding: "utf8", env: PS.env, maxBuffer: 1 << 28 }).stdout ?? "";
