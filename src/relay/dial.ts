import { connect, type Socket } from "node:net";
import { readLines } from "../wire/framing.js";
import { type Greeting, type Hello, ownRelease } from "../wire/greeting.js";
import { socketPath } from "../wire/home.js";

// Recovery after a crash comes before a daemon's first greeting.
const GREETING_MS = 20_000;

// Read once: after an upgrade in place, the files no longer say what this process runs.
const release = ownRelease();

export interface Dialed {
  socket: Socket;
  greeting: Greeting;
}

/** Says hello to the home's daemon, if one listens. Lines after its greeting go to `onLine`. */
export const dial = (
  home: string,
  role: Hello["role"],
  onLine: (line: string) => void = () => undefined,
): Promise<Dialed | undefined> =>
  new Promise((resolve, reject) => {
    const socket = connect(socketPath(home));
    const deadline = setTimeout(() => {
      reject(
        new Error(
          `The daemon does not answer. See ${home}/daemon.log; the newest link in ${home}/lock names its pid.`,
        ),
      );
      socket.destroy();
    }, GREETING_MS);
    let greeted = false;
    const line = (text: string): void => {
      if (greeted) return onLine(text);
      greeted = true;
      clearTimeout(deadline);
      try {
        resolve({ socket, greeting: JSON.parse(text) as Greeting });
      } catch {
        socket.destroy();
      }
    };
    socket.on("data", readLines({ line }));
    socket.on("error", () => undefined);
    socket.on("close", () => {
      clearTimeout(deadline);
      resolve(undefined);
    });
    const hello: Hello = { ...release, role, pid: process.pid, cwd: workingDirectory(), env: process.env };
    socket.write(`${JSON.stringify(hello)}\n`);
  });

function workingDirectory(): string {
  try {
    return process.cwd();
  } catch {
    // It was deleted under us.
    return "/";
  }
}
