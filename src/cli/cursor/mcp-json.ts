import { isDeepStrictEqual } from "node:util";
import { createScanner, findNodeAtLocation, type Node, parseTree } from "jsonc-parser";
import { asObject, isObject, type Json } from "../../claude/json.js";
import { messageOf } from "../../task/failure.js";
import { parseJsonc } from "../../settings/jsonc.js";
import { type EditedFile, openEdited } from "./edited-file.js";
import type { ServerEntry } from "./entry.js";

// jsonc-parser finds the places. Its own `modify` is not used: it reformats neighbouring lines and drops their comments.

export const SERVER_NAME = "claude-orchestrator";
const SERVERS = "mcpServers";

function open(path: string): EditedFile & { entry?: Json } {
  try {
    const file = openEdited(path);
    const root = parseJsonc(file.text);
    if (root !== undefined && !isObject(root)) throw new Error("line 1 does not begin a JSON object");
    const servers = root?.[SERVERS];
    if (servers !== undefined && !isObject(servers)) throw new Error(`"${SERVERS}" is not an object`);
    return {
      ...file,
      entry: servers?.[SERVER_NAME] === undefined ? undefined : asObject(servers[SERVER_NAME]),
    };
  } catch (error) {
    throw new Error(`${path} was left as it is: ${messageOf(error)}. Correct that and try again.`, {
      cause: error,
    });
  }
}

export const installedEntry = (path: string): Json | undefined => open(path).entry;

/** Returns whether the file changed. What the user added to our entry stays, and so does their ceiling. */
export function addServer(path: string, { env = {}, ...launch }: ServerEntry): boolean {
  const file = open(path);
  const at = [SERVERS, SERVER_NAME];
  let { text } = file;
  if (!file.entry) text = set(text, at, Object.keys(env).length > 0 ? { ...launch, env } : launch);
  else {
    for (const [key, value] of Object.entries(launch))
      if (!isDeepStrictEqual(file.entry[key], value)) text = set(text, [...at, key], value);
    for (const [name, value] of Object.entries(env)) {
      const current = asObject(file.entry["env"])[name];
      if (current === undefined || (current !== value && name === "CLAUDE_ORCHESTRATOR_CLAUDE"))
        text = set(text, [...at, "env", name], value);
    }
  }
  if (text !== file.text) file.save(text);
  return text !== file.text;
}

export function removeServer(path: string): boolean {
  const file = open(path);
  const property = nodeAt(file.text, [SERVERS, SERVER_NAME])?.parent;
  if (property) file.save(without(file.text, property));
  return property !== undefined;
}

function nodeAt(text: string, path: string[]): Node | undefined {
  const root = parseTree(text, [], { allowTrailingComma: true });
  return root && findNodeAtLocation(root, path);
}

const indentAt = (text: string, offset: number): string =>
  /^[ \t]*/.exec(text.slice(text.lastIndexOf("\n", offset) + 1))?.[0] ?? "";

function set(text: string, path: string[], value: unknown): string {
  const eol = text.includes("\r\n") ? "\r\n" : "\n";
  const unit = /^([ \t]+)"/m.exec(text)?.[1] ?? "  ";
  const render = (indent: string): string => JSON.stringify(value, null, unit).replaceAll("\n", eol + indent);
  const node = nodeAt(text, path);
  if (node)
    return (
      text.slice(0, node.offset) + render(indentAt(text, node.offset)) + text.slice(node.offset + node.length)
    );
  const key = path.at(-1);
  if (key === undefined) return `${text.trim() ? text.trimEnd() + eol : ""}${render("")}${eol}`;
  const parent = nodeAt(text, path.slice(0, -1));
  if (parent?.type !== "object") return set(text, path.slice(0, -1), { [key]: value });

  // As the first property: then nothing that is there needs a comma.
  const outer = indentAt(text, parent.offset);
  const rest = text.slice(parent.offset + 1);
  const at = parent.offset + 1 + (/^[ \t]*\/\/[^\r\n]*/.exec(rest)?.[0].length ?? 0);
  const after = parent.children?.length ? "," : rest.startsWith("}") ? eol + outer : "";
  return `${text.slice(0, at)}${eol}${outer}${unit}${JSON.stringify(key)}: ${render(outer + unit)}${after}${text.slice(at)}`;
}

function without(text: string, property: Node): string {
  const commaAfter = (node: Node): number | undefined => {
    const scanner = createScanner(text, true);
    scanner.setPosition(node.offset + node.length);
    scanner.scan();
    return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
  };
  const siblings = property.parent?.children ?? [];
  const previous = siblings[siblings.indexOf(property) - 1];
  const comma = commaAfter(property) ?? (previous && commaAfter(previous));
  // Blanked first, so that the other offsets hold.
  const marked = comma === undefined ? text : `${text.slice(0, comma)}\0${text.slice(comma + 1)}`;
  const [before, after] = [marked.slice(0, property.offset), marked.slice(property.offset + property.length)];
  const endsItsLine = /^\0?[ \t]*\r?\n/.test(after);
  const followsComment = /\/\/[^\n]*\n[ \t]*$/.test(before);
  const head = endsItsLine || !followsComment ? before.replace(/\r?\n[ \t]*$/, "") : before;
  const tail = head.endsWith("{") && siblings.length === 1 ? after.replace(/^\0?\s*(?=\})/, "") : after;
  return (head + tail).replace("\0", "");
}
