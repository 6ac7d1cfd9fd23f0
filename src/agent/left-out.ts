import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "../system/process/environment.js";
import { decodeText } from "../system/text.js";
import { asObject, asObjects, parseObject, type Json } from "./json.js";
import { settingsFiles, userHome } from "./user-settings.js";

function objectAt(path: string): Json {
  try {
    return parseObject(decodeText(readFileSync(path))) ?? {};
  } catch {
    return {};
  }
}

/** The names of what the user has set up for the CLI in a project, and a sandboxed task does without. */
export function leftOut(env: Environment, root: string): Record<"hooks" | "servers" | "plugins", string[]> {
  const files = settingsFiles(env, [root]);
  const own = objectAt(join(env["CLAUDE_CONFIG_DIR"] || userHome(env), ".claude.json"));
  const lists = [own, asObject(asObject(own["projects"])[root]), objectAt(join(root, ".mcp.json"))];
  const plugins = Object.fromEntries(
    files.flatMap(({ settings }) => Object.entries(asObject(settings["enabledPlugins"]))),
  );
  return {
    // By event and file, since a hook's command may hold a secret.
    hooks: files.flatMap(({ path, settings }) =>
      Object.entries(asObject(settings["hooks"]))
        .filter(([, hooks]) => asObjects(hooks).length > 0)
        .map(([event]) => `${event} in ${path}`),
    ),
    servers: [...new Set(lists.flatMap((list) => Object.keys(asObject(list["mcpServers"]))))],
    plugins: Object.keys(plugins).filter((name) => plugins[name]),
  };
}
