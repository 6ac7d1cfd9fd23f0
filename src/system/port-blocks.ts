import { createServer } from "node:net";
import { errnoOf } from "./failure.js";

const SIZE = 10;
// Below the ports that systems hand out for outgoing connections, and above the usual development servers.
const FIRST = 20_000;
const BLOCKS = 1200;

const isFreeOn = (host: string, port: number): Promise<boolean> =>
  new Promise((resolve) => {
    const server = createServer((socket) => socket.destroy());
    // Any other fault, such as a machine without IPv6, says nothing of the port.
    server.on("error", (error) => resolve(errnoOf(error) !== "EADDRINUSE"));
    server.listen(port, host, () => server.close(() => resolve(true)));
  });

async function isFree(first: number): Promise<boolean> {
  const ports = Array.from({ length: SIZE }, (_, offset) => first + offset);
  const answers = await Promise.all(
    ["127.0.0.1", "::1"].flatMap((host) => ports.map((port) => isFreeOn(host, port))),
  );
  return answers.every(Boolean);
}

/** Gives each running task ten ports that nothing listens on and no other task has. */
export class PortBlocks {
  private readonly taken = new Set<number>();

  // A random start, so that another home's daemon seldom picks the same ports.
  constructor(private next = Math.floor(Math.random() * BLOCKS)) {}

  /** The block's first port, unless the machine has none free. */
  async take(): Promise<number | undefined> {
    for (let tries = 0; tries < BLOCKS; tries++) {
      const first = FIRST + SIZE * (this.next++ % BLOCKS);
      if (this.taken.has(first)) continue;
      this.taken.add(first);
      if (await isFree(first)) return first;
      this.taken.delete(first);
    }
    return undefined;
  }

  release(first: number | undefined): void {
    if (first !== undefined) this.taken.delete(first);
  }
}
