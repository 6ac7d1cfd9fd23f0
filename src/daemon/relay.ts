import { Link } from "./client/link.js";
import { oversizedError, readLines } from "./framing.js";

// After stdin ends, for a client that wrote its requests and only then reads.
const LAST_ANSWERS_MS = 1500;

/** The MCP server as an editor sees it: stdin and stdout, piped to the daemon. */
export function relayStdio(): void {
  const { stdin, stdout } = process;
  let ended = false;
  let connected = false;
  let deadline: NodeJS.Timeout | undefined;

  const leave = (): void => void stdout.write("", () => process.exit());
  const leaveIfDone = (): void => {
    if (!ended) return;
    if (link.isIdle) leave();
    else if (connected) deadline ??= setTimeout(() => process.exit(), LAST_ANSWERS_MS);
  };
  const toClient = (line: string): void => {
    if (!stdout.write(`${line}\n`)) link.pause(true);
    leaveIfDone();
  };
  const link = new Link("agent", {
    line: toClient,
    state: (isConnected, reason) => {
      connected = isConnected;
      if (reason) process.stderr.write(`claude-orchestrator: ${reason}\n`);
      if (isConnected) leaveIfDone();
    },
  });
  void link.connect();

  const read = readLines({
    line: (line) => link.send(line),
    oversized: (id) => toClient(oversizedError(id)),
  });
  stdout.on("drain", () => link.pause(false)).on("error", () => process.exit());
  stdin.on("data", (chunk: Buffer) => {
    read(chunk);
    const drained = link.drained();
    if (!drained) return;
    stdin.pause();
    void drained.then(() => stdin.resume());
  });
  stdin.on("end", () => {
    ended = true;
    leaveIfDone();
  });
  if (stdin.isTTY)
    process.stderr.write("This is an MCP server on stdio. For the commands: claude-orchestrator --help\n");
}
