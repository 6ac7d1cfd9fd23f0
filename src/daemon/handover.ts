// What a daemon that crashes passes to the next one: its tasks' environments, which may never reach the disk.
import { spawn, type ChildProcess } from "node:child_process";
import type { Socket } from "node:net";
import * as z from "zod";
import { parseObject } from "../agent/json.js";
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
type Handover = z.infer<typeof schema>;

/** Nothing if no daemon is to be started. */
export function readHandover(note: string): Handover | undefined {
  const handover = schema.safeParse(parseObject(note)).data;
  const recent = handover?.restarts.filter((at) => at > Date.now() - CRASH_WINDOW_MS) ?? [];
  return handover && recent.length < MAX_CRASHES
    ? { ...handover, restarts: [...recent, Date.now()] }
    : undefined;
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
    const note = clients.length > 0 ? JSON.stringify({ ...this.inherited, clients }) : "";
    this.watchdog?.stdin?.write(`${note}\n`);
    reserveLock(this.home, clients.length > 0 ? this.watchdog?.pid : undefined);
  }

  dismiss(): void {
    this.watchdog?.stdin?.write(`${GOODBYE}\n`);
  }
}

const GOODBYE = "goodbye";
// `printf` is the shell's own, so the note shows in no process list. A here-document could go through a file.
const SCRIPT = `while read -r line; do note=$line; done; [ "$note" = ${GOODBYE} ] || printf %s "$note" | "$@"`;

/** Runs a command if this process dies, with the last line that it was sent on its stdin, unless that is GOODBYE. */
function startWatchdog({ file, args }: Command): ChildProcess | undefined {
  // There a job object ends the subagents.
  if (process.platform === "win32") return undefined;
  const watcher = spawn("/bin/sh", ["-c", SCRIPT, "watchdog", file, ...args], {
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  watcher.on("error", () => undefined).unref();
  (watcher.stdin as Socket).on("error", () => undefined).unref();
  return watcher;
}
