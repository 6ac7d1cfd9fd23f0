// The CLI under permission "sandboxed". Its own sandbox holds its commands. Its other tools run outside that,
// so each call comes to us.
import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { realPath } from "../system/disk.js";
import { PLACEHOLDERS } from "../system/git/placeholders.js";
import { commandLine, expandHome } from "../system/platform.js";
import type { Environment } from "../system/process/environment.js";
import { outerEnvironment, preambleOf } from "../system/sandbox/confined.js";
import { secretsIn } from "../system/sandbox/credentials.js";
import { FIX_FOR_READ, remedyForHost, remedyForWrite } from "../system/sandbox/denials.js";
import { mayRead, maySearch, mayWrite } from "../system/sandbox/file-access.js";
import { filesystemOf, mayReach, networkOf, type Sandbox } from "../system/sandbox/policy.js";
import { shellWord } from "../system/text.js";
import type { ToolRequest } from "./cli-event.js";
import { asText } from "./json.js";
import { EDIT_TOOLS, fileOf, parseRule } from "./tools.js";
import {
  configDirectory,
  settingsFiles,
  UNATTENDED_SETTINGS,
  userHome,
  withSettingsEnv,
} from "./user-settings.js";

const RULED_TOOLS = ["Read", "Grep", "Glob", "Edit", "Write", "NotebookEdit", "WebFetch", "Agent"];
export const SANDBOXED_TOOLS = ["Bash", ...RULED_TOOLS];

/** The user's settings that a sandboxed CLI needs in order to log in and to choose a model. */
const CARRIED = [
  "apiKeyHelper",
  "awsAuthRefresh",
  "awsCredentialExport",
  "gcpAuthRefresh",
  "model",
  "effortLevel",
  "attribution",
];

/** The sandbox, with read access to the CLI's own files that its commands need. */
export function withCliFiles(sandbox: Sandbox, cli: string, directory: string, session: string): Sandbox {
  const env = withSettingsEnv(sandbox.env, settingsFiles(sandbox.env, []));
  const config = realPath(configDirectory(env));
  // Where the CLI puts a tool's output that is too long to show.
  const outputs = join(config, "projects", directory.replace(/[^a-zA-Z0-9]/g, "-"), session, "tool-results");
  // The CLI runs this file's text before each command, inside the sandbox.
  const preamble = join(sandbox.notes, "preamble.sh");
  const users = env["CLAUDE_ENV_FILE"] ? `. ${shellWord(env["CLAUDE_ENV_FILE"])}\n` : "";
  writeFileSync(preamble, users + preambleOf({ ...sandbox, env }));
  return {
    ...sandbox,
    env: { ...env, CLAUDE_ENV_FILE: preamble },
    visible: [
      ...sandbox.visible,
      ...[realPath(cli), join(config, "shell-snapshots"), realPath(join(config, "skills")), outputs],
    ],
  };
}

export function sandboxArgs(sandbox: Sandbox, deny: string[], tools: string[]): string[] {
  const { env } = sandbox;
  const [users] = settingsFiles(env, []);
  // `git clean` and `git stash -u` remove these. The CLI would then put files there, which `git add -A` takes.
  const restore = `${commandLine(["mkdir", ...PLACEHOLDERS.map((name) => join(sandbox.folder, name))])} 2>/dev/null; true`;
  const settings = {
    ...Object.fromEntries(CARRIED.map((key) => [key, users?.settings[key]])),
    ...UNATTENDED_SETTINGS,
    permissions: { deny, ask: RULED_TOOLS },
    hooks: { PreToolUse: [{ matcher: "Bash", hooks: [{ type: "command", command: restore }] }] },
    sandbox: {
      enabled: true,
      failIfUnavailable: true,
      allowUnsandboxedCommands: false,
      network: { ...networkOf(sandbox), strictAllowlist: true },
      filesystem: filesystemOf(sandbox),
      credentials: { envVars: secretsIn(env).map((name) => ({ name, mode: "deny" })) },
    },
  };
  return [
    // A settings file can widen the sandbox, and its hooks and MCP servers run outside it.
    ...["--setting-sources=", "--strict-mcp-config", "--permission-mode", "default"],
    ...["--settings", JSON.stringify(settings), `--tools=${tools.join(",")}`],
  ];
}

export const sandboxEnvironment = (sandbox: Sandbox): Environment => ({
  ...outerEnvironment(sandbox),
  // For these it would run git, or write, outside the sandbox.
  CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS: "1",
  CLAUDE_CODE_DISABLE_AUTO_MEMORY: "1",
});

/** If the sandbox forbids a tool call, advice on how to allow it. Otherwise undefined. */
export function sandboxObjection(
  { tool, input }: ToolRequest,
  sandbox: Sandbox,
  directory: string,
): string | undefined {
  const whole = (path = "."): string => resolve(directory, expandHome(path.trim(), userHome(sandbox.env)));
  switch (parseRule(tool).tool) {
    case "Bash":
    case "StructuredOutput":
      return undefined;
    case "Agent":
      return input["isolation"] ? "Its subagents work in its own folder: leave isolation out." : undefined;
    case "WebFetch": {
      const url = URL.parse(asText(input["url"]) ?? "");
      return url && mayReach(sandbox.domains, url.hostname, url.port || "443")
        ? undefined
        : remedyForHost(url?.host ?? "").fix;
    }
    case "Read":
      return mayRead(sandbox, whole(fileOf(input))) ? undefined : FIX_FOR_READ;
    case "Grep":
    case "Glob": {
      const base = whole(asText(input["path"]));
      const pattern = tool === "Glob" ? (asText(input["pattern"]) ?? "") : "";
      const start = resolve(base, pattern.replace(/[^/]*[*?[{].*$/s, ""));
      return maySearch(sandbox, start)
        ? undefined
        : `A search there would include closed folders. ${FIX_FOR_READ}`;
    }
    default: {
      const path = whole(fileOf(input));
      return EDIT_TOOLS.includes(tool) && mayWrite(sandbox, path)
        ? undefined
        : remedyForWrite(sandbox, path).fix;
    }
  }
}
