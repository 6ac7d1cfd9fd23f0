// Which files are tests. A name is only the first hint: what the runner ran, and what a file holds, say more.
import { posix } from "node:path";
import { globMatcher } from "../../system/globs.js";
import type { TaskSpec } from "../../task/events.js";
import { globBase } from "../../task/state.js";
import type { Comparison } from "../../work/comparison.js";

const SURE = [
  "{test,tests,Test,Tests,*.Tests,__tests__,e2e,__mocks__}",
  "{*.test.*,*.spec.*,*_test.go,conftest.py}",
  // What tests expect.
  "{testdata,fixtures,__fixtures__,__snapshots__,golden,expected,expected.*,*.snap,*.golden,*.expected}",
];
// A product has such files too: ab-test.js, or spec/openapi.json.
const LIKELY = [
  "{spec,specs}",
  "{*_test.*,*-test.*,*_spec.*,test.*,tests.*,test_*.py,test-*.{js,mjs,cjs,ts}}",
];

const SOURCE = /\.([cm]?[jt]sx?|py|rb|go|rs|java|kt|cs|php|swift|exs?|lua)$/;
const PRODUCT_FOLDER = /(^|\/)(src|lib|app|bin)\//;
const SPEC_FOLDER = /^(.*\/)?specs?\//;
const API_DESCRIPTION = /openapi|swagger|asyncapi|schema|\.(proto|graphql|md)$/i;
const DECLARES_TESTS =
  /^\s*(it|test|describe)(\.\w+)?\(\s*["'`]|^(async )?def test_|^class \w+\(.*TestCase|^\s*(@Test\b|\[(Fact|Theory|Test)\]|#\[(\w+::)?test\b)/m;
const ASSERTS = /assert|\bexpect\b|\bshould\b/i;
const EXPORTS = /^export |\bexports\b/m;

const matcherFor = (spec: TaskSpec, prefix: string, globs: string[]): ((path: string) => boolean) => {
  const [matches, base] = [globMatcher(globs), posix.join(prefix, globBase(spec, "test_files"))];
  return (path) => matches(posix.relative(base, path));
};

/** Whether a path is named like one of a task's tests. It and `prefix`, the task's directory, are from the repository's root. */
export const testMatcher = (spec: TaskSpec, prefix: string): ((path: string) => boolean) =>
  matcherFor(spec, prefix, spec.options.test_files?.length ? spec.options.test_files : [...SURE, ...LIKELY]);

/** A file that is `mixed` holds both code and tests. */
export type Role = "code" | "test" | "mixed";

/** `ran` are the test files that the runner named, which may be relative to a package's folder. */
export function roleFinder(
  spec: TaskSpec,
  comparison: Comparison,
  ran: string[],
): (path: string) => Promise<Role> {
  const [isNamed, isSure] = [testMatcher(spec, comparison.prefix), matcherFor(spec, comparison.prefix, SURE)];
  const hasRun = (path: string): boolean => ran.some((file) => path === file || path.endsWith(`/${file}`));
  let oldPaths: Promise<string[]> | undefined;

  return async (path) => {
    if (spec.options.test_files?.length || isSure(path)) return isNamed(path) ? "test" : "code";
    const specFolder = isNamed(path) ? SPEC_FOLDER.exec(path)?.[0] : undefined;
    if (!SOURCE.test(path)) {
      // A hidden folder holds a tool's settings, such as .github/workflows/test.yml.
      if (specFolder === undefined) return isNamed(path) && !path.startsWith(".") ? "test" : "code";
      const holdsTests = (await (oldPaths ??= comparison.paths("old"))).some(
        (other) => other.startsWith(specFolder) && SOURCE.test(other),
      );
      return holdsTests && !API_DESCRIPTION.test(posix.basename(path)) ? "test" : "code";
    }
    const text = (await comparison.read("old", path)) ?? (await comparison.read("new", path)) ?? "";
    const [isProduct, declares] = [
      PRODUCT_FOLDER.test(path) || EXPORTS.test(text),
      DECLARES_TESTS.test(text),
    ];
    if (isNamed(path)) return isProduct && !specFolder && !declares && !ASSERTS.test(text) ? "code" : "test";
    if (declares) return isProduct || path.endsWith(".rs") ? "mixed" : "test";
    // Cargo names the root of each crate, whatever that holds.
    return hasRun(path) && !path.endsWith(".rs") ? "mixed" : "code";
  };
}

const INLINE_TESTS = /^#\[cfg\(test\)\]\s*(?:#\[.*\s*)*(?:pub )?mod \w+ \{\r?\n([^]*?)^\}/gm;
const DOC_EXAMPLE = /^\s*\/\/[/!].*(assert|```).*/gm;

/** A Rust file's code, its test modules, and what is inside those. */
export function splitInline(text = ""): { code: string; modules: string; tests: string } {
  const found = [...text.matchAll(INLINE_TESTS)];
  return {
    code: `${text.replace(INLINE_TESTS, "").trimEnd()}\n`,
    modules: found.map(([whole]) => `\n${whole}\n`).join(""),
    tests: found.map(([, inside]) => inside).join(""),
  };
}

/** Whether Rust code, without its test modules, holds tests that may have been changed with it. */
export const hidesTests = (was: string, is: string): boolean =>
  DECLARES_TESTS.test(was) || (was.match(DOC_EXAMPLE) ?? []).some((line) => !is.includes(line));
