import {
  findNodeAtLocation,
  type Node,
  parseTree,
  type ParseError,
  printParseErrorCode,
  getNodeValue,
} from "jsonc-parser";

const lineAt = (text: string, offset: number): number => text.slice(0, offset).split(/\r\n|\r|\n/).length;

/** The line of the key or item at a path, or else of the nearest thing around it. */
export function lineOf(text: string, path: PropertyKey[]): number {
  const tree = parseTree(text, [], { allowTrailingComma: true });
  const node = tree && findNodeAtLocation(tree, path as (string | number)[]);
  if (node) return lineAt(text, (node.parent?.type === "property" ? node.parent : node).offset);
  return path.length > 0 ? lineOf(text, path.slice(0, -1)) : 1;
}

/** JSON as people write it: comments and trailing commas are fine. Nothing at all is `undefined`. Errors name the line. */
export function parseJsonc(text: string): unknown {
  const errors: ParseError[] = [];
  const tree = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [error] = errors;
  if (error) {
    const cause = printParseErrorCode(error.error)
      .replace(/(?<=.)[A-Z]/g, " $&")
      .toLowerCase();
    throw new Error(`line ${lineAt(text, error.offset)} is not valid JSON (${cause})`);
  }
  if (tree) refuseRepeatedKeys(tree, text);
  // Through JSON again, for objects with an ordinary prototype.
  return tree && JSON.parse(JSON.stringify(getNodeValue(tree)));
}

// Which of the two was meant cannot be known, and one may be a limit.
function refuseRepeatedKeys(node: Node, text: string): void {
  const seen = new Set<unknown>();
  for (const child of node.children ?? []) {
    const key: unknown = node.type === "object" ? child.children?.[0]?.value : undefined;
    if (key !== undefined && seen.has(key))
      throw new Error(`line ${lineAt(text, child.offset)} repeats the key ${JSON.stringify(key)}`);
    seen.add(key);
    refuseRepeatedKeys(child, text);
  }
}
