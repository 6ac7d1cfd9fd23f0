// What `init` and `doctor` say of the sandbox.
import { requireSandbox } from "../agent/ask-cli.js";
import { locateCli } from "../agent/locate.js";
import { leftOut } from "../agent/user-settings.js";
import { ConfigFile } from "../daemon/settings/config-file.js";
import { realPath } from "../system/disk.js";
import { enclosingRoot } from "../system/git/repository.js";
import { homePath } from "../system/home.js";
import { orNothing } from "../system/or-nothing.js";
import { withLoginPath } from "../system/process/login-shell.js";
import { NoSandbox } from "../system/sandbox/probe.js";
import { someOf } from "../system/text.js";
import { ceilingFor } from "../task/ceiling.js";
import { stricter, type Permission } from "../task/options.js";
import { fail, ok, warn, type Finding } from "./finding.js";
import { projectFileHere } from "./project.js";

const { env } = process;

/** The level that the settings choose for a task here. Without one it gets the sandbox, or "ask" where there is none. */
function chosenLevel(): Permission | undefined {
  // Other checks report a fault in these files.
  const settings = orNothing(() => new ConfigFile(homePath()).strict());
  const ceiling = settings && orNothing(() => ceilingFor(settings, env));
  const levels = [
    settings?.defaults.permission,
    orNothing(projectFileHere)?.defaults.permission,
    ceiling === "full" ? undefined : ceiling,
  ].filter((level) => level !== undefined);
  return levels.length > 0 ? levels.reduce(stricter) : undefined;
}

export const userCheck = (): Finding => {
  if (process.getuid?.() !== 0 || env["IS_SANDBOX"] === "1") return ok("may use every permission");
  const finding = 'root, for whom the CLI refuses permission "full"';
  return chosenLevel() === "full"
    ? warn(finding, "Take permission out of your settings to use the sandbox, or run as an ordinary user.")
    : ok(`${finding}; the other levels work`);
};

export async function sandboxCheck(): Promise<Finding> {
  const level = chosenLevel();
  const isUsed = (level ?? "sandboxed") === "sandboxed";
  const unused = `your settings choose permission "${level}"`;
  try {
    const cli = orNothing(() => locateCli(env, process.cwd()));
    await requireSandbox(await withLoginPath(env), cli);
    return ok(isUsed ? "works, and tasks run in it" : `works, but ${unused}`);
  } catch (error) {
    if (!(error instanceof NoSandbox)) throw error;
    const finding = `cannot start: ${error.reason}`;
    if (!isUsed) return ok(`${finding}. It is not needed, since ${unused}`);
    return level
      ? fail(`${finding}. Your settings ask for it, so no task starts`, error.fix)
      : warn(
          `${finding}. So tasks ask before each command, and plans are refused`,
          `${error.fix} Or let subagents do whatever you can, with "permission": "full" under defaults in config.json or the project file.`,
        );
  }
}

export function leftOutCheck(): Finding {
  if ((chosenLevel() ?? "sandboxed") !== "sandboxed") return ok("nothing, since tasks are not sandboxed");
  const here = realPath(process.cwd());
  const { hooks, servers, plugins } = leftOut(env, enclosingRoot(here) ?? here);
  const lists = Object.entries({ hooks, "MCP servers": servers, plugins })
    .filter(([, names]) => names.length > 0)
    .map(([kind, names]) => `${kind}: ${someOf(names, 20)}`);
  return lists.length === 0
    ? ok("no hook, MCP server or plugin of yours")
    : warn(
        ["sandboxed tasks do without these, which would run outside the sandbox", ...lists].join("\n"),
        'Put what a hook checks into verify. Give permission "ask" or "full" to a task that needs one of them.',
      );
}
