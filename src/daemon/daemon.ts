import { chmodSync, existsSync, rmSync, writeFileSync } from "node:fs";
import { createServer as createListener, type Server as Listener, type Socket } from "node:net";
import { join } from "node:path";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { exhaustMap, interval, startWith } from "rxjs";
import { createServer } from "../mcp/server.js";
import { isSubagent } from "../orchestrator/caller.js";
import { Core } from "../orchestrator/core.js";
import { recover, windDown } from "../orchestrator/recover.js";
import { applyRetention } from "../orchestrator/remove.js";
import { startWatchdog } from "../process/watchdog.js";
import { ConfigFile } from "../settings/config-file.js";
import { errnoOf, messageOf } from "../task/failure.js";
import { plural } from "../task/text.js";
import { type DaemonStatus, type Hello, ownRelease, type Release } from "../wire/greeting.js";
import { socketPath } from "../wire/home.js";
import { Connection } from "./connection.js";
import { logFile } from "./log-file.js";

const TICK_MS = 500;
const RETENTION_MS = 5000;
// For a client that does not read its farewell.
const FAREWELL_MS = 1000;

/** Resolves once the daemon listens, or to false if another one does. */
export async function serve(home: string, holdsLock: () => boolean): Promise<boolean> {
  const log = logFile(home);
  // One task's or client's fault must not end all the others.
  process.on("uncaughtException", (error) => log(`unexpected error: ${error.stack}`));
  const daemon = new Daemon(home, holdsLock, log);
  return daemon.start();
}

const isNewer = (a: Release, b: Release): boolean =>
  (a.version.localeCompare(b.version, "en", { numeric: true }) || a.builtAt - b.builtAt) > 0;

class Daemon {
  private readonly release = ownRelease();
  private readonly connections = new Set<Connection>();
  private readonly address: string;
  private listener: Listener | undefined;
  private opened: Promise<Core> | undefined;
  private dismissWatchdog = (): void => undefined;
  private idleSince = performance.now();
  private isSuperseded = false;
  private isLeaving = false;

  constructor(
    private readonly home: string,
    private readonly holdsLock: () => boolean,
    private readonly log: (line: string) => void,
  ) {
    this.address = socketPath(home);
  }

  async start(): Promise<boolean> {
    // Listening comes first: on Windows it is the lock, and nothing may be recovered without that.
    if (!(await this.listen())) return false;
    const core = await (this.opened = this.open());
    for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"])
      process.on(signal, () => void this.leave(core, signal));
    interval(TICK_MS).subscribe(() => this.checkHealth(core));
    interval(RETENTION_MS)
      .pipe(
        startWith(0),
        exhaustMap(() => this.expire(core)),
      )
      .subscribe();
    this.log(`started: version ${this.release.version}, pid ${process.pid}`);
    return true;
  }

  private async open(): Promise<Core> {
    const core = new Core(this.home, new ConfigFile(this.home), this.log);
    try {
      // A home inside a repository must not become part of its snapshots.
      writeFileSync(join(this.home, ".gitignore"), "*\n", { flag: "wx", mode: 0o600 });
    } catch {
      // It is there already, or the disk is full.
    }
    await recover(core);
    this.dismissWatchdog = startWatchdog(process.execPath, [
      ...process.execArgv,
      process.argv[1] ?? "",
      "daemon",
      "sweep",
      core.markerPrefix,
    ]);
    return core;
  }

  private listen(): Promise<boolean> {
    const isFile = process.platform !== "win32";
    if (isFile) rmSync(this.address, { force: true });
    const listener = (this.listener = createListener((socket) => this.admit(socket)));
    return new Promise((resolve, reject) => {
      listener.on("error", (error) => (errnoOf(error) === "EADDRINUSE" ? resolve(false) : reject(error)));
      listener.listen(this.address, () => {
        if (isFile) chmodSync(this.address, 0o600);
        resolve(true);
      });
    });
  }

  private admit(socket: Socket): void {
    const connection: Connection = new Connection(socket, (hello) => {
      this.opened
        ?.then(
          (core) => this.greet(core, connection, hello),
          () => socket.destroy(),
        )
        .catch((error: unknown) => this.log(`a hello failed: ${messageOf(error)}`));
    });
    this.connections.add(connection);
    socket.on("close", () => this.connections.delete(connection));
  }

  private async greet(core: Core, connection: Connection, hello: Hello): Promise<void> {
    const { role, pid, cwd, env } = hello;
    if (role === "status") return connection.part({ daemon: "status", status: this.status(core) });
    if (role === "stop" || role === "force_stop") return this.stop(core, connection, hello);
    if (this.isLeaving) return connection.part({ daemon: "bye", reconnect: true, unread: true });
    this.isSuperseded ||= isNewer(hello, this.release);
    if (this.isSuperseded && this.isAtRest(core)) return this.leave(core, "a newer release");
    if (!this.connections.has(connection)) return;
    connection.greet({ daemon: "welcome" });
    await createServer(core, { origin: role, pid, cwd, env }, this.release.version).connect(
      connection.transport,
    );
  }

  private async stop(core: Core, connection: Connection, hello: Hello): Promise<void> {
    const { active } = core.queue;
    if (isSubagent(core, hello))
      return connection.part({
        daemon: "refused",
        reason: "A subagent cannot stop the daemon that runs it.",
      });
    if (active > 0 && hello.role === "stop")
      return connection.part({
        daemon: "refused",
        reason: `The daemon is running ${plural(active, "task")}. Wait, or pass --force to interrupt; "send" continues an interrupted task.`,
      });
    connection.greet({ daemon: "status", status: this.status(core) });
    await this.leave(core, "daemon stop");
  }

  private status({ store, queue }: Core): DaemonStatus {
    return {
      running: true,
      pid: process.pid,
      version: this.release.version,
      tasks: store.live.size,
      active: queue.active,
      clients: this.clients().length,
      // All but the queue's own.
      subscriptions: store.listeners - 1,
      rss_bytes: process.memoryUsage.rss(),
    };
  }

  private clients(): Connection[] {
    return [...this.connections].filter(({ hello }) => hello?.role === "agent" || hello?.role === "person");
  }

  /** Nothing runs, nothing could, and no call is being answered. */
  private isAtRest(core: Core): boolean {
    const isBusy =
      core.queue.hasWork || core.attached.size > 0 || core.conversationTurns.isBusy || core.store.isBehind;
    return !isBusy && [...this.connections].every(({ transport }) => transport.isIdle);
  }

  private checkHealth(core: Core): void {
    if (this.isLeaving) return;
    if (!this.holdsLock()) return void this.leave(core, "its home is gone");
    // Cleaners of /tmp remove old sockets.
    if (process.platform !== "win32" && !existsSync(this.address)) {
      this.listener?.close();
      this.listen().catch((error: unknown) => this.log(`cannot listen again: ${messageOf(error)}`));
    }
    // Settings, the day and usage limits all change without an event.
    core.queue.pump();
    const isAtRest = this.isAtRest(core);
    if (!isAtRest || this.clients().length > 0) this.idleSince = performance.now();
    const idleMs = performance.now() - this.idleSince;
    if (isAtRest && this.isSuperseded) void this.leave(core, "a newer release");
    else if (isAtRest && idleMs > Math.max(TICK_MS, core.settings.lenient().idle_exit_seconds * 1000))
      void this.leave(core, "idle");
  }

  private async expire(core: Core): Promise<void> {
    try {
      await applyRetention(core, core.settings.strict().retention_days);
      core.store.journal.pruneSpills();
    } catch {
      // While the settings are wrong, nothing is removed by a retention that they may not mean.
    }
  }

  private async leave(core: Core, reason: string): Promise<void> {
    if (this.isLeaving) return;
    this.isLeaving = true;
    this.log(`leaving: ${reason}`);
    // Without the lock, the socket's path may be a successor's, and closing would remove it.
    if (this.holdsLock()) this.listener?.close();
    if (!this.isAtRest(core)) {
      await windDown(core);
      // Lets the waits on interrupted tasks answer.
      await nextTurn();
    }
    const unread = [...this.connections].every(({ transport }) => transport.isIdle);
    const givesWay = reason === "a newer release";
    const farewells = this.clients().map((connection) =>
      connection.part({
        daemon: "bye",
        reconnect: givesWay && isNewer(connection.hello ?? this.release, this.release),
        unread,
      }),
    );
    this.dismissWatchdog();
    await Promise.race([Promise.all(farewells), sleep(FAREWELL_MS)]);
    process.exit();
  }
}
