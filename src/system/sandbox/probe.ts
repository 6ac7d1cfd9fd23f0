import { existsSync } from "node:fs";
import { mkdtemp } from "node:fs/promises";
import { join } from "node:path";
import { makePrivateFolder, realPath, removeFolder } from "../disk.js";
import { Refusal } from "../failure.js";
import { privateTemp } from "../home.js";
import { capture } from "../process/capture.js";
import type { Environment } from "../process/environment.js";
import { oneLine } from "../text.js";
import { confined } from "./confined.js";

const PROBE_MS = 60_000;

const FIXES: Partial<Record<NodeJS.Platform, string>> = {
  linux:
    "Install bubblewrap and socat (apt install bubblewrap socat), and let bubblewrap make user namespaces, which a container or Ubuntu's AppArmor may forbid.",
  darwin: "Start the orchestrator outside any other sandbox: macOS allows none within another.",
};

export class NoSandbox extends Refusal {
  constructor(
    readonly reason: string,
    readonly fix: string,
  ) {
    super("sandbox_unavailable", `The sandbox is not available: ${reason}. ${fix}`);
  }
}

/** Tries the sandbox for real: a write in its folder must work, and one beside it must not. Throws if it is not so. */
export async function probeSandbox(env: Environment): Promise<void> {
  const fix = FIXES[process.platform];
  if (!fix) throw new NoSandbox("this system has no sandbox", "Run under WSL 2.");
  const root = realPath(await mkdtemp(join(privateTemp(), "probe-")));
  try {
    const folder = makePrivateFolder(join(root, "in"));
    const sandbox = {
      folder,
      temp: folder,
      notes: folder,
      writable: [folder],
      readOnly: [],
      hidden: [],
      visible: [],
      domains: [],
      allowsSockets: false,
      env,
      commandEnv: {},
    };
    const command = confined(sandbox, "echo > inside; echo > ../outside");
    const { stdout, stderr } = await capture({ ...command, cwd: folder }, { timeoutMs: PROBE_MS });
    const said = stderr || stdout.toString();
    if (!existsSync(join(folder, "inside")))
      throw new NoSandbox(
        oneLine(said.replace("The sandbox could not start: ", ""), 400) || "it does not start",
        fix,
      );
    if (existsSync(join(root, "outside")))
      throw new NoSandbox("it did not block a write outside its folder", fix);
  } finally {
    await removeFolder(root);
  }
}
