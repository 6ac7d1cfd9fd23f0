// A test file as a list of blocks, found by indentation, so that its versions can be compared in any language.

const TOKEN = /"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`[^`]*`|[\w$]+|\S/g;
const KINDS = [
  ["comment", /^(\/\/|#(?!\[))/],
  ["import", /^(import|from|use)\b|^(const|let|var) [^=]*= (await import|require)\(/],
  ["test", /^(test|it)\(|^((async )?def|fn|func) [tT]est/],
  ["group", /^(describe|suite|context)\(|^class (Test|\w+\(.*TestCase)/],
  ["definition", /^(export )?(async )?(def|function|const|class|func|fn) (?!pytest_)/],
] as const;
const DECORATOR = /^(@|#\[)/;
const CLOSER = /^[)\]}]/;

export interface Block {
  kind: (typeof KINDS)[number][0] | "other";
  /** Without layout, and without a test's title. */
  tokens: string[];
}

const kindOf = (line: string): Block["kind"] =>
  KINDS.find(([, pattern]) => pattern.test(line))?.[0] ?? "other";

function tokensOf(kind: Block["kind"], lines: string[]): string[] {
  const text = lines.join("\n").replace(/,(?=\s*[)\]}])/g, "");
  const untitled =
    kind === "test" || kind === "group"
      ? text.replace(/^(\w+\(\s*(["'`]).*?\2|(async )?(def|fn|func|class) [tT]est\w*)/m, "")
      : text;
  return untitled.match(TOKEN) ?? [];
}

/** A block is a statement with its decorators and its body. The members of a group are blocks of their own. */
export function blocksOf(text: string): Block[] {
  const blocks: { kind: Block["kind"]; indent: number; lines: string[] }[] = [];
  let decorators: string[] = [];
  for (const whole of text.split("\n")) {
    const [line, indent, open] = [whole.trim(), whole.search(/\S/), blocks.at(-1)];
    const kind = kindOf(line);
    if (line === "" || kind === "comment") continue;
    const isInside =
      open &&
      open.kind !== "group" &&
      (indent > open.indent || (indent === open.indent && CLOSER.test(line)));
    if (isInside && decorators.length === 0) open.lines.push(line);
    else if (DECORATOR.test(line) || (decorators.length > 0 && kind === "other")) decorators.push(line);
    else if (!CLOSER.test(line)) {
      blocks.push({ kind, indent, lines: [...decorators, line] });
      decorators = [];
    }
  }
  return blocks.map(({ kind, lines }) => ({ kind, tokens: tokensOf(kind, lines) }));
}
