// jsonc-parser finds the places. Its own `modify` is not used: it reformats neighbouring lines and drops their comments.
import { createScanner, findNodeAtLocation, parseTree, type Node } from "jsonc-parser";
import { asObject, isObject, type Json } from "../../agent/json.js";
import { parseJsonc } from "../../daemon/settings/jsonc.js";
import { messageOf } from "../../system/failure.js";
import { openEdited, type EditedFile } from "./edited-file.js";

type Path = (string | number)[];

/** A file that holds a JSON object, whose member `section` is one too. Any other is left alone. */
export function openJson(path: string, section: string): EditedFile & { members: Json } {
  try {
    const file = openEdited(path);
    const root = parseJsonc(file.text);
    if (root !== undefined && !isObject(root)) throw new Error("line 1 does not begin a JSON object");
    if (root?.[section] !== undefined && !isObject(root[section]))
      throw new Error(`"${section}" is not an object`);
    return { ...file, members: asObject(root?.[section]) };
  } catch (error) {
    throw new Error(`${path} was left as it is: ${messageOf(error)}. Correct that and try again.`, {
      cause: error,
    });
  }
}

export function nodeAt(text: string, path: Path): Node | undefined {
  const root = parseTree(text, [], { allowTrailingComma: true });
  return root && findNodeAtLocation(root, path);
}

const indentAt = (text: string, offset: number): string =>
  /^[ \t]*/.exec(text.slice(text.lastIndexOf("\n", offset) + 1))?.[0] ?? "";
const eolOf = (text: string): string => (text.includes("\r\n") ? "\r\n" : "\n");
const unitOf = (text: string): string => /^([ \t]+)"/m.exec(text)?.[1] ?? "  ";
const render = (text: string, value: unknown, indent: string): string =>
  JSON.stringify(value, null, unitOf(text)).replaceAll("\n", eolOf(text) + indent);

export function withValue(text: string, path: Path, value: unknown): string {
  const node = nodeAt(text, path);
  if (node)
    return (
      text.slice(0, node.offset) +
      render(text, value, indentAt(text, node.offset)) +
      text.slice(node.offset + node.length)
    );
  const key = path.at(-1);
  if (key === undefined)
    return `${text.trim() ? text.trimEnd() + eolOf(text) : ""}${render(text, value, "")}${eolOf(text)}`;
  const parent = nodeAt(text, path.slice(0, -1));
  return parent?.type === "object"
    ? withFirst(text, parent, value, `${JSON.stringify(key)}: `)
    : withValue(text, path.slice(0, -1), { [key]: value });
}

/** Inserts as the first member of an object or a list, so that no existing line needs a comma. */
export function withFirst(text: string, parent: Node, value: unknown, label = ""): string {
  const outer = indentAt(text, parent.offset);
  const inner = outer + unitOf(text);
  const rest = text.slice(parent.offset + 1);
  const at = parent.offset + 1 + (/^[ \t]*\/\/[^\r\n]*/.exec(rest)?.[0].length ?? 0);
  const after = parent.children?.length ? "," : /^[}\]]/.test(rest) ? eolOf(text) + outer : "";
  return `${text.slice(0, at)}${eolOf(text)}${inner}${label}${render(text, value, inner)}${after}${text.slice(at)}`;
}

/** The text without the property or the item at a path. */
export function without(text: string, path: Path): string {
  const value = nodeAt(text, path);
  const member = value?.parent?.type === "property" ? value.parent : value;
  if (!member) return text;
  const commaAfter = (node: Node): number | undefined => {
    const scanner = createScanner(text, true);
    scanner.setPosition(node.offset + node.length);
    scanner.scan();
    return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
  };
  const siblings = member.parent?.children ?? [];
  const previous = siblings[siblings.indexOf(member) - 1];
  const comma = commaAfter(member) ?? (previous && commaAfter(previous));
  // Blanked first, so that the other offsets hold.
  const marked = comma === undefined ? text : `${text.slice(0, comma)}\0${text.slice(comma + 1)}`;
  const [before, after] = [marked.slice(0, member.offset), marked.slice(member.offset + member.length)];
  const endsItsLine = /^\0?[ \t]*\r?\n/.test(after);
  const followsComment = /\/\/[^\n]*\n[ \t]*$/.test(before);
  const head = endsItsLine || !followsComment ? before.replace(/\r?\n[ \t]*$/, "") : before;
  const tail = /[{[]$/.test(head) && siblings.length === 1 ? after.replace(/^\0?\s*(?=[}\]])/, "") : after;
  return (head + tail).replace("\0", "");
}
