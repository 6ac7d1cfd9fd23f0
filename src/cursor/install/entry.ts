import { cpSync, existsSync, realpathSync, rmSync } from "node:fs";
import { join, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { locateCli } from "../../agent/locate.js";
import { WORKSPACE_VARIABLE } from "../../api/protocol.js";
import { renameFile } from "../../system/disk.js";
import { homePath, openHome } from "../../system/home.js";
import { orNothing } from "../../system/or-nothing.js";
import { findExecutable, pathFolders } from "../../system/process/executables.js";
import { ownRelease, PACKAGE_URL } from "../../system/release.js";

export interface ServerEntry {
  type: "stdio";
  command: string;
  args: string[];
  env?: Record<string, string>;
}

export const PACKAGE_ROOT = fileURLToPath(PACKAGE_URL);

// Where npx, pnpm dlx, bunx and fnm keep what they may delete at any time.
const TEMPORARY = /[\\/](_npx|dlx(-\w+)?|bunx-[^\\/]*|fnm_multishells)[\\/]/;

/** Absolute paths throughout, since an editor's PATH is short. */
export function serverEntry(isForCursor: boolean): ServerEntry {
  const script = join(stablePackageRoot(), "dist", "index.js");
  if (!existsSync(script))
    throw new Error(`${script} is missing. Run "npm run build" in the checkout first.`);
  const settings = {
    // Cursor offers no roots, and does not start a global server in the project.
    [WORKSPACE_VARIABLE]: isForCursor ? "${workspaceFolder}" : undefined,
    CLAUDE_ORCHESTRATOR_CLAUDE: cliMissingFromEditorPath(),
    CLAUDE_ORCHESTRATOR_HOME: process.env["CLAUDE_ORCHESTRATOR_HOME"] && homePath(),
    CLAUDE_ORCHESTRATOR_MAX_PERMISSION: process.env["CLAUDE_ORCHESTRATOR_MAX_PERMISSION"],
  };
  const env = Object.entries(settings).filter((setting): setting is [string, string] => Boolean(setting[1]));
  return {
    type: "stdio",
    command: stableNodePath(),
    args: [script],
    env: env.length > 0 ? Object.fromEntries(env) : undefined,
  };
}

/** A link on PATH, such as Homebrew's, outlives an upgrade of Node; the versioned file behind it does not. */
function stableNodePath(): string {
  const onPath = findExecutable(
    "node",
    pathFolders(process.env).filter((folder) => !TEMPORARY.test(folder + sep)),
  );
  return onPath && realpathSync(onPath) === process.execPath ? onPath : process.execPath;
}

/** The package where it is, or a copy in the home if that is a cache. */
function stablePackageRoot(): string {
  const modulesAt = PACKAGE_ROOT.indexOf(`${sep}node_modules${sep}`);
  if (!TEMPORARY.test(PACKAGE_ROOT) || modulesAt < 0) return PACKAGE_ROOT;
  const copy = join(openHome(), "app", ownRelease().version);
  if (!existsSync(copy)) {
    const draft = `${copy}.draft`;
    rmSync(draft, { recursive: true, force: true });
    cpSync(join(PACKAGE_ROOT.slice(0, modulesAt), "node_modules"), join(draft, "node_modules"), {
      recursive: true,
      verbatimSymlinks: true,
    });
    renameFile(draft, copy);
  }
  return join(copy, PACKAGE_ROOT.slice(modulesAt));
}

/** The CLI that this terminal finds, if the editor would not find the same. */
function cliMissingFromEditorPath(): string | undefined {
  const locate = (env: typeof process.env): string | undefined =>
    orNothing(() => locateCli(env, process.cwd()));
  const here = locate(process.env);
  const isFoundAnyway = here === locate({ HOME: process.env["HOME"], PATH: "/usr/bin:/bin" });
  return here === undefined || isFoundAnyway ? undefined : TEMPORARY.test(here) ? realpathSync(here) : here;
}
