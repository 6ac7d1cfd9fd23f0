import { posix } from "node:path";
import { globMatcher } from "../../system/globs.js";
import type { Comparison } from "../../work/comparison.js";

// What defines a check: the runner's settings, and the scripts that the command calls, followed as far as their text shows.

const RUNNER_FILES = globMatcher([
  "{pytest.ini,.pytest.ini,pytest.toml,tox.ini,noxfile.py,.coveragerc}",
  // Python loads these unasked, or in place of the runner.
  "{sitecustomize.py,usercustomize.py,*.pth,pytest.py,unittest.py}",
  "**/{pytest,unittest}/__{init,main}__.py",
  "{.mocharc*,mocha.opts,.taprc,node.config.json,.npmrc}",
  "{jest,vitest,playwright,ava}.{config,workspace,setup}.*",
  "**/.cargo/config*",
  "nextest.toml",
]);

/** A conftest.py with none of these holds only fixtures that tests ask for, and is one of the tests. */
const STEERS_PYTEST = /\bpytest_\w+|collect_ignore|autouse|import \*/;
const isConftest = (path: string): boolean => posix.basename(path) === "conftest.py";

/** Settings that count only where the command runs their tool. */
const TOOL_FILES: [tool: RegExp, files: (path: string) => boolean][] = [
  [/\bmake\b/, globMatcher(["Makefile", "makefile", "GNUmakefile", "*.mk"])],
  [/\bjust\b/, globMatcher(["justfile", "Justfile"])],
  [/\btsc\b/, globMatcher(["tsconfig*.json"])],
  [/\beslint\b/, globMatcher(["eslint.config.*", ".eslintrc*", ".eslintignore"])],
  [/\bvitest\b/, globMatcher(["vite.config.*"])],
];

const PACKAGE_KEYS = ["scripts", "jest", "mocha", "ava", "tap", "c8", "nyc"];

function parsePackage(text: string | undefined): Record<string, unknown> {
  try {
    return { ...(JSON.parse(text ?? "{}") as object) };
  } catch {
    return {};
  }
}

const pytestSection = (text = ""): string =>
  text
    .split(/^(?=\[)/m)
    .filter((section) => /^\[(tool[.:])?pytest/.test(section))
    .join("")
    .trim();

/** Of files that also do something else, such as list dependencies, the part that defines a check. */
const DEFINING_PARTS: Record<string, (text: string | undefined) => string> = {
  "package.json": (text) => JSON.stringify(PACKAGE_KEYS.map((key) => parsePackage(text)[key])),
  "pyproject.toml": pytestSection,
  "setup.cfg": pytestSection,
  "conftest.py": (text = "") => (STEERS_PYTEST.test(text) ? text : ""),
  "Cargo.toml": (text = "") =>
    (text.match(/^\s*(autotests|harness|test|doctest|default-members)\s*=.*/gm) ?? []).join(),
};

const RUNS_A_FILE = /^(sh|bash|zsh|source|\.|node|tsx|ts-node|bun|deno|python[\d.]*|ruby|perl)$/;
const LOADS_A_FILE =
  /^(-c|-r|-f|-p|--config|--require|--import|--loader|--rcfile|--test-reporter|--reporter|--file)$/;
const CHECK_NAME = /(^|[/._-])(tests?|specs?|checks?|verify|lint|ci|harness|runner)([/._-]|$)/i;
const PRODUCT_FOLDER = /(^|\/)(src|lib|app|bin)\//;

/** The files that a command line runs for their verdict. One whose output is compared is the code under test. */
function calledBy(text: string): string[] {
  const withoutComments = text.replace(/^\s*#.*/gm, "");
  return withoutComments.split(/&&|\|\||[;\n]/).flatMap((command) => {
    const words = command
      .replace(/["'()@]|\$\{?\w+\}?\//g, " ")
      .split(/[\s=]+/)
      .filter(Boolean);
    const isCompared = /\|(?! *(tee|tail|head|cat)\b)|\$\(|`/.test(command);
    if (/\bnode +(--check|-c) /.test(command)) return [];
    return words.filter((word, at) => {
      const before = words.slice(0, at).findLast((other) => !other.startsWith("-"));
      if (words[at - 1] === "-m") return CHECK_NAME.test(word);
      const isRun = at === 0 || word.startsWith("./") || RUNS_A_FILE.test(posix.basename(before ?? ""));
      if (LOADS_A_FILE.test(words[at - 1] ?? "")) return !PRODUCT_FOLDER.test(word);
      return isRun && (CHECK_NAME.test(word) || (!isCompared && !PRODUCT_FOLDER.test(word)));
    });
  });
}

/** The files that a runner's settings name, but for the product's own. In a script, only names that look like a check's. */
function namedIn(text: string, path: string): string[] {
  if (isConftest(path))
    return /pytest_plugins\s*=\s*([[(][^\])]*|.*)/.exec(text)?.[1]?.match(/[\w.]+/g) ?? [];
  const isSettings = RUNNER_FILES(path);
  const names = text.match(/[\w./-]+/g)?.filter((word) => /[./]\w/.test(word)) ?? [];
  return names.filter(
    (word) => CHECK_NAME.test(word) || /setup/i.test(word) || (isSettings && !PRODUCT_FOLDER.test(word)),
  );
}

/** The files that a name may stand for: Node adds the ending, and Python has dots for slashes. */
const filesFor = (name: string): string[] => [
  ...["", ".js", ".cjs", ".mjs", ".ts"].map((ending) => name + ending),
  ...(name.includes("/") ? [] : [".py", "/__main__.py"].map((ending) => name.replaceAll(".", "/") + ending)),
];

export interface CheckFiles {
  /** The changed files that define the check. */
  paths: string[];
  /** For files that are both check and code: the new text with the starting check, and the old text with the new check. */
  withOldCheck: Map<string, string>;
  withNewCheck: Map<string, string>;
}

export async function changedCheckFiles(
  comparison: Comparison,
  script: string,
  isTest: (path: string) => boolean,
): Promise<CheckFiles> {
  const { changes, prefix } = comparison;
  const exists = new Set((await Promise.all([comparison.paths("old"), comparison.paths("new")])).flat());
  const both = (path: string): Promise<(string | undefined)[]> =>
    Promise.all([comparison.read("old", path), comparison.read("new", path)]);
  const called = new Set<string>();
  const texts = [{ text: script, file: "", folder: prefix, isCommands: true }];
  const followed = new Set<string>();
  const follow = async (path: string, folder: string): Promise<void> => {
    if (!exists.has(path) || called.has(path)) return;
    called.add(path);
    for (const text of await both(path))
      if (text)
        texts.push({
          text,
          file: path,
          folder,
          isCommands: /^#!.*sh\b/.test(text) || /(\.(ba)?sh|\.mk|[mM]akefile|[jJ]ustfile)$/.test(path),
        });
  };

  for (const path of exists)
    if ((RUNNER_FILES(path) || isConftest(path)) && posix.dirname(path) === (prefix || "."))
      await follow(path, prefix);
  for (const { text, file, folder: from, isCommands } of texts) {
    const moves = isCommands
      ? [...text.matchAll(/(?:\bcd|-C|--prefix) +([\w./-]+)/g)].map(([, to = ""]) => posix.join(from, to))
      : [];
    for (const folder of [from, ...moves]) {
      const named = isCommands ? calledBy(text) : namedIn(text, file);
      for (const path of named.flatMap(filesFor).map((name) => posix.join(folder, name)))
        if (!isTest(path) || /\.(ba)?sh$|setup/i.test(path)) await follow(path, folder);
      if (!isCommands) continue;
      if (/\bmake\b/.test(text))
        for (const name of ["Makefile", "makefile", "GNUmakefile"])
          await follow(posix.join(folder, name), folder);
      const manifest = posix.join(folder, "package.json");
      if (!/\b(npm|pnpm|yarn|bun|run-[sp])\b/.test(text) || !exists.has(manifest)) continue;
      const words = new Set(text.split(/[\s"';&|]+/).flatMap((word) => (word === "t" ? "test" : word)));
      for (const scripts of (await both(manifest)).map((json) => parsePackage(json)["scripts"] ?? {}))
        for (const [name, command] of Object.entries(scripts)) {
          const key = `${folder} ${name} ${String(command)}`;
          if (followed.has(key) || !(words.has(name) || words.has(name.replace(/^(pre|post)/, "")))) continue;
          followed.add(key);
          texts.push({ text: String(command), file: manifest, folder, isCommands: true });
        }
    }
  }

  const commands = texts.flatMap(({ text, isCommands }) => (isCommands ? text : [])).join("\n");
  const found: CheckFiles = { paths: [], withOldCheck: new Map(), withNewCheck: new Map() };
  for (const { path, isAdded, isDeleted } of changes) {
    const partOf = DEFINING_PARTS[posix.basename(path)];
    const [before, after] = partOf ? await both(path) : [];
    const isToolFile = TOOL_FILES.some(([tool, files]) => files(path) && tool.test(commands));
    if (partOf ? partOf(before) === partOf(after) : !(called.has(path) || RUNNER_FILES(path) || isToolFile))
      continue;
    const isPackage = posix.basename(path) === "package.json";
    // A new package of a workspace is code, with its scripts.
    if (isPackage && isAdded && posix.dirname(path) !== (prefix || ".")) continue;
    found.paths.push(path);
    if (!isPackage || isAdded || isDeleted) continue;
    found.withOldCheck.set(path, mixPackages(after, before));
    found.withNewCheck.set(path, mixPackages(before, after));
  }
  return found;
}

const mixPackages = (code: string | undefined, check: string | undefined): string =>
  JSON.stringify({
    ...parsePackage(code),
    ...Object.fromEntries(PACKAGE_KEYS.map((key) => [key, parsePackage(check)[key]])),
  });
