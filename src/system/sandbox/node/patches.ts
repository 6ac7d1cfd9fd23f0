// Patches to `fs` and `net` that keep Node programs working in the sandbox. `preload.ts` applies them.
import fs, { readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { Server, Socket, type AddressInfo } from "node:net";

export const PRELOAD_FILE = "preload.cjs";
/** Holds a `Preload`, as JSON. */
export const PRELOAD_VARIABLE = "CLAUDE_ORCHESTRATOR_PRELOAD";

export interface Preload {
  /** For each hidden settings file, the path of its copy without credentials. */
  copies: Record<string, string>;
  lacksSockets: boolean;
}

// Yarn gives up if ~/.npmrc or ~/.yarnrc.yml exists and cannot be read, and has no setting to look elsewhere.
export function readCopiesInstead(copies: Record<string, string>): void {
  const copyOf = new Map<unknown, string>(Object.entries(copies));
  if (copyOf.size === 0) return;
  for (const name of ["readFile", "readFileSync"] as const) {
    const read = fs[name] as (...args: unknown[]) => unknown;
    Reflect.set(fs, name, (path: unknown, ...rest: unknown[]) => read(copyOf.get(path) ?? path, ...rest));
  }
}

// On Linux the sandbox allows all Unix sockets or none, and "all" would include those of Docker, tmux and ssh-agent.
// Tools such as tsx use one only to talk to their own children. So they get a port on the command's own loopback
// instead, and a file at the socket's path holds its number.

const MARK = "loopback port ";
const HOST = "127.0.0.1";

type Method<Self> = (this: Self, ...args: unknown[]) => Self;

/** The socket's path, if the first argument of `listen` or `connect` has one. */
function pathIn(target: unknown): string | undefined {
  const path = typeof target === "object" && target && "path" in target ? target.path : target;
  return typeof path === "string" && Number.isNaN(Number(path)) && !path.startsWith("\0") ? path : undefined;
}

function portAt(path: string): number | undefined {
  try {
    const text = statSync(path).isFile() ? readFileSync(path, "utf8") : "";
    return text.startsWith(MARK) ? Number(text.slice(MARK.length)) : undefined;
  } catch {
    return undefined;
  }
}

function replaceListen(): void {
  const listen = Reflect.get(Server.prototype, "listen") as Method<Server>;
  Server.prototype.listen = function (this: Server, ...args: unknown[]): Server {
    const path = pathIn(args[0]);
    if (path === undefined) return listen.apply(this, args);
    try {
      writeFileSync(path, "", { flag: "wx" });
    } catch (error) {
      const fault = error as NodeJS.ErrnoException;
      if (fault.code === "EEXIST") fault.code = "EADDRINUSE";
      process.nextTick(() => this.emit("error", fault));
      return this;
    }
    this.prependOnceListener("listening", () => {
      writeFileSync(path, MARK + (Server.prototype.address.call(this) as AddressInfo).port);
      this.address = () => path;
    });
    this.prependOnceListener("close", () => rmSync(path, { force: true }));
    const callback = args.find((arg) => typeof arg === "function");
    return listen.call(this, { port: 0, host: HOST, exclusive: true }, callback);
  };
}

function replaceConnect(): void {
  const connect = Reflect.get(Socket.prototype, "connect") as Method<Socket>;
  Socket.prototype.connect = function (this: Socket, ...args: unknown[]): Socket {
    // `net.connect` hands its arguments on as one list.
    const [target, callback] = Array.isArray(args[0]) ? (args[0] as unknown[]) : args;
    const path = pathIn(target);
    const port = path === undefined ? undefined : portAt(path);
    return port ? connect.call(this, { port, host: HOST }, callback) : connect.apply(this, args);
  };
}

export function socketsOverLoopback(): void {
  replaceListen();
  replaceConnect();
}
