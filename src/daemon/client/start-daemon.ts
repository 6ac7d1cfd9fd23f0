import { spawn } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { ENTRY_URL } from "../../system/release.js";
import { STARTED, type Hello } from "../greeting.js";
import { dial, type Dialed } from "./dial.js";

const START_MS = 30_000;

// The daemon serves every client, so it gets no credential, setting or task marker of the one that starts it.
const NEUTRAL_VARIABLE =
  /^(HOME|USER|LOGNAME|PATH|LANG|LC_\w+|TZ|TMPDIR|TEMP|TMP|USERPROFILE|SystemRoot|ComSpec|PATHEXT|WINE\w+|CLAUDE_ORCHESTRATOR_PROCESSES)$/i;

// V8 would otherwise let its young generation grow by 30 MB under a flood, and keep that.
const NODE_FLAGS = ["--max-semi-space-size=4"];

/** Starts a daemon, or waits for the one that another client is starting, and dials it. */
export async function startAndDial(
  home: string,
  role: Hello["role"],
  onLine?: (line: string) => void,
): Promise<Dialed> {
  const deadline = Date.now() + START_MS;
  while (Date.now() < deadline) {
    await startDaemon(home);
    // The home may be held by a daemon that is still starting, or by one that is on its way out.
    for (let attempt = 0; attempt < 40; attempt++) {
      const dialed = await dial(home, role, onLine);
      if (dialed && dialed.greeting.daemon !== "bye") return dialed;
      dialed?.socket.destroy();
      await sleep(25);
    }
  }
  throw new Error(`No daemon came up within ${START_MS / 1000} s. See ${home}/daemon.log.`);
}

function startDaemon(home: string): Promise<void> {
  const entry = fileURLToPath(ENTRY_URL);
  // From source, these flags carry the TypeScript loader.
  const loader = entry.endsWith(".ts")
    ? process.execArgv.filter((flag) => !flag.startsWith("--inspect"))
    : [];
  const daemon = [process.execPath, ...NODE_FLAGS, ...loader, entry, "daemon", "serve"];
  // Started by a launcher that exits at once, so that the daemon is in no editor's process tree.
  const [file = "", ...args] =
    process.platform === "win32"
      ? [process.execPath, "-e", WINDOWS_LAUNCHER, "--", ...daemon]
      : ["/bin/sh", "-c", '"$@" &', "start", ...daemon];
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => NEUTRAL_VARIABLE.test(name)));

  return new Promise((resolve, reject) => {
    const child = spawn(file, args, {
      cwd: home,
      env: { ...env, CLAUDE_ORCHESTRATOR_HOME: home },
      detached: true,
      windowsHide: true,
      stdio: ["ignore", "pipe", "pipe"],
    });
    let output = "";
    const finish = (problem?: string): void => {
      clearTimeout(deadline);
      child.stdout.destroy();
      child.stderr.destroy();
      if (problem) reject(new Error(`The daemon could not start: ${problem}`));
      else resolve();
    };
    const deadline = setTimeout(() => finish(`it was not ready in time. See ${home}/daemon.log.`), START_MS);
    for (const stream of [child.stdout, child.stderr])
      stream.setEncoding("utf8").on("data", (text: string) => {
        output = (output + text).slice(-2000);
        if (output.includes(STARTED.ready) || output.includes(STARTED.taken)) finish();
      });
    child.on("error", (error) => finish(error.message));
    // One that died with no output was killed, and is worth another try.
    child.on("close", () => finish(output.trim() || undefined));
  });
}

const WINDOWS_LAUNCHER = `const [, file, ...args] = process.argv;
require("child_process").spawn(file, args, { detached: true, windowsHide: true, stdio: "inherit" }).unref();`;
