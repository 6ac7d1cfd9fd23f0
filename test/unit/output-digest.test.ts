import { expect } from "chai";
import fc from "fast-check";
import { OutputDigest } from "../../src/check/output-digest.js";
import { SEEDED } from "./marbles.js";

function digestOf(lines, hasFailed = true) {
  const digest = new OutputDigest();
  for (const line of lines) digest.add(line);
  return digest.text(hasFailed);
}
const many = (line, count = 1000) => Array(count).fill(line);

describe("the digest of a check's output", () => {
  it("is all of a short one, in its order", () =>
    expect(digestOf(["ok 1", "not ok 2", "# fail 1"])).to.equal("ok 1\nnot ok 2\n# fail 1"));

  for (const [runner, passing, ...failure] of [
    ["TAP", "ok 2 - adds", "not ok 1 - leap day", "  ---", "  expected: 29"],
    ["node:test", "✔ adds (1ms)", "✖ leap day (2ms)", "  28 !== 29"],
    ["mocha", "    ✔ adds", "  1) leap day:", "     expected 28 to equal 29"],
    ["jest", "PASS ./add.test.js", "  ● leap day", "    Expected: 29"],
    ["vitest", " ✓ add.test.js (1 test)", " FAIL  date.test.js > leap day", "- 29"],
    ["pytest", "test_add.py::test_add PASSED [ 50%]", "____ test_leap_day ____", "E   assert 28 == 29"],
    ["go", "--- PASS: TestAdd (0.00s)", "--- FAIL: TestLeapDay (0.00s)", "    date_test.go:9: got 28"],
    ["cargo", "test add ... ok", "---- leap_day stdout ----", "  left: 28"],
    ["tsc", "compiling", "src/date.ts(3,1): error TS2304: Cannot find name 'leap'."],
  ])
    it(`begins with an early failure of ${runner}, and ends with the summary`, () => {
      const text = digestOf([...many(passing), ...failure, ...many(passing), "1 failed"]);
      expect(text.startsWith(failure.join("\n").trim()), text.slice(0, 200)).to.equal(true);
      expect(text).to.match(/\n1 failed$/);
    });

  it("puts a failed test before errors that passing tests logged", () => {
    const noise = many(["Error: expected by the test", "ok 1"], 500).flat();
    expect(digestOf([...noise, "not ok 2 - leap day", ...many("ok 3")])).to.match(/^not ok 2 - leap day\n/);
  });

  it("takes neither a TODO nor a passing test's name for a failure", () => {
    const lines = ["not ok 1 - later # TODO", "ok 2 - throws TypeError: no", ...many("ok 3 - adds")];
    expect(digestOf(lines)).not.to.match(/TODO|TypeError/);
  });

  it("leaves out the runner's own frames", () => {
    const lines = [
      "not ok 1",
      "  at Test.run (node:internal/test:1:1)",
      "  at date.js:3",
      ...many("ok 2 - adds"),
    ];
    expect(digestOf(lines)).to.match(/^not ok 1\n {2}at date.js:3\n/);
  });

  it("is only the end of one that passed", () =>
    expect(digestOf(["not ok 1", ...many("ok 2 - adds")], false)).not.to.include("not ok"));

  it("is at most 4,000 whole characters, and keeps the last line", () => {
    const line = fc
      .tuple(fc.constantFrom("", "not ok ", "Error: ", "ok "), fc.constantFrom("x", "🎉"), fc.nat(3000))
      .map(([start, filler, count]) => start + filler.repeat(count));
    const holds = (lines) => {
      const text = digestOf([...lines, "the end"]);
      return text.length <= 4000 && text.isWellFormed() && text.endsWith("the end");
    };
    fc.assert(fc.property(fc.array(line, { maxLength: 40, size: "max" }), holds), SEEDED);
  });
});
