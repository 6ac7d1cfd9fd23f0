import { SandboxManager } from "@anthropic-ai/sandbox-runtime";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync } from "node:fs";
import { constants, homedir } from "node:os";
import { join } from "node:path";
import { isInside } from "./disk.js";
import { messageOf } from "./failure.js";
import { commandLine } from "./platform.js";
import { shellCommand } from "./process/executables.js";
import { CANNOT_RUN, RULES_VARIABLE, type Rules } from "./sandbox/confined.js";
import { networkNote } from "./sandbox/denials.js";
import { filesystemOf, networkOf } from "./sandbox/policy.js";
import { shellWord } from "./text.js";

// The runtime lets every command write these, where other programs would find it.
const ALWAYS_OPEN = ["/tmp/claude", join(homedir(), ".npm", "_logs"), join(homedir(), ".claude", "debug")];

// On Linux the runtime uses ripgrep to search its working directory. Ours is empty, so `true` will do.
const NO_RIPGREP = { command: "true" };

/**
 * On Linux the runtime mounts the visible folders last, so a writable folder inside one would be read-only. Below
 * each hidden folder it mounts the writable ones again, so hiding such a folder opens it.
 */
const mountedAgain = ({ writable, visible }: Rules): string[] =>
  writable.filter((folder) => process.platform === "linux" && visible.some((open) => isInside(open, folder)));

/** The wrapper's whole life: runs a script in the sandbox, and exits as it does. */
export async function confine(script: string): Promise<never> {
  // Set now, in case the runtime's own signal handler ends this process.
  process.exitCode = CANNOT_RUN;
  const refused = new Set<string>();
  try {
    process.exitCode = await run(script, refused);
  } catch (error) {
    console.error(`The sandbox could not start: ${messageOf(error)}`);
  }
  for (const note of [...refused].slice(0, 20)) console.error(note);
  await SandboxManager.reset();
  process.exit();
}

async function run(script: string, refused: Set<string>): Promise<number> {
  const rules = JSON.parse(process.env[RULES_VARIABLE] ?? "") as Rules;
  delete process.env[RULES_VARIABLE];
  // The runtime creates placeholder files in its working directory, so start it away from the command's.
  const cwd = process.cwd();
  process.chdir(mkdtempSync(join(rules.temp, "start-")));
  // Warnings are fatal too: they mean that commands could reach Unix sockets, including the daemon's.
  const { errors, warnings } = SandboxManager.checkDependencies(NO_RIPGREP);
  if (errors.length + warnings.length > 0) throw new Error([...errors, ...warnings].join("; "));
  await SandboxManager.initialize(
    {
      ripgrep: NO_RIPGREP,
      network: networkOf(rules),
      filesystem: filesystemOf({
        ...rules,
        hidden: [...rules.hidden, ...mountedAgain(rules)],
        readOnly: [...rules.readOnly, ...ALWAYS_OPEN.filter((path) => existsSync(path))],
      }),
    },
    ({ host, port }) => (refused.add(networkNote(host, port)), Promise.resolve(false)),
  );
  const { file, args } = shellCommand(script, process.env);
  const wrapped = await SandboxManager.wrapWithSandbox(
    `${rules.preamble}\ncd ${shellWord(cwd)} && exec ${commandLine([file, ...args])}`,
  );
  const child = spawn("/bin/sh", ["-c", wrapped], { stdio: ["ignore", "inherit", "inherit"] });
  const [code, signal] = (await once(child, "exit")) as [number | null, NodeJS.Signals];
  return code ?? 128 + constants.signals[signal];
}
