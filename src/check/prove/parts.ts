// A task's changed files, by their part in the check.
import { checkOf, type TaskState } from "../../task/state.js";
import type { Comparison } from "../../work/comparison.js";
import { changedCheckFiles, type CheckFiles } from "./check-files.js";
import { hidesTests, roleFinder, splitInline, testMatcher } from "./test-files.js";

export interface Parts {
  code: string[];
  tests: string[];
  addedTests: string[];
  /** Source files whose inline tests changed: each with the starting tests, and with the starting code. */
  inline: { withOldTests: Map<string, string>; withOldCode: Map<string, string> };
  check: CheckFiles;
  /** What to put back for the starting tests and check. */
  start: string[];
  /** Tests and code could not be told apart in some file. */
  isMixed: boolean;
}

/** `ran` are the test files that the runner named. */
export async function partsOf(comparison: Comparison, state: TaskState, ran: string[]): Promise<Parts> {
  const [isNamed, roleOf] = [
    testMatcher(state.spec, comparison.prefix),
    roleFinder(state.spec, comparison, ran),
  ];
  const check = await changedCheckFiles(comparison, checkOf(state)?.join("\n") ?? "", isNamed);
  const inline: Parts["inline"] = { withOldTests: new Map(), withOldCode: new Map() };
  const parts: Parts = { code: [], tests: [], addedTests: [], inline, check, start: [], isMixed: false };
  for (const { path, isAdded, isDeleted } of comparison.changes) {
    if (check.paths.includes(path)) continue;
    const role = await roleOf(path);
    if (role === "test") {
      parts.tests.push(path);
      if (isAdded) parts.addedTests.push(path);
    } else if (path.endsWith(".rs") && !isDeleted) {
      const [was, is] = [
        splitInline(await comparison.read("old", path)),
        splitInline(await comparison.read("new", path)),
      ];
      parts.isMixed ||= hidesTests(was.code, is.code);
      if (was.code !== is.code) parts.code.push(path);
      if (was.modules === is.modules) continue;
      inline.withOldTests.set(path, is.code + was.modules);
      if (!isAdded) inline.withOldCode.set(path, was.code + is.modules);
    } else {
      parts.code.push(path);
      parts.isMixed ||= role === "mixed";
    }
  }
  // A changed check may itself have edited tests as it ran, which is in no diff.
  const unchanged = check.paths.length > 0 ? (await comparison.paths("old")).filter(isNamed) : [];
  parts.start = [...parts.tests, ...check.paths, ...unchanged.filter((path) => !parts.code.includes(path))];
  return parts;
}

const INSIDE = "#tests";

/** A view in which inline tests are files of their own, and the paths of all changed tests in it. */
export function testsApart(
  comparison: Comparison,
  { tests, inline }: Parts,
): { view: Comparison; tests: string[] } {
  const apart = [...inline.withOldTests.keys()].map((path) => path + INSIDE);
  const view: Comparison = {
    ...comparison,
    paths: async (side) => [...(await comparison.paths(side)), ...apart],
    async read(side, path) {
      if (apart.includes(path))
        return splitInline(await comparison.read(side, path.slice(0, -INSIDE.length))).tests;
      const text = await comparison.read(side, path);
      return text && inline.withOldTests.has(path) ? splitInline(text).code : text;
    },
  };
  return { view, tests: [...tests, ...apart] };
}
