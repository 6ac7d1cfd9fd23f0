import { execFile } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { findProcess, listProcesses, markedWith, type ProcessEntry } from "./process-table.js";

/** From SIGTERM to SIGKILL. */
export const GRACE_MS = 2000;
// A process in uninterruptible sleep, or one that became another user's, must not hold a slot for ever.
const GIVE_UP_MS = 15_000;

export interface ProcessSelector {
  markerPrefix: string;
  /** Processes seen earlier, which may since have lost their parent. */
  known?: Pick<ProcessEntry, "pid" | "identity">[];
  /** The session or group of a leader that has exited. */
  group?: number;
  /** When that leader started: no older process can have its marker. */
  since?: number;
}

export function familyOf(roots: ProcessEntry[], table: ProcessEntry[]): ProcessEntry[] {
  const family = new Set(roots);
  for (const member of family) for (const entry of table) if (entry.parent === member.pid) family.add(entry);
  return [...family].filter(({ pid }) => pid !== process.pid);
}

function find({ markerPrefix, known = [], group, since = 0 }: ProcessSelector): ProcessEntry[] {
  const table = listProcesses();
  const related = table.filter(
    (entry) =>
      (entry.group === group && entry.pid !== group) ||
      known.some(({ pid, identity }) => pid === entry.pid && identity === entry.identity),
  );
  // Our own children each have an owner that ends them; skipping them saves reading their environments.
  const others = table.filter(
    ({ parent, startedAt = since }) => parent !== process.pid && startedAt >= since,
  );
  return familyOf([...related, ...markedWith(markerPrefix, others)], table);
}

/** Resolves once the processes are gone. They are found by marker and identity, never by name. */
export async function endProcesses(selector: ProcessSelector): Promise<void> {
  if (process.platform === "win32") {
    const alive = (selector.known ?? []).filter(
      ({ pid, identity }) => findProcess(pid)?.identity === identity,
    );
    await Promise.all(alive.map(({ pid }) => endWindowsTree(pid)));
    return;
  }
  const asked = new Set<number>();
  let strays = find(selector);
  for (
    let waited = 0, pause = 5;
    strays.length > 0 && waited < GIVE_UP_MS;
    waited += pause, pause = Math.min(pause * 2, 200)
  ) {
    for (const { pid } of strays) {
      if (waited >= GRACE_MS) signal(pid, "SIGKILL");
      else if (!asked.has(pid)) signal(pid, "SIGTERM");
      asked.add(pid);
    }
    await sleep(pause);
    strays = find({ ...selector, known: strays });
  }
}

export const endWindowsTree = (pid: number): Promise<void> =>
  new Promise((resolve) =>
    execFile("taskkill", ["/pid", String(pid), "/T", "/F"], { windowsHide: true }, () => resolve()),
  );

export function signal(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch {
    // Gone already, or no longer ours to signal.
  }
}
