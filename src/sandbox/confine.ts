import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { constants, homedir } from "node:os";
import { join } from "node:path";
import { SandboxManager } from "@anthropic-ai/sandbox-runtime";
import { shellCommand } from "../process/executables.js";
import { messageOf } from "../task/failure.js";
import { shellWord } from "../task/text.js";
import { CANNOT_RUN, RULES_VARIABLE, type Rules } from "./confined.js";
import { networkNote } from "./denials.js";

// The runtime lets every command write these, where other programs would find it.
const ALWAYS_OPEN = ["/tmp/claude", join(homedir(), ".npm", "_logs"), join(homedir(), ".claude", "debug")];

/** The wrapper's whole life: runs a script in the sandbox, and exits as it does. */
export async function confine(script: string): Promise<never> {
  // Stays so if the runtime's own handler of a signal ends this process.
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
  const { writable, readOnly, hidden, visible, domains, restored } = JSON.parse(
    process.env[RULES_VARIABLE] ?? "",
  ) as Rules;
  delete process.env[RULES_VARIABLE];
  // A mere warning there means that sockets, the daemon's among them, would be open.
  const { errors, warnings } = SandboxManager.checkDependencies();
  if (errors.length + warnings.length > 0) throw new Error([...errors, ...warnings].join("; "));
  await SandboxManager.initialize(
    {
      network: { allowedDomains: domains, deniedDomains: [], allowLocalBinding: true },
      filesystem: {
        allowWrite: writable,
        denyWrite: [...readOnly, ...ALWAYS_OPEN.filter((path) => existsSync(path))],
        denyRead: hidden,
        allowRead: [...visible, ...writable],
      },
    },
    ({ host, port }) => (refused.add(networkNote(host, port)), Promise.resolve(false)),
  );
  const { file, args } = shellCommand(script, process.env);
  const variables = Object.entries(restored).map(([name, value]) => `${name}=${value}`);
  const wrapped = await SandboxManager.wrapWithSandbox(
    ["/usr/bin/env", ...variables, file, ...args].map(shellWord).join(" "),
  );
  const child = spawn("/bin/sh", ["-c", wrapped], { stdio: ["ignore", "inherit", "inherit"] });
  const [code, signal] = (await once(child, "exit")) as [number | null, NodeJS.Signals];
  return code ?? 128 + constants.signals[signal];
}
