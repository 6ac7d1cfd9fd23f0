import { spawn } from "node:child_process";
import { userInfo } from "node:os";
import { delimiter, dirname } from "node:path";
import { signal } from "./end-strays.js";
import { pathFolders, pathKey } from "./executables.js";
import type { Environment } from "./marker.js";

const PROBE_MS = 5000;
const SYSTEM_FOLDER = /^(\/usr(\/local)?)?\/(s?bin|games)$|^\/snap\/bin$/;

const probes = new Map<string, Promise<string[]>>();

/** After "command not found": the user may install the tool and try again. */
export const forgetLoginPaths = (): void => probes.clear();

/** Adds the login shell's PATH, which an editor started from a desktop lacks, and Node's own folder. */
export async function withLoginPath(env: Environment): Promise<Environment> {
  const own = pathFolders(env);
  const login = process.platform === "win32" ? [] : await loginPath(env);
  // A PATH that someone chose keeps its order; a bare system one yields to the user's tools.
  const folders = own.every((folder) => SYSTEM_FOLDER.test(folder)) ? [...login, ...own] : [...own, ...login];
  return { ...env, [pathKey(env)]: [...new Set([...folders, dirname(process.execPath)])].join(delimiter) };
}

function loginPath(env: Environment): Promise<string[]> {
  const shell = env["SHELL"] ?? accountShell();
  const key = JSON.stringify([shell, env["HOME"], env["PATH"]]);
  const known = probes.get(key) ?? probe(shell, env).catch(() => []);
  probes.set(key, known);
  return known;
}

function accountShell(): string {
  try {
    const { shell } = userInfo();
    return shell?.endsWith("sh") ? shell : "/bin/sh";
  } catch {
    return "/bin/sh";
  }
}

// Interactive too, since nvm installs itself in the rc file. The tags mark PATH off from whatever that file prints.
const probe = (shell: string, env: Environment): Promise<string[]> =>
  new Promise((resolve) => {
    const child = spawn(shell, ["-i", "-l", "-c", "echo '<path>'; /usr/bin/printenv PATH; echo '</path>'"], {
      env,
      cwd: "/",
      detached: true,
      stdio: ["ignore", "pipe", "ignore"],
    });
    let output = "";
    const deadline = setTimeout(() => {
      if (child.pid !== undefined) signal(-child.pid, "SIGKILL");
      finish([]);
    }, PROBE_MS);
    const finish = (folders: string[]): void => {
      child.stdout.destroy();
      resolve(folders);
    };
    child.stdout.setEncoding("utf8").on("data", (text: string) => {
      output = (output + text).slice(-65_536);
      const path = /<path>\r?\n(.*?)\r?\n<\/path>/s.exec(output)?.[1];
      if (path !== undefined) finish(path.split(delimiter).filter((folder) => folder.startsWith("/")));
    });
    child
      .on("error", () => undefined)
      .on("close", () => {
        clearTimeout(deadline);
        finish([]);
      });
  });
