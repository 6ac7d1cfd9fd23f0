// What a daemon that crashes passes to the next one: its tasks' environments, which may never reach the disk.
import { spawn } from "node:child_process";
import type { Socket } from "node:net";
import * as z from "zod";
import { reserveLock } from "../system/home-lock.js";
import { daemonPrefix, type Environment } from "../system/process/environment.js";
import type { Command } from "../system/process/run-process.js";
import { ownCommand } from "../system/release.js";

// A daemon that dies this often is being killed by its own work, and is left down.
const MAX_CRASHES = 10;
const CRASH_WINDOW_MS = 60_000;

const schema = z.object({
  /** When the daemons before it were started after a crash. */
  restarts: z.array(z.number()),
  clients: z.array(z.object({ env: z.record(z.string(), z.string()), tasks: z.array(z.string()) })),
});
export type Handover = z.infer<typeof schema>;

/** Nothing if no daemon is to be started. */
export function readHandover(note: string): Handover | undefined {
  try {
    const { restarts, clients } = schema.parse(JSON.parse(note));
    const recent = restarts.filter((at) => at > Date.now() - CRASH_WINDOW_MS);
    return recent.length < MAX_CRASHES ? { restarts: [...recent, Date.now()], clients } : undefined;
  } catch {
    return undefined;
  }
}

/** Has the watchdog end the subagents if this daemon dies, and start another if there are tasks. */
export class Succession {
  private readonly watchdog;

  constructor(
    private readonly home: string,
    /** What the daemon before this one left, if it crashed. */
    readonly inherited: Handover = { restarts: [], clients: [] },
  ) {
    this.watchdog = startWatchdog(ownCommand("sweep", daemonPrefix(home)));
    this.keep(inherited.clients);
  }

  /** By task. With none, a crash starts no daemon. */
  handOver(environments: Map<string, Environment>): void {
    const clients = new Map<Environment, string[]>();
    for (const [id, env] of environments) clients.set(env, [...(clients.get(env) ?? []), id]);
    this.keep([...clients].map(([env, tasks]) => ({ env, tasks })));
  }

  private keep(clients: { env: Environment; tasks: string[] }[]): void {
    this.watchdog.keep(clients.length > 0 ? JSON.stringify({ ...this.inherited, clients }) : "");
    reserveLock(this.home, clients.length > 0 ? this.watchdog.pid : undefined);
  }

  dismiss(): void {
    this.watchdog.dismiss();
  }
}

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
function startWatchdog({ file, args }: Command): Watchdog {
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
