import type { Comparison, Side } from "../../work/comparison.js";
import { type Block, blocksOf } from "./test-blocks.js";

const WORD = /[A-Za-z_$][\w$]*/g;
const COMMENT = /(^|\s)(\/\/|# |\/?\* ).*/gm;
// Literal values are what a test expects, so a change to one never counts as following a rename.
const VALUE =
  /^(true|false|null|undefined|NaN|Infinity|True|False|None|nil|(Type|Range|Syntax|Value|Key|Index|Runtime)?Error|Exception)$/;

/** The names that the code lost and gained, and the words in the paths of the files that moved. */
interface Renames {
  lost: Set<string>;
  gained: Set<string>;
  inPaths: Set<string>;
}

const NO_RENAMES: Renames = { lost: new Set(), gained: new Set(), inPaths: new Set() };

/**
 * Whether the tests changed only to follow a rename or a move in the code, and to add tests.
 * The starting tests then fail, and yet no expectation was rewritten.
 */
export async function followsRename(
  comparison: Comparison,
  code: string[],
  tests: string[],
): Promise<boolean> {
  const renames = await renamesIn(comparison, code);
  const [was, is] = [await blocksIn(comparison, "old", tests), await blocksIn(comparison, "new", tests)];
  if (!was || !is) return false;
  // Only a name that the starting tests use can be why they fail.
  const isUsed = was.some(({ tokens }) => wordsOf(tokens.join(" ")).some((word) => renames.lost.has(word)));
  return isUsed && keepsAll(was, is, renames);
}

/** Whether these files kept all that they had, and gained only tests, imports and definitions. */
export async function onlyAdds(comparison: Comparison, tests: string[]): Promise<boolean> {
  const [was, is] = [await blocksIn(comparison, "old", tests), await blocksIn(comparison, "new", tests)];
  return Boolean(was && is && keepsAll(was, is, NO_RENAMES));
}

// A test that replaces something may hide a failure of the others.
const REPLACES = /\. [\w$]+ = [^=]|\] = [^=]|patch|mock|stub|spy|setattr|defineProperty|assign|\bglobal/i;

/**
 * How many tests these files gained, if they kept all that they had and gained nothing that could change the
 * outcome of an old test.
 */
export async function addedTestsIn(comparison: Comparison, tests: string[]): Promise<number | undefined> {
  let count = 0;
  for (const path of tests) {
    const [was, is] = [await blocksIn(comparison, "old", [path]), await blocksIn(comparison, "new", [path])];
    if (!was || !is || !keepsAll(was, is, NO_RENAMES) || !keepsImports(was, is)) return undefined;
    const known = new Set(was.map(({ tokens }) => tokens.join(" ")));
    if (is.map(({ tokens }) => tokens.join(" ")).some((text) => !known.has(text) && REPLACES.test(text)))
      return undefined;
    const testsIn = (blocks: Block[]): number =>
      blocks.filter(({ kind, tokens }) => kind === "test" || tokens.slice(0, 3).join("") === "#[test").length;
    count += testsIn(is) - testsIn(was);
  }
  return count;
}

/** Whether each name that the old tests use still comes from the same place. */
function keepsImports(was: Block[], is: Block[]): boolean {
  const imports = (blocks: Block[]): string[][] =>
    blocks.flatMap(({ kind, tokens }) => (kind === "import" ? [tokens] : []));
  const used = new Set(
    was.flatMap(({ kind, tokens }) => (kind === "import" ? [] : wordsOf(tokens.join(" ")))),
  );
  const isFresh = (token: string): boolean => was.length === 0 || (token !== "*" && !used.has(token));
  const left = imports(is);
  for (const old of imports(was)) {
    const at = left.findIndex((now) => old.every((token) => now.includes(token)));
    if (at < 0) return false;
    left[at] = left[at]?.filter((token) => !old.includes(token)) ?? [];
  }
  return left.flat().every(isFresh);
}

const wordsOf = (text = ""): string[] => text.match(WORD) ?? [];

function countWords(text = ""): Map<string, number> {
  const counts = new Map<string, number>();
  for (const word of wordsOf(text.replace(COMMENT, "")))
    if (!VALUE.test(word)) counts.set(word, (counts.get(word) ?? 0) + 1);
  return counts;
}

/** Words are counted file by file, since an old name may live on in a changelog or another module. */
async function renamesIn(comparison: Comparison, code: string[]): Promise<Renames> {
  const moves = await comparison.renames();
  const inPaths = new Set(moves.flatMap(({ from, path }) => wordsOf(`${from} ${path}`)));
  const [lost, gained] = [new Set<string>(), new Set<string>()];
  for (const path of code.filter((path) => !moves.some(({ from }) => from === path))) {
    const from = moves.find((move) => move.path === path)?.from ?? path;
    const [was, is] = [await comparison.read("old", from), await comparison.read("new", path)];
    const before = countWords(was && `${from}\n${was}`);
    const after = countWords(is && `${path}\n${is}`);
    for (const [word, count] of before) if (count > (after.get(word) ?? 0)) lost.add(word);
    for (const [word, count] of after) if (count > (before.get(word) ?? 0)) gained.add(word);
  }
  return { lost, gained, inPaths };
}

/** Nothing if a file cannot be read, since it may then hide anything. */
async function blocksIn(comparison: Comparison, side: Side, paths: string[]): Promise<Block[] | undefined> {
  const exists = new Set(await comparison.paths(side));
  const blocks: Block[][] = [];
  for (const path of paths.filter((path) => exists.has(path))) {
    const text = await comparison.read(side, path);
    if (text === undefined) return undefined;
    blocks.push(blocksOf(text));
  }
  return blocks.flat();
}

function keepsAll(was: Block[], is: Block[], renames: Renames): boolean {
  const added = is.filter(({ kind }) => kind !== "import");
  for (const old of was.filter(({ kind }) => kind !== "import")) {
    const at = added.findIndex((block) => isSame(old.tokens, block.tokens, renames));
    if (at < 0) return false;
    added.splice(at, 1);
  }
  const known = new Set(was.flatMap(({ tokens }) => tokens));
  // A new definition of a name that the old tests use would replace what they test.
  const isHarmless = ({ kind, tokens }: Block): boolean =>
    kind === "definition" ? !known.has(nameOf(tokens)) && !tokens.includes("autouse") : kind !== "other";
  return added.every(isHarmless);
}

const nameOf = (tokens: string[]): string =>
  tokens[tokens.findIndex((token) => /^(def|function|const|class|func|fn)$/.test(token)) + 1] ?? "";

function isSame(was: string[], is: string[], { lost, gained, inPaths }: Renames): boolean {
  // Other strings are what tests expect.
  const isPath = (token: string): boolean => /^["'`].*\w[./]\w/.test(token);
  const unmoved = (path: string): string => path.replace(WORD, (word) => (inPaths.has(word) ? "_" : word));
  const follows = (old: string, now = ""): boolean =>
    old === now || (lost.has(old) && gained.has(now)) || (isPath(old) && unmoved(old) === unmoved(now));
  return was.length === is.length && was.every((token, at) => follows(token, is[at]));
}
