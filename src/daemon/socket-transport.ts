import type { Socket } from "node:net";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { type JSONRPCMessage, JSONRPCMessageSchema } from "@modelcontextprotocol/sdk/types.js";
import { parseObject } from "../agent/json.js";
import { protocolError, type RequestId } from "./framing.js";

// Calls past this many stay unread until an earlier one is answered.
const MAX_IN_FLIGHT = 256;
const RESOURCE_UPDATED = "notifications/resources/updated";

/**
 * MCP over one client's socket, in bounded memory: while the client does not read, we read nothing
 * more from it, drop its progress, and keep one update per subscription.
 */
export class SocketTransport implements Transport {
  onmessage?: (message: JSONRPCMessage) => void;
  onclose?: () => void;
  private readonly inbox: string[] = [];
  private readonly inFlight = new Set<RequestId>();
  private readonly heldUpdates = new Set<unknown>();
  private onFirstLine: ((line: string) => void) | undefined;
  /** What the client says first, without taking it from the inbox. */
  readonly firstLine = new Promise<string>((resolve) => (this.onFirstLine = resolve));
  private isScheduled = false;
  private isStarted = false;

  constructor(private readonly socket: Socket) {
    socket.on("drain", () => {
      for (const uri of this.heldUpdates)
        socket.write(`${JSON.stringify({ jsonrpc: "2.0", method: RESOURCE_UPDATED, params: { uri } })}\n`);
      this.heldUpdates.clear();
      this.deliver();
    });
    socket.on("close", () => this.onclose?.());
  }

  get isIdle(): boolean {
    return this.inFlight.size === 0;
  }

  start(): Promise<void> {
    this.isStarted = true;
    this.deliver();
    return Promise.resolve();
  }

  accept(line: string): void {
    this.onFirstLine?.(line);
    this.inbox.push(line);
    this.deliver();
  }

  send(message: JSONRPCMessage): Promise<void> {
    const line = `${JSON.stringify(message)}\n`;
    const isNotification = "method" in message && !("id" in message);
    if (!isNotification || !this.socket.writableNeedDrain) this.write(line);
    else if (message.method === RESOURCE_UPDATED) this.heldUpdates.add(message.params?.["uri"]);
    if (!("method" in message) && message.id !== undefined && this.inFlight.delete(message.id))
      this.deliver();
    return Promise.resolve();
  }

  close(): Promise<void> {
    this.socket.destroy();
    return Promise.resolve();
  }

  private write(line: string): void {
    if (this.socket.writable) this.socket.write(line);
  }

  // One message in each pass of the event loop, so that a burst from one client delays no other.
  private deliver(): void {
    const isReady =
      this.isStarted &&
      this.socket.writable &&
      !this.socket.writableNeedDrain &&
      this.inFlight.size < MAX_IN_FLIGHT;
    const line = isReady && !this.isScheduled ? this.inbox.shift() : undefined;
    if (this.inbox.length > 0) this.socket.pause();
    else this.socket.resume();
    if (line === undefined) return;
    this.isScheduled = true;
    setImmediate(() => {
      this.isScheduled = false;
      this.deliver();
    });
    this.dispatch(line);
  }

  private dispatch(line: string): void {
    const json = parseObject(line);
    const message = JSONRPCMessageSchema.safeParse(json).data;
    if (!message) {
      const id =
        typeof json?.["id"] === "string" || typeof json?.["id"] === "number" ? json["id"] : undefined;
      return this.write(`${protocolError(id, json ? -32600 : -32700, "Not a JSON-RPC 2.0 message.")}\n`);
    }
    if ("method" in message && "id" in message) this.inFlight.add(message.id);
    // A cancelled call gets no answer.
    if ("method" in message && message.method === "notifications/cancelled")
      this.inFlight.delete(message.params?.["requestId"] as RequestId);
    this.onmessage?.(message);
  }
}
