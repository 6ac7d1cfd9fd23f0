import { asObject, asText } from "../../agent/json.js";
import { HOOK_COMMAND, OUR_HOOK, WATCHED } from "../../api/protocol.js";
import { commandLine } from "../../system/platform.js";
import { openEdited } from "./edited-file.js";
import type { ServerEntry } from "./entry.js";
import { nodeAt, openJson, withFirst, without, withValue } from "./json-edit.js";

const HOOKS = "hooks";
const EVENTS = {
  // Spares a start on other servers' calls. Cursor may put the server's name before the tool's.
  afterMCPExecution: { timeout: 10, matcher: `^MCP:.*(${Object.values(WATCHED).join("|")})$` },
  // A night's wait. Cursor would otherwise wake a chat only five times.
  stop: { timeout: 24 * 3600, loop_limit: 100 },
};

/** Our hook's place among an event's, or -1. */
const indexIn = (hooks: unknown): number =>
  Array.isArray(hooks)
    ? hooks.findIndex((hook) => OUR_HOOK.test(asText(asObject(hook)["command"]) ?? ""))
    : -1;

/** Returns whether the file changed. */
export function addHooks(
  path: string,
  { command: node, args }: ServerEntry,
  home: string | undefined,
): boolean {
  const command = commandLine([node, ...args, HOOK_COMMAND, ...(home ? [home] : [])]);
  const file = openJson(path, HOOKS);
  let text = nodeAt(file.text, ["version"]) ? file.text : withValue(file.text, ["version"], 1);
  for (const [event, limits] of Object.entries(EVENTS)) {
    const [list, at] = [nodeAt(text, [HOOKS, event]), indexIn(file.members[event])];
    if (list && list.type !== "array")
      throw new Error(`${path} was left as it is: "${event}" is not a list. Correct that and try again.`);
    // A hook that is there keeps the user's own limits.
    const renewed = { command, ...("matcher" in limits && { matcher: limits.matcher }) };
    if (at >= 0)
      for (const [key, value] of Object.entries(renewed))
        text = withValue(text, [HOOKS, event, at, key], value);
    else
      text = list
        ? withFirst(text, list, { command, ...limits })
        : withValue(text, [HOOKS, event], [{ command, ...limits }]);
  }
  return file.save(text);
}

/** By the text alone: a file that holds none of ours need not be one that we can read. */
export const hasOurHooks = (path: string): boolean => OUR_HOOK.test(openEdited(path).text);

export function removeHooks(path: string): boolean {
  if (!hasOurHooks(path)) return false;
  const file = openJson(path, HOOKS);
  let { text } = file;
  for (const event of Object.keys(EVENTS)) {
    const at = indexIn(file.members[event]);
    if (at < 0) continue;
    text = without(text, [HOOKS, event, at]);
    if (nodeAt(text, [HOOKS, event])?.length === "[]".length) text = without(text, [HOOKS, event]);
  }
  return file.save(text);
}
