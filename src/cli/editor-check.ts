import { homedir } from "node:os";
import { join } from "node:path";
import { asObject, type Json } from "../agent/json.js";
import { isOlder, OLDEST_CLI, UPDATE_HINT } from "../agent/version.js";
import { configPath } from "../cursor/install/files.js";
import { installedEntry } from "../cursor/install/mcp-json.js";
import { greetingFor } from "../daemon/client/dial.js";
import { hooksIn } from "../daemon/guidance.js";
import { openHome } from "../system/home.js";
import type { Environment } from "../system/process/environment.js";
import { isImportable, keysIn } from "../system/process/login-shell.js";
import { someOf } from "../system/text.js";
import { withDaemon } from "./daemon-control.js";
import { fail, ok, warn, type Finding } from "./finding.js";

/** All that Cursor passes on of its own environment. Windows has another list, and no login shell. */
const PASSED = /^(HOME|LOGNAME|PATH|SHELL|TERM|USER|TMPDIR)$/;
const DESKTOP_PATH = "/usr/local/bin:/usr/bin:/bin";

function environmentUnderCursor(entry: Json | undefined): Environment {
  const { env } = process;
  const own = Object.entries(asObject(entry?.["env"])).map(([name, value]): [string, string] => [
    name,
    String(value)
      .replaceAll("${workspaceFolder}", process.cwd())
      .replaceAll("${userHome}", homedir())
      .replace(/\$\{env:(\w+)\}/g, (_, other: string) => env[other] ?? ""),
  ]);
  const isPassed = (name: string): boolean =>
    process.platform === "win32"
      ? !isImportable(name) && !/^(ANTHROPIC|CLAUDE)_/.test(name)
      : PASSED.test(name);
  return {
    ...Object.fromEntries(Object.entries(env).filter(([name]) => isPassed(name))),
    ...(process.platform !== "win32" && { PATH: DESKTOP_PATH }),
    ...Object.fromEntries(own),
  };
}

/** The CLI and its login as a task from Cursor would find them. */
export async function editorCheck(): Promise<Finding> {
  const path = [true, false].map(configPath).find((file) => installedEntry(file));
  if (!path) return ok("not tried, since Cursor has no entry");
  const env = environmentUnderCursor(installedEntry(path));
  const home =
    env["CLAUDE_ORCHESTRATOR_HOME"]?.replace(/^~/, homedir()) ?? join(homedir(), ".claude-orchestrator");
  if ([homedir(), process.cwd()].some((folder) => hooksIn(folder, home, homedir()) === "broken"))
    return fail(
      "Cursor's hooks are incomplete, or point to another package or home",
      "Run `claude-orchestrator install --hooks` again.",
    );
  // The daemon is asked, since a background process can be denied what a terminal gets, such as the Keychain.
  const answer = await withDaemon(() => greetingFor(openHome(), "examine", env));
  if (answer?.daemon !== "examined")
    return warn("the daemon did not answer", "Run `claude-orchestrator daemon stop`, and try again.");
  const { imported, cli, version, login, problem, loginFault } = answer.examination;
  if (loginFault)
    return fail(loginFault, "Make your shell's profile quicker, or keep it from waiting for input.");
  if (!version)
    return fail(
      `started by Cursor: ${problem ?? `${cli} does not run`}`,
      "Run `claude-orchestrator install` in a terminal where claude works.",
    );
  if (isOlder(version, OLDEST_CLI))
    return fail(`started by Cursor, it finds ${version} at ${cli}`, UPDATE_HINT);
  const keys = keysIn(process.env).filter((name) => !env[name]);
  if (!login)
    return fail(
      `started by Cursor, the CLI is not logged in${keys.length > 0 ? `: Cursor does not pass ${someOf(keys)}, and no key is taken from your shell` : ""}`,
      `Run \`claude auth login\`. Or put a key under "env" in ${path}; if macOS denies the Keychain, one from \`claude setup-token\` as CLAUDE_CODE_OAUTH_TOKEN.`,
    );
  const lost = Object.keys(process.env).filter(
    (name) => isImportable(name) && name !== "SSH_AUTH_SOCK" && !(name in env) && !imported.includes(name),
  );
  const text = `started by Cursor: ${version}, logged in (${login})${imported.length > 0 ? `, with your login shell's ${someOf(imported)}` : ""}`;
  return lost.length > 0
    ? warn(
        `${text}, but without this terminal's ${someOf(lost)}`,
        `Export it in your shell's profile, or put it under "env" in ${path}.`,
      )
    : ok(text);
}
