import { connect, type Socket } from "node:net";
import { newChallenge, proofOf, socketPath } from "../../system/home.js";
import { ownRelease } from "../../system/release.js";
import { readLines } from "../framing.js";
import type { Greeting, Hello } from "../greeting.js";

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
  env: Hello["env"] = process.env,
): Promise<Dialed | undefined> =>
  new Promise((resolve, reject) => {
    const socket = connect(socketPath(home));
    const fail = (problem: string): void => {
      reject(new Error(problem));
      socket.destroy();
    };
    const deadline = setTimeout(
      () =>
        fail(
          `The daemon does not answer. See ${home}/daemon.log; the newest link in ${home}/lock names its pid.`,
        ),
      GREETING_MS,
    );
    let greeted = false;
    let challenge = process.platform === "win32" ? newChallenge() : undefined;
    const hello: Hello = { ...release, role, pid: process.pid, cwd: workingDirectory(), env };
    const line = (text: string): void => {
      if (greeted) return onLine(text);
      if (challenge) {
        if (text === proofOf(home, challenge)) socket.write(`${JSON.stringify(hello)}\n`);
        else
          fail(
            `Another program holds the daemon's pipe, and was told nothing. Delete ${home}\\pipe.key, and try again.`,
          );
        return void (challenge = undefined);
      }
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
    socket.write(`${challenge ?? JSON.stringify(hello)}\n`);
  });

/** For a role that gets one reply. */
export async function greetingFor(
  home: string,
  role: Hello["role"],
  env?: Hello["env"],
): Promise<Greeting | undefined> {
  const dialed = await dial(home, role, undefined, env);
  dialed?.socket.destroy();
  return dialed?.greeting;
}

function workingDirectory(): string {
  try {
    return process.cwd();
  } catch {
    // It was deleted under us.
    return "/";
  }
}
