import { mkdtemp } from "node:fs/promises";
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { makePrivateFolder, realPath, removeFolder } from "../process/disk.js";
import type { Environment } from "../process/marker.js";
import { Refusal } from "../task/failure.js";
import { oneLine } from "../task/text.js";
import { privateTemp } from "../wire/home.js";
import { confined } from "./confined.js";

const PROBE_MS = 60_000;

const INSTALL: Partial<Record<NodeJS.Platform, string>> = {
  linux:
    "Install bubblewrap, socat and ripgrep (apt install bubblewrap socat ripgrep), and let bubblewrap make user namespaces, which a container or Ubuntu's AppArmor may forbid.",
  darwin: "Install ripgrep (brew install ripgrep).",
};

export const unavailable = (cause: string, fix: string): Refusal =>
  new Refusal("sandbox_unavailable", `The sandbox is not available: ${cause}. ${fix}`);

/** Tries the sandbox for real: a write in its folder must work, and one beside it must not. Throws if it is not so. */
export async function probeSandbox(env: Environment): Promise<void> {
  const fix = INSTALL[process.platform];
  if (!fix) throw unavailable("this system has no sandbox", 'Run under WSL 2, or use permission "ask".');
  const root = realPath(await mkdtemp(join(privateTemp(), "probe-")));
  try {
    const folder = makePrivateFolder(join(root, "in"));
    const sandbox = {
      folder,
      temp: folder,
      writable: [folder],
      readOnly: [],
      hidden: [],
      visible: [],
      domains: [],
      allowsSockets: false,
      env,
    };
    const { file, args, ...options } = confined(sandbox, "echo > inside; echo > ../outside");
    const said = await new Promise<string>((resolve) =>
      execFile(file, args, { ...options, cwd: folder, timeout: PROBE_MS }, (_error, stdout, stderr) =>
        resolve(stderr || stdout),
      ),
    );
    if (!existsSync(join(folder, "inside")))
      throw unavailable(
        oneLine(said.replace("The sandbox could not start: ", ""), 400) || "it does not start",
        fix,
      );
    if (existsSync(join(root, "outside"))) throw unavailable("it lets a write through", fix);
  } finally {
    await removeFolder(root);
  }
}
