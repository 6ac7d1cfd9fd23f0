import { setTimeout as sleep } from "node:timers/promises";
import { EMPTY, exhaustMap, filter, interval, map, scan, share, type Observable } from "rxjs";
import { capture } from "./capture.js";
import {
  listProcesses,
  markedWith,
  parseTable,
  PS,
  signal,
  TABLE,
  tableArguments,
  type ProcessEntry,
} from "./process-table.js";

/** From SIGTERM to SIGKILL. */
export const GRACE_MS = 2000;
// A process in uninterruptible sleep, or one that became another user's, must not hold a slot for ever.
const GIVE_UP_MS = 15_000;

export interface ProcessSelector {
  markerPrefix: string;
  /** Processes seen earlier, which may since have lost their parent. */
  known?: (Pick<ProcessEntry, "pid" | "identity"> & Partial<ProcessEntry>)[];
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
  const related = [
    ...table.filter((entry) => entry.group === group && entry.pid !== group),
    ...stillThere(known, table),
  ];
  // Our own children each have an owner that ends them; skipping them saves reading their environments.
  const others = table.filter(
    ({ parent, startedAt = since }) => parent !== process.pid && startedAt >= since,
  );
  return familyOf([...related, ...markedWith(markerPrefix, others)], table);
}

/** Resolves once the processes are gone. They are found by marker and identity, never by name. */
export async function endProcesses(selector: ProcessSelector): Promise<void> {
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

const WATCH_MS = 500;
const PS_TIMEOUT_MS = 60_000;
const table$ = interval(WATCH_MS).pipe(
  exhaustMap(() => capture({ ...PS, args: tableArguments() }, { timeoutMs: PS_TIMEOUT_MS })),
  // An incomplete table would make us forget the processes that it lacks.
  filter(({ code }) => code === 0),
  map(({ stdout }) => parseTable(stdout.toString())),
  share(),
);

/** The known processes that are still there, and the members of the groups that any of them led. */
function stillThere(known: NonNullable<ProcessSelector["known"]>, table: ProcessEntry[]): ProcessEntry[] {
  const isKnown = ({ pid, identity }: ProcessEntry): boolean =>
    known.some((other) => other.pid === pid && other.identity === identity);
  // A group's number is not given to a new process while the group has a member.
  const isReused = (number: number): boolean =>
    table.some((entry) => entry.pid === number && !isKnown(entry));
  const groups = new Set(known.flatMap(({ pid, group }) => (pid === group && !isReused(pid) ? pid : [])));
  return table.filter((entry) => isKnown(entry) || groups.has(entry.group));
}

export const familyNow = (earlier: ProcessEntry[], table: ProcessEntry[]): ProcessEntry[] =>
  familyOf(stillThere(earlier, table), table);

/** Polls for a process's descendants, since `ps` cannot always show their marker and an orphan loses its parent. */
export const watchFamily = (leader: ProcessEntry | undefined): Observable<ProcessEntry[]> =>
  TABLE === "ps" && leader ? table$.pipe(scan(familyNow, [leader])) : EMPTY;
