import { isDeepStrictEqual } from "node:util";
import { asObject, type Json } from "../../agent/json.js";
import type { ServerEntry } from "./entry.js";
import { openJson, without, withValue } from "./json-edit.js";

export const SERVER_NAME = "claude-orchestrator";
const SERVERS = "mcpServers";
const AT = [SERVERS, SERVER_NAME];

const entryIn = (servers: Json): Json | undefined =>
  servers[SERVER_NAME] === undefined ? undefined : asObject(servers[SERVER_NAME]);

export const installedEntry = (path: string): Json | undefined => entryIn(openJson(path, SERVERS).members);

/** Returns whether the file changed. What the user added to our entry stays, and so does their ceiling. */
export function addServer(path: string, { env = {}, ...launch }: ServerEntry): boolean {
  const file = openJson(path, SERVERS);
  const entry = entryIn(file.members);
  let { text } = file;
  if (!entry) text = withValue(text, AT, { ...launch, env });
  else {
    for (const [key, value] of Object.entries(launch))
      if (!isDeepStrictEqual(entry[key], value)) text = withValue(text, [...AT, key], value);
    for (const [name, value] of Object.entries(env)) {
      const current = asObject(entry["env"])[name];
      if (current === undefined || (current !== value && name === "CLAUDE_ORCHESTRATOR_CLAUDE"))
        text = withValue(text, [...AT, "env", name], value);
    }
  }
  return file.save(text);
}

export function removeServer(path: string): boolean {
  const file = openJson(path, SERVERS);
  return file.save(without(file.text, AT));
}
