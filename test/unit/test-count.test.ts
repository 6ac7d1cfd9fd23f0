import { expect } from "chai";
import { readFileSync } from "node:fs";
import { TestCounter } from "../../src/check/test-count.js";

function count(output) {
  const counter = new TestCounter();
  for (const line of output.split("\n")) counter.add(line);
  return counter.total;
}

/** Real output, less its stack frames, of two tests that pass, one that fails and one that is skipped. */
const outputOf = (runner) =>
  readFileSync(new URL(`../../fixtures/runners/${runner}.txt`, import.meta.url), "utf8");

describe("the count of tests", () => {
  for (const runner of [
    "node-tap",
    "node-spec",
    "perl-tap",
    "mocha",
    "jest",
    "vitest",
    "pytest",
    "pytest-quiet",
    "go-verbose",
    "cargo",
  ])
    it(`reads ${runner}`, () => void expect(count(outputOf(runner))).to.eql({ passed: 2, failed: 1 }));

  it("counts packages for go without -v", () =>
    void expect(count(outputOf("go"))).to.eql({ passed: 1, failed: 1 }));

  it("takes tape's word that a skipped assertion passed", () =>
    void expect(count(outputOf("tape"))).to.eql({ passed: 3, failed: 1 }));

  it("adds up the runners of one command", () =>
    void expect(count(["mocha", "pytest", "go-verbose"].map(outputOf).join(""))).to.eql({
      passed: 6,
      failed: 3,
    }));

  for (const [line, passed, failed] of [
    ["=== 5 passed, 2 warnings in 65.20s (0:01:05) ===", 5, 0],
    ["2 passed, 3 subtests passed in 0.10s", 2, 0],
    ["1 passed, 2 errors in 0.10s", 1, 2],
    ["3 deselected in 0.01s", 0, 0],
    ["=== no tests ran in 0.01s ===", 0, 0],
    ["Tests:       0 total", 0, 0],
    ["packages/app test: # pass 2", 2, 0],
  ])
    it(`reads "${line}"`, () => void expect(count(line)).to.eql({ passed, failed }));

  it("reads unittest", () => {
    expect(count("Ran 1 test in 0.001s\n\nOK")).to.eql({ passed: 1, failed: 0 });
    expect(count("Ran 5 tests in 0.2s\n\nFAILED (failures=1, errors=1, skipped=1)")).to.eql({
      passed: 2,
      failed: 2,
    });
  });

  it("gives none for a run that never got to its summary", () =>
    void expect(count("TAP version 13\nok 1 - a\n")).to.equal(undefined));

  it("gives none for other output", () =>
    void expect(count("12 files in 0.3s\nok\nAll tests pass.")).to.equal(undefined));

  it("is not held up by a row of numbers", () => void expect(count("1234 ".repeat(60))).to.equal(undefined));
});
