import type { Socket } from "node:net";
import * as z from "zod";
import { parseObject } from "../agent/json.js";
import { isChallenge, proofOf } from "../system/home.js";
import { oversizedError, readLines } from "./framing.js";
import type { Greeting, Hello } from "./greeting.js";
import { SocketTransport } from "./socket-transport.js";

const HELLO_MS = 10_000;

const helloSchema = z.object({
  version: z.string(),
  builtAt: z.number(),
  role: z.enum(["agent", "person", "status", "examine", "stop", "force_stop"]),
  pid: z.int(),
  cwd: z.string(),
  env: z.record(z.string(), z.string()),
});

/** One client's socket: a hello, a greeting, and then MCP. */
export class Connection {
  hello: Hello | undefined;
  readonly transport: SocketTransport;

  constructor(
    private readonly socket: Socket,
    home: string,
    onHello: (hello: Hello) => void,
  ) {
    this.transport = new SocketTransport(socket);
    const deadline = setTimeout(() => socket.destroy(), HELLO_MS).unref();
    const line = (text: string): void => {
      if (this.hello) return this.transport.accept(text);
      if (!socket.writable) return;
      if (isChallenge(text)) return void socket.write(`${proofOf(home, text)}\n`);
      this.hello = helloSchema.safeParse(parseObject(text)).data;
      if (!this.hello)
        return void this.refuse(
          "The first line must be a hello. Connect through the claude-orchestrator command.",
        );
      clearTimeout(deadline);
      onHello(this.hello);
    };
    socket.on(
      "data",
      readLines({
        line,
        oversized: (id) => (this.hello ? socket.write(`${oversizedError(id)}\n`) : socket.destroy()),
      }),
    );
    socket.on("error", () => undefined).on("close", () => clearTimeout(deadline));
  }

  greet(greeting: Greeting): void {
    this.socket.write(`${JSON.stringify(greeting)}\n`);
  }

  refuse(reason: string): Promise<void> {
    return this.end({ daemon: "refused", reason });
  }

  /** Sends a last line and closes. Resolves once that line is written. */
  end(greeting: Greeting): Promise<void> {
    if (!this.socket.writable) return Promise.resolve();
    return new Promise((resolve) =>
      this.socket.end(`${JSON.stringify(greeting)}\n`, () => {
        this.socket.destroy();
        resolve();
      }),
    );
  }
}
