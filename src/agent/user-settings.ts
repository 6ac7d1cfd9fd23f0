import { parse } from "jsonc-parser";
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { orNothing } from "../system/or-nothing.js";
import { rulePath } from "../system/platform.js";
import type { Environment } from "../system/process/environment.js";
import { decodeText } from "../system/text.js";
import { asObject, asObjects, asTexts, parseObject, type Json } from "./json.js";
import { formatRule, isShell, parseRule } from "./tools.js";

export const userHome = (env: Environment): string => env["HOME"] ?? env["USERPROFILE"] ?? homedir();

export const configDirectory = (env: Environment): string =>
  env["CLAUDE_CONFIG_DIR"] || join(userHome(env), ".claude");

export interface SettingsFile {
  path: string;
  /** What a rule's leading `/` stands for. */
  base: string;
  settings: Json;
}

/** The CLI's settings files that apply to these directories. */
export function settingsFiles(env: Environment, directories: string[]): SettingsFile[] {
  const user = { path: join(configDirectory(env), "settings.json"), base: configDirectory(env) };
  const project = [...new Set(directories)].flatMap((base) =>
    ["settings.json", "settings.local.json"].map((name) => ({ path: join(base, ".claude", name), base })),
  );
  return [user, ...project].flatMap(read);
}

function read(file: Omit<SettingsFile, "settings">): SettingsFile[] {
  const settings = orNothing(() => asObject(parse(decodeText(readFileSync(file.path)))));
  return settings ? [{ ...file, settings }] : [];
}

/** The environment as the CLI sees it: the variables in its settings override those that it is started with. */
export const withSettingsEnv = (env: Environment, files: SettingsFile[]): Environment => ({
  ...env,
  ...Object.fromEntries(
    files
      .flatMap(({ settings }) => Object.entries(asObject(settings["env"])))
      .map(([name, value]) => [name, String(value)]),
  ),
});

/** The user's own rules of one kind, with paths that mean the same from any settings source. */
export const userRules = (files: SettingsFile[], kind: "deny" | "ask"): string[] =>
  files.flatMap(({ base, settings }) =>
    asTexts(asObject(settings["permissions"])[kind]).map((text) => {
      const { tool, scope } = parseRule(text);
      const isAnchored = !isShell(tool) && scope !== undefined && /^\/(?!\/)/.test(scope);
      return isAnchored ? formatRule({ tool, scope: rulePath(base) + scope }) : text;
    }),
  );

const MANAGED_SETTINGS: Partial<Record<NodeJS.Platform, string>> = {
  darwin: "/Library/Application Support/ClaudeCode/managed-settings.json",
  win32: "C:\\Program Files\\ClaudeCode\\managed-settings.json",
};

/** The setting, if any, that switches off the hooks which `/goal` needs. The most specific file decides. */
export function hooksSwitchedOff(
  env: Environment,
  directory: string,
): { key: string; path: string } | undefined {
  const managed = read({
    path: MANAGED_SETTINGS[process.platform] ?? "/etc/claude-code/managed-settings.json",
    base: "/",
  });
  const policy = managed.find(({ settings }) => settings["allowManagedHooksOnly"] === true);
  if (policy) return { key: "allowManagedHooksOnly", path: policy.path };
  const deciding = [...settingsFiles(env, [directory]), ...managed].findLast(
    ({ settings }) => "disableAllHooks" in settings,
  );
  return deciding?.settings["disableAllHooks"] === true
    ? { key: "disableAllHooks", path: deciding.path }
    : undefined;
}

/** Settings for every task. They override the user's own. */
export const UNATTENDED_SETTINGS = {
  crossSessionInbound: "refuse",
  // With this on, the CLI would wait out a usage limit silently, holding its slot, and we would think it had hung.
  env: { CLAUDE_CODE_RETRY_WATCHDOG: "0" },
};

const objectAt = (path: string): Json => orNothing(() => parseObject(decodeText(readFileSync(path)))) ?? {};

/** The user's hooks, MCP servers and plugins for a project. A sandboxed task runs without them. */
export function leftOut(env: Environment, root: string): Record<"hooks" | "servers" | "plugins", string[]> {
  const files = settingsFiles(env, [root]);
  const own = objectAt(join(env["CLAUDE_CONFIG_DIR"] || userHome(env), ".claude.json"));
  const lists = [own, asObject(asObject(own["projects"])[root]), objectAt(join(root, ".mcp.json"))];
  const plugins = Object.fromEntries(
    files.flatMap(({ settings }) => Object.entries(asObject(settings["enabledPlugins"]))),
  );
  return {
    // Named by event and file, since a hook's command may hold a secret.
    hooks: files.flatMap(({ path, settings }) =>
      Object.entries(asObject(settings["hooks"]))
        .filter(([, hooks]) => asObjects(hooks).length > 0)
        .map(([event]) => `${event} in ${path}`),
    ),
    servers: [...new Set(lists.flatMap((list) => Object.keys(asObject(list["mcpServers"]))))],
    plugins: Object.keys(plugins).filter((name) => plugins[name]),
  };
}
