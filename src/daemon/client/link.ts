import type { Socket } from "node:net";
import { openHome } from "../../system/home.js";
import { protocolError, toolError, type RequestId } from "../framing.js";
import { GREETING_PREFIX, type Greeting } from "../greeting.js";
import { dial } from "./dial.js";

interface Message {
  id?: RequestId;
  method?: string;
  params?: { uri?: string; requestId?: RequestId };
}

export interface LinkEvents {
  /** A line for the client. */
  line: (text: string) => void;
  state?: (connected: boolean, reason?: string) => void;
  stopped?: () => void;
}

const REPLAY_ID = "relay-replay";
// More crashes than this in a row, each within a second, and we wait for the client's next call.
const QUICK_CRASHES = 5;
const lostCall = (role: "agent" | "person"): string =>
  `The daemon went away during this call, which may or may not have taken effect and was not sent again. Check ${role === "agent" ? "list_tasks" : "`claude-orchestrator list`"} before dispatching again.`;

/** One client's MCP connection, which reconnects when the daemon restarts. */
export class Link {
  private socket: Socket | undefined;
  private connecting = false;
  private paused = false;
  private closed = false;
  private generation = 0;
  private quickCrashes = 0;
  private lastGreeting: Greeting | undefined;
  private outbox: Message[] = [];
  private handshake: Message[] = [];
  /** The request that made each, by its URI. */
  private readonly subscriptions = new Map<string, Message>();
  private readonly inFlight = new Map<RequestId, Message>();

  constructor(
    private readonly role: "agent" | "person",
    private readonly events: LinkEvents,
    /** After a crash, it waits for its client's next call before it starts a daemon. */
    private readonly isPassive = false,
  ) {}

  get isIdle(): boolean {
    return this.inFlight.size + this.outbox.length === 0;
  }

  send(line: string): void {
    const message = parse(line);
    if (!message)
      return this.events.line(
        protocolError(undefined, -32700, "Not a JSON-RPC message: send one JSON object per line."),
      );
    if (this.socket) return this.forward(this.socket, message);
    // Neither a ping nor a stray notification is reason enough to start a daemon that was stopped.
    if (message.method === "ping" && message.id !== undefined)
      return this.toClient({ id: message.id, result: {} });
    if (!isRequest(message) && !this.connecting && message.method !== "notifications/initialized") return;
    this.outbox.push(message);
    void this.connect();
  }

  /** Stops reading from the daemon while the client is not reading from us. */
  pause(paused: boolean): void {
    this.paused = paused;
    if (paused) this.socket?.pause();
    else this.socket?.resume();
  }

  /** Resolves when the daemon has taken what was sent so far. */
  drained(): Promise<void> | undefined {
    const { socket } = this;
    if (!socket?.writableNeedDrain) return undefined;
    return new Promise((resolve) => {
      const done = (): void => {
        socket.off("drain", done).off("close", done);
        resolve();
      };
      socket.on("drain", done).on("close", done);
    });
  }

  close(): void {
    this.closed = true;
    this.socket?.destroy();
  }

  async connect(): Promise<void> {
    if (this.connecting || this.socket || this.closed) return;
    this.connecting = true;
    this.lastGreeting = undefined;
    try {
      this.attach(await this.reachDaemon());
    } catch (error) {
      const reason = error instanceof Error ? error.message : String(error);
      this.events.state?.(false, reason);
      for (const message of this.outbox.splice(0)) if (isRequest(message)) this.refuse(message, reason);
    } finally {
      this.connecting = false;
    }
  }

  private async reachDaemon(): Promise<Socket> {
    const home = openHome();
    const onLine = (line: string): void => this.receive(line);
    let dialed = await dial(home, this.role, onLine);
    if (!dialed || dialed.greeting.daemon === "bye") {
      dialed?.socket.destroy();
      // Loaded only when needed, since it brings node:child_process.
      dialed = await (await import("./start-daemon.js")).startAndDial(home, this.role, onLine);
    }
    if (dialed.greeting.daemon === "welcome") return dialed.socket;
    dialed.socket.destroy();
    throw new Error(
      dialed.greeting.daemon === "refused"
        ? dialed.greeting.reason
        : "The daemon did not take the connection.",
    );
  }

  private attach(socket: Socket): void {
    if (this.closed) return void socket.destroy();
    const since = Date.now();
    this.socket = socket;
    this.generation++;
    this.pause(this.paused);
    socket.on("close", () => this.detach(Date.now() - since));

    // The new daemon learns of roots and elicitation only from `initialize`.
    [...this.handshake, ...this.subscriptions.values()].forEach((message, index) =>
      write(socket, isRequest(message) ? { ...message, id: `${REPLAY_ID}-${index}` } : message),
    );
    // Whatever happened meanwhile was missed, so every subscriber should look again.
    for (const uri of this.subscriptions.keys())
      this.toClient({ method: "notifications/resources/updated", params: { uri } });
    for (const message of this.outbox.splice(0)) this.forward(socket, message);
    this.events.state?.(true);
  }

  private detach(livedMs: number): void {
    this.socket = undefined;
    if (this.closed) return;
    this.events.state?.(false);
    this.quickCrashes = livedMs < 1000 ? this.quickCrashes + 1 : 0;
    const bye = this.lastGreeting?.daemon === "bye" ? this.lastGreeting : undefined;
    const givingUp = this.quickCrashes > QUICK_CRASHES || (this.isPassive && !bye?.reconnect);
    if (bye && !bye.reconnect) this.events.stopped?.();
    const lost = [...this.inFlight.values()];
    this.inFlight.clear();
    for (const message of lost) {
      // The protocol's own requests only read, and are safe to repeat.
      const isSafe =
        bye?.unread === true || /^(initialize|ping|tools\/list|resources\/.*)$/.test(message.method ?? "");
      if (isSafe && !givingUp) this.outbox.push(message);
      else this.refuse(message, lostCall(this.role));
    }
    const wanted = bye ? bye.reconnect : !givingUp;
    if (wanted || this.outbox.length > 0) void this.connect();
  }

  private forward(socket: Socket, message: Message): void {
    const { id, method, params } = message;
    if (method === undefined) {
      // An answer to an earlier daemon's request must not pass for one to this daemon's.
      const own = String(id).match(new RegExp(`^${this.generation}:(\\d+)$`));
      return own ? write(socket, { ...message, id: Number(own[1]) }) : undefined;
    }
    if (id !== undefined) this.inFlight.set(id, message);
    if (method === "notifications/initialized") this.handshake.splice(1, 1, message);
    if (method === "notifications/cancelled" && params?.requestId !== undefined)
      this.inFlight.delete(params.requestId);
    write(socket, message);
  }

  private receive(line: string): void {
    if (line.startsWith(GREETING_PREFIX)) return void (this.lastGreeting = JSON.parse(line) as Greeting);
    const message = parse(line);
    if (!message || String(message.id).startsWith(REPLAY_ID)) return;
    const { id, method, params } = message;
    if (isRequest(message)) return this.toClient({ ...message, id: `${this.generation}:${id}` });
    if (method === "notifications/cancelled")
      return this.toClient({
        method,
        params: { ...params, requestId: `${this.generation}:${params?.requestId}` },
      });
    if (id !== undefined) {
      if ("result" in message) this.remember(this.inFlight.get(id));
      this.inFlight.delete(id);
    }
    this.events.line(line);
  }

  private toClient(message: object): void {
    this.events.line(JSON.stringify({ jsonrpc: "2.0", ...message }));
  }

  private remember(request: Message | undefined): void {
    if (request?.method === "initialize") this.handshake[0] = request;
    if (request?.method === "resources/subscribe") this.subscriptions.set(request.params?.uri ?? "", request);
    if (request?.method === "resources/unsubscribe") this.subscriptions.delete(request.params?.uri ?? "");
  }

  private refuse({ id = "", method }: Message, reason: string): void {
    this.events.line(
      method === "tools/call" ? toolError(id, "disconnected", reason) : protocolError(id, -32603, reason),
    );
  }
}

const isRequest = (message: Message): boolean => message.method !== undefined && message.id !== undefined;

const write = (socket: Socket, message: object): void => void socket.write(`${JSON.stringify(message)}\n`);

function parse(line: string): Message | undefined {
  try {
    const value: unknown = JSON.parse(line.replace(/^\uFEFF/, ""));
    return typeof value === "object" && value !== null && !Array.isArray(value) ? value : undefined;
  } catch {
    return undefined;
  }
}
