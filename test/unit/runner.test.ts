import { expect } from "chai";
import { excuse } from "../../src/check/blame.js";
import { causeOf } from "../../src/check/result.js";
import { runCheck } from "../../src/check/runner.js";
import { StartingRuns } from "../../src/check/starting-runs.js";
import { fromProcedure } from "../../src/task/procedure.js";
import { exits, fakeRun, runs, tap13 } from "./fake-run.js";

async function checked(shell, { scripts = ["test"], ...options } = {}) {
  const alone = [];
  const checkLock = { hold: (_project, isAlone, _halt$, work) => (alone.push(isAlone), work()) };
  const run = fakeRun({ shell, checkLock });
  let result;
  async function* steps() {
    const commands = scripts.map((script) => ({ script, cwd: "/project" }));
    result = yield* runCheck(run, commands, { name: "verify", ...options });
  }
  await fromProcedure(steps()).forEach(() => {});
  return { result, first: result[0], count: run.calls.length, alone };
}

describe("the runner of checks", () => {
  it("runs each command of a list, whatever the others did", async () => {
    const shell = [(_, script) => exits(script === "lint" ? 1 : 0)];
    const { result } = await checked(shell, { scripts: ["lint", "test"] });
    expect(result.map(({ script, passed }) => [script, passed])).to.eql([
      ["lint", false],
      ["test", true],
    ]);
  });

  for (const [what, shell, count, expected] of [
    ["passes after one run", [runs("a b")], 1, { passed: true, failing: [] }],
    [
      "names a test that fails only once as flaky",
      [runs("a !b"), runs("a b")],
      2,
      { passed: true, failing: [], flaky: ["b"] },
    ],
    ["calls a command with no names flaky too", [exits(1), exits(0)], 2, { passed: true, flaky: [] }],
    [
      "counts only the tests that fail twice",
      [runs("!a !b c"), runs("!a b !c")],
      2,
      { passed: false, failing: ["a"], flaky: ["b", "c"] },
    ],
    [
      "runs a third time if two runs fail other tests",
      [runs("!a b"), runs("a !b"), runs("a b")],
      3,
      { passed: true, flaky: ["a", "b"] },
    ],
    [
      "never passes a command that failed every time",
      [runs("!a b c"), runs("a !b c"), runs("a b !c")],
      3,
      { passed: false, failing: ["c"] },
    ],
    [
      "does not repeat a command that cannot run",
      [exits(127, { unusable: "not_found" })],
      1,
      { passed: false },
    ],
  ])
    it(what, async () => {
      const found = await checked(shell);
      expect(found.first).to.deep.include(expected);
      expect(found.count).to.equal(count);
    });

  it("does not repeat a failure that is known", async () =>
    expect((await checked([exits(1), exits(0)], { isExpected: () => true })).count).to.equal(1));

  it("runs what should fail once and alone, and anything else alone only the second time", async () => {
    expect((await checked([exits(1)], { shouldFail: true })).alone).to.eql([true]);
    expect((await checked([exits(1)])).alone).to.eql([false, true]);
  });

  it("gives a failure's cause in one line", async () => {
    const cause = async (reply) => causeOf((await checked([reply])).first);
    expect(await cause(runs("a !b !c"))).to.equal('"b" and 1 other fail');
    const output = "> tsc\nsrc/a.ts(1,7): error TS2322: Wrong type.\nnpm error code 2";
    expect(await cause(exits(2, { output }))).to.equal(
      "test exited with 2: src/a.ts(1,7): error TS2322: Wrong type.",
    );
  });
});

describe("an old failure", () => {
  const excused = async (before, now, mayChangeTests = false) =>
    excuse((await checked([now])).first, (await checked([before])).first, mayChangeTests).passed;

  for (const [what, before, now, expected] of [
    ["is excused beside new tests", "a !old", "a !old b", true],
    ["is excused when another was mended", "!a !old", "a !old", true],
    ["does not cover a new failure", "a !old", "!a !old", false],
    ["does not cover a new failure of the same name", "old !old", "!old !old x", false],
    ["does not cover a test that was deleted", "a b !old", "a c !old", false],
    ["does not cover a test that is skipped", "a !old", "~a b !old", false],
    ["is no excuse if it passed without the work", "a old", "a !old", false],
  ])
    it(what, async () => expect(await excused(runs(before), runs(now))).to.equal(expected));

  it("covers a deleted test where tests may change", async () =>
    expect(await excused(runs("a b !old"), runs("a !old"), true)).to.equal(true));

  it("is not excused where it keeps other tests or checks from running", async () => {
    const under = (script) => exits(1, { output: `> ${script}\n${tap13("a !old")}` });
    const scripts = ["mocha --bail", "mocha && eslint .", "mocha --bail --no-bail", "tsc && mocha"];
    expect(await Promise.all(scripts.map((script) => excused(under(script), under(script))))).to.eql([
      false,
      false,
      true,
      true,
    ]);
  });

  it("is never excused without a name, or in a run that was cut short", async () => {
    const cut = exits(1, { output: "TAP version 13\nnot ok 1 - old\nBail out! no database" });
    for (const reply of [exits(1, { output: "error: cannot build" }), cut])
      expect(await excused(reply, reply)).to.equal(false);
  });
});

describe("the run on the starting files", () => {
  it("holds for later tasks if it passed, and otherwise only for those that existed by then", () => {
    const starts = new StartingRuns();
    starts.begin("green")([{ passed: true }]);
    starts.begin("red")([{ passed: false }]);
    starts.begin("stopped")(undefined);
    const known = (askedAt) => ["green", "red", "stopped"].filter((key) => starts.known(key, askedAt));
    expect([known(0), known(Date.now() + 1)]).to.eql([["green", "red"], ["green"]]);
  });
});
