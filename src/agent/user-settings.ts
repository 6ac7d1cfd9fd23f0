import { parse } from "jsonc-parser";
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { rulePath } from "../system/platform.js";
import type { Environment } from "../system/process/environment.js";
import { decodeText } from "../system/text.js";
import { asObject, asTexts, type Json } from "./json.js";
import { formatRule, isShell, parseRule } from "./tool-rules.js";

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
  try {
    return [{ ...file, settings: asObject(parse(decodeText(readFileSync(file.path)))) }];
  } catch {
    return [];
  }
}

/** The environment as the CLI sees it: the variables in its settings go over those that it is started with. */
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

/** For every task. They go over the user's own settings. */
export const UNATTENDED_SETTINGS = {
  crossSessionInbound: "refuse",
  // With this on, the CLI would wait out a limit in silence and in its slot, and be taken to hang.
  env: { CLAUDE_CODE_RETRY_WATCHDOG: "0" },
};
