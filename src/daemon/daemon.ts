import { setMaxListeners } from "node:events";
import { chmodSync, existsSync, rmSync, writeFileSync } from "node:fs";
import { createServer as createListener, type Server as Listener, type Socket } from "node:net";
import { join } from "node:path";
import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import {
  distinctUntilChanged,
  EMPTY,
  endWith,
  exhaustMap,
  fromEvent,
  interval,
  map,
  startWith,
  switchMap,
  takeUntil,
  type Observable,
} from "rxjs";
import { isSubagent } from "../api/caller.js";
import { applyRetention } from "../api/changes/remove.js";
import type { Ports } from "../api/ports.js";
import { createServer } from "../api/server.js";
import { errnoOf, messageOf } from "../system/failure.js";
import { socketPath } from "../system/home.js";
import { stayAwake } from "../system/keep-awake.js";
import { orNothing } from "../system/or-nothing.js";
import { endProcesses } from "../system/process/end-strays.js";
import { daemonPrefix } from "../system/process/environment.js";
import { withLoginVariables } from "../system/process/login-shell.js";
import { compareVersions, ownRelease, type Release } from "../system/release.js";
import { plural } from "../system/text.js";
import { assemble, clientOf } from "./assemble.js";
import { examine } from "./client-environment.js";
import { Connection } from "./connection.js";
import { continuePlans } from "./continue-plans.js";
import type { DaemonStatus, Hello } from "./greeting.js";
import { instructionsFor } from "./guidance.js";
import { Succession } from "./handover.js";
import { logFile } from "./log-file.js";
import { Notifier } from "./notifier.js";
import { interruptRunning, pulse, recover } from "./recover.js";

const TICK_MS = 500;
const RETENTION_MS = 5000;
// For a client that does not read our last line.
const GOODBYE_MS = 1000;

/** Resolves once the daemon listens, or to false if another one does. */
export function serve(home: string, holdsLock: () => boolean, successor?: Succession): Promise<boolean> {
  const log = logFile(home);

  // One task's or client's fault must not end all the others.
  process.on("uncaughtException", (error) => log(`unexpected error: ${error.stack}`));
  return new Daemon(home, holdsLock, log).start(successor);
}

const isNewer = (a: Release, b: Release): boolean =>
  (compareVersions(a.version, b.version) || a.builtAt - b.builtAt) > 0;

class Daemon {
  private readonly release = ownRelease();
  private readonly connections = new Set<Connection>();
  private readonly address: string;
  private listener: Listener | undefined;
  /** Set by `open`, which every client and timer waits for. */
  private ports!: Ports;
  private notifier!: Notifier;
  private opened: Promise<void> | undefined;
  private succession: Succession | undefined;
  private idleSince = performance.now();
  private isSuperseded = false;
  private readonly shutdown = new AbortController();

  constructor(
    private readonly home: string,
    private readonly holdsLock: () => boolean,
    private readonly log: (line: string) => void,
  ) {
    this.address = socketPath(home);
    // Every git command listens to it.
    setMaxListeners(0, this.shutdown.signal);
  }

  async start(successor?: Succession): Promise<boolean> {
    // Listening comes first: on Windows it is the lock, and nothing may be recovered without that.
    if (!(await this.listen())) return false;
    await (this.opened = this.open(successor));
    for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"])
      process.on(signal, () => void this.shutDown(signal));
    interval(TICK_MS).subscribe(() => this.checkHealth());
    this.keepAwake$().subscribe((reason) => this.log(`cannot keep the machine awake: ${reason}`));
    interval(RETENTION_MS)
      .pipe(
        startWith(0),
        exhaustMap(() => this.removeExpired()),
      )
      .subscribe();
    this.log(`started: version ${this.release.version}, pid ${process.pid}`);
    return true;
  }

  private async open(successor?: Succession): Promise<void> {
    this.ports = assemble(this.home, this.log, this.shutdown.signal);
    this.notifier = new Notifier(this.ports, this.home, this.shutdown.signal);
    // A home inside a repository must not become part of its snapshots. The file may be there, or the disk full.
    orNothing(() => writeFileSync(join(this.home, ".gitignore"), "*\n", { flag: "wx", mode: 0o600 }));
    const { store, scheduler } = this.ports;
    for (const { env, tasks } of successor?.inherited.clients ?? [])
      scheduler.enter(
        tasks.flatMap((id) => store.live.get(id) ?? []),
        env,
      );
    const succession = (this.succession = successor ?? new Succession(this.home));
    scheduler.environments$
      // A deliberate stop hands nothing over, also if it is cut short.
      .pipe(takeUntil(fromEvent(this.shutdown.signal, "abort")), endWith(new Map()))
      .subscribe((environments) => succession.handOver(environments));
    continuePlans(this.ports, this.shutdown.signal).subscribe();
    await recover(this.ports, this.home);
  }

  /** Holds off sleep while there is work, waits for a limit included. Emits each new reason why it cannot. */
  private keepAwake$(): Observable<string> {
    const { scheduler, settings } = this.ports;
    return interval(TICK_MS).pipe(
      map(() => scheduler.hasWork && settings.lenient().keep_awake),
      distinctUntilChanged(),
      switchMap((isNeeded) => (isNeeded ? stayAwake(`${daemonPrefix(this.home)}awake`) : EMPTY)),
      takeUntil(fromEvent(this.shutdown.signal, "abort")),
      distinctUntilChanged(),
    );
  }

  private listen(): Promise<boolean> {
    const isFile = process.platform !== "win32";
    if (isFile) rmSync(this.address, { force: true });
    const listener = (this.listener = createListener((socket) => this.accept(socket)));
    return new Promise((resolve, reject) => {
      listener.on("error", (error) => (errnoOf(error) === "EADDRINUSE" ? resolve(false) : reject(error)));
      listener.listen(this.address, () => {
        if (isFile) chmodSync(this.address, 0o600);
        resolve(true);
      });
    });
  }

  private accept(socket: Socket): void {
    const connection: Connection = new Connection(socket, this.home, (hello) => {
      this.opened
        ?.then(
          () => this.greet(connection, hello),
          () => socket.destroy(),
        )
        .catch((error: unknown) => this.log(`a hello failed: ${messageOf(error)}`));
    });
    this.connections.add(connection);
    socket.on("close", () => this.connections.delete(connection));
  }

  private async greet(connection: Connection, hello: Hello): Promise<void> {
    const { role, pid, cwd, env } = hello;
    if (role === "status") return connection.end({ daemon: "status", status: this.status() });
    if (role === "examine") return connection.end({ daemon: "examined", examination: await examine(hello) });
    if (role === "stop" || role === "force_stop") return this.stop(connection, hello);
    if (this.shutdown.signal.aborted) return connection.end({ daemon: "bye", reconnect: true, unread: true });
    this.isSuperseded ||= isNewer(hello, this.release);
    if (this.isSuperseded && this.isIdle()) return this.shutDown("a newer release");
    if (!this.connections.has(connection)) return;
    connection.greet({ daemon: "welcome" });
    const client = { origin: role, pid, cwd, env };
    await createServer({
      version: this.release.version,
      origin: role,
      instructions:
        role === "agent" ? instructionsFor(hello, await connection.transport.firstLine) : undefined,
      clientAt: async (root) => {
        // A terminal has the login shell's variables already, but for those that its user has unset.
        const whole = role === "agent" ? { ...client, ...(await withLoginVariables(env)) } : client;
        return clientOf(this.ports, this.home, whole, root);
      },
    }).connect(connection.transport);
  }

  private async stop(connection: Connection, hello: Hello): Promise<void> {
    const { active } = this.ports.scheduler;
    if (isSubagent(this.ports.store, daemonPrefix(this.home), hello))
      return connection.refuse("A subagent cannot stop the daemon that runs it.");
    if (active > 0 && hello.role === "stop")
      return connection.refuse(
        `The daemon is running ${plural(active, "task")}. Wait, or pass --force to interrupt; "resume" continues them.`,
      );
    connection.greet({ daemon: "status", status: this.status() });
    await this.shutDown("daemon stop");
  }

  private status(): DaemonStatus {
    const { store, scheduler } = this.ports;
    return {
      running: true,
      pid: process.pid,
      version: this.release.version,
      tasks: store.live.size,
      active: scheduler.active,
      clients: this.clients().length,
      // Without the scheduler's own subscription.
      subscriptions: store.listeners - 1,
      rss_bytes: process.memoryUsage.rss(),
    };
  }

  private clients(): Connection[] {
    return [...this.connections].filter(({ hello }) => hello?.role === "agent" || hello?.role === "person");
  }

  /** Nothing runs, nothing could, and no call is being answered. */
  private isIdle(): boolean {
    const { scheduler, worktrees, store } = this.ports;
    const isBusy =
      this.notifier.isBusy || scheduler.hasWork || worktrees.conversationLock.isBusy || store.isBehind;
    return !isBusy && [...this.connections].every(({ transport }) => transport.isIdle);
  }

  private checkHealth(): void {
    if (this.shutdown.signal.aborted) return;
    if (!this.holdsLock()) return void this.shutDown("its home is gone");
    // Cleaners of /tmp remove old sockets.
    if (process.platform !== "win32" && !existsSync(this.address)) {
      this.listener?.close();
      this.listen().catch((error: unknown) => this.log(`cannot listen again: ${messageOf(error)}`));
    }

    if (this.ports.scheduler.active > 0) pulse(this.home);
    const isIdle = this.isIdle();
    if (!isIdle || this.clients().length > 0) this.idleSince = performance.now();
    const idleMs = performance.now() - this.idleSince;
    if (isIdle && this.isSuperseded) void this.shutDown("a newer release");
    else if (isIdle && idleMs > Math.max(TICK_MS, this.ports.settings.lenient().idle_exit_seconds * 1000))
      void this.shutDown("idle");
  }

  private async removeExpired(): Promise<void> {
    try {
      await applyRetention(this.ports, this.ports.settings.strict().retention_days);
      this.ports.store.journal.prune();
    } catch {
      // Remove nothing while config.json has a fault: the user may have set a longer retention.
    }
  }

  private async shutDown(reason: string): Promise<void> {
    if (this.shutdown.signal.aborted) return;
    this.shutdown.abort();
    this.log(`leaving: ${reason}`);
    // Without the lock, the socket's path may be a successor's, and closing would remove it.
    if (this.holdsLock()) this.listener?.close();
    if (!this.isIdle()) {
      await interruptRunning(this.ports);
      // Lets the waits on interrupted tasks answer.
      await setImmediate();
    }
    const unread = [...this.connections].every(({ transport }) => transport.isIdle);
    const isUpgrade = reason === "a newer release";
    const goodbyes = this.clients().map((connection) =>
      connection.end({
        daemon: "bye",
        reconnect: isUpgrade && isNewer(connection.hello ?? this.release, this.release),
        unread,
      }),
    );
    // Ends git commands that tool calls started, and filters that left git's process group.
    await endProcesses({ markerPrefix: daemonPrefix(this.home) });
    this.succession?.dismiss();
    await Promise.race([Promise.all(goodbyes), sleep(GOODBYE_MS)]);
    process.exit();
  }
}
