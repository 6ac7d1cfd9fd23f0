import { execFileSync } from "node:child_process";
import { closeSync, openSync, readdirSync, readFileSync, readSync } from "node:fs";
import { MARKER_VARIABLE } from "./marker.js";

export interface ProcessEntry {
  pid: number;
  parent: number;
  /** Its session on Linux, its process group elsewhere. */
  group: number;
  /** Tells it from a later process with the same pid. */
  identity: string;
  /** On Linux, in clock ticks since boot. */
  startedAt?: number;
}

/** Living processes; a zombie is not one. Windows has none here: `taskkill` walks its trees. */
export function listProcesses(): ProcessEntry[] {
  if (process.platform === "win32") return [];
  if (process.platform !== "linux") return fromPs(["-ax"]);
  return readdirSync("/proc").flatMap((name) => (/^\d/.test(name) ? (fromProc(Number(name)) ?? []) : []));
}

export function findProcess(pid: number): ProcessEntry | undefined {
  if (process.platform === "linux") return fromProc(pid);
  if (process.platform !== "win32") return fromPs(["-p", String(pid)])[0];
  const script = `(Get-Process -Id ${pid}).StartTime.Ticks`;
  const identity = outputOf("powershell.exe", ["-NoProfile", "-Command", script]).trim();
  return identity ? { pid, parent: 0, group: pid, identity } : undefined;
}

export function ancestorsOf(pid: number): number[] {
  const ancestors: number[] = [];
  if (process.platform === "win32") return ancestors;
  for (
    let entry = findProcess(pid);
    entry && entry.parent > 1 && ancestors.length < 64;
    entry = findProcess(entry.parent)
  )
    ancestors.push(entry.parent);
  return ancestors;
}

/** Those of the processes whose marker begins with the prefix. */
export function markedWith(prefix: string, entries: ProcessEntry[]): ProcessEntry[] {
  const needle = `${MARKER_VARIABLE}=${prefix}`;
  if (process.platform === "linux")
    return entries.filter(({ pid }) => environOf(pid).includes(`\0${needle}`));
  const lines = outputOf("/bin/ps", ["-axwwE", "-o", "pid=,command="]).split("\n");
  const pids = new Set(lines.filter((line) => line.includes(` ${needle}`)).map((line) => parseInt(line, 10)));
  return entries.filter(({ pid }) => pids.has(pid));
}

const statBuffer = Buffer.alloc(1024);
let bootId: string | undefined;

function fromProc(pid: number): ProcessEntry | undefined {
  let stat: string;
  try {
    const fd = openSync(`/proc/${pid}/stat`, "r");
    try {
      stat = statBuffer.toString("latin1", 0, readSync(fd, statBuffer));
    } finally {
      closeSync(fd);
    }
  } catch {
    return undefined;
  }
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

function fromPs(selection: string[]): ProcessEntry[] {
  return outputOf("/bin/ps", [...selection, "-o", "pid=,ppid=,pgid=,state=,lstart="])
    .split("\n")
    .flatMap((line) => {
      const [pid, parent, group, state, ...started] = line.trim().split(/\s+/);
      if (!state || state.startsWith("Z")) return [];
      return { pid: Number(pid), parent: Number(parent), group: Number(group), identity: started.join("-") };
    });
}

const environOf = (pid: number): string => `\0${textOf(`/proc/${pid}/environ`)}`;

function textOf(path: string): string {
  try {
    return readFileSync(path, "latin1");
  } catch {
    return "";
  }
}

function outputOf(command: string, args: string[]): string {
  try {
    const env = { ...process.env, LC_ALL: "C", TZ: "UTC" };
    return execFileSync(command, args, {
      encoding: "utf8",
      env,
      maxBuffer: 1 << 28,
      stdio: "pipe",
      windowsHide: true,
    });
  } catch {
    return "";
  }
}
