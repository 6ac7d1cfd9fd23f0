import type { Comparison, Side } from "../../workspace/comparison.js";

const WORD = /[A-Za-z_$][\w$]*/g;
const STRING = /("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`)/;
const IMPORT = /^\s*(import|from|use|export .* from)\b|\brequire\(|\bimport\(|^\s*\} from /;
const TITLE = /^\s*(test|it|describe|suite)\(/;

const wordsIn = (texts: (string | undefined)[]): Set<string> =>
  new Set(texts.flatMap((text) => text?.match(WORD) ?? []));

/**
 * Whether the tests changed only to follow a rename in the code: every old line is still there, but for names that
 * the code lost or gained. The starting tests then fail, and yet no expectation was rewritten.
 */
export async function followsRename(
  comparison: Comparison,
  code: string[],
  tests: string[],
): Promise<boolean> {
  const textsOf = (side: Side, paths: string[]): Promise<(string | undefined)[]> =>
    paths.reduce<Promise<(string | undefined)[]>>(
      async (texts, path) => [...(await texts), await comparison.read(side, path)],
      Promise.resolve([]),
    );
  const moves = (await comparison.renames()).filter(({ path }) => code.includes(path));
  const before = wordsIn([...(await textsOf("old", code)), ...moves.map(({ from }) => from)]);
  const after = wordsIn([...(await textsOf("new", code)), ...moves.map(({ path }) => path)]);
  const lost = new Set([...before].filter((word) => !after.has(word)));
  const gained = new Set([...after].filter((word) => !before.has(word)));
  const inPaths = wordsIn(moves.flatMap(({ from, path }) => [from, path]));

  const linesOf = async (side: Side): Promise<string[]> =>
    (await textsOf(side, tests)).flatMap((text = "") =>
      text
        .split("\n")
        .map((line) => line.trim())
        .filter(Boolean),
    );
  const [oldLines, newLines] = await Promise.all([linesOf("old"), linesOf("new")]);
  // A name that the tests keep using is no new name for a lost one.
  const renamed = new Set([...lost, ...[...gained].filter((word) => !wordsIn(oldLines).has(word))]);
  if (lost.size + moves.length === 0) return false;

  const plain = (line: string): string => {
    const hide = (text: string): string => text.replace(WORD, (word) => (renamed.has(word) ? "_" : word));
    if (IMPORT.test(line))
      return hide(line.replace(WORD, (word) => (inPaths.has(word) ? "" : word))).replace(/[./]/g, "");
    // Strings are what tests expect, but for their titles.
    const parts = line.replace(/^(async )?(def|fn|func) [tT]est\w*/, "test").split(STRING);
    return parts
      .map((part, at) => (at % 2 === 0 ? hide(part) : at === 1 && TITLE.test(line) ? "" : part))
      .join("");
  };
  const [was, is] = [oldLines.map(plain).sort(), newLines.map(plain).sort()];
  return was.length === is.length && was.every((line, at) => line === is[at]);
}
