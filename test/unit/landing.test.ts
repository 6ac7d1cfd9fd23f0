import { expect } from "chai";
import fc from "fast-check";
import { factText } from "../../src/system/fact.js";
import { tap13 } from "./fake-run.js";
import { landed, stepOf, unit } from "./fake-site.js";
import { STOP } from "./fake-store.js";
import { SEEDED } from "./marbles.js";

const TEN = [..."abcdefghij"];
const units = (names, fields = () => ({})) => [...names].map((name) => unit(name, fields(name)));
const without =
  (...names) =>
  (ids) =>
    !names.some((name) => ids.includes(name));
const OWN_CHECKS = { options: {} };

describe("a landing", () => {
  it("checks work that is all green once, and writes it once", async () => {
    const { checks, story, error, state } = await landed(units(TEN));
    expect([checks, story, error]).to.eql([[{ script: "test", ids: TEN }], [`write ${TEN}`], undefined]);
    expect(state.verification).to.include({ passed: true, attempts: 1 });
  });

  for (const [whose, options, fields, passes] of [
    ["its own check", { verify: "test" }, () => ({}), (culprit) => without(culprit)],
    [
      "checks that each need their task",
      {},
      (name) => ({ verify: name }),
      (culprit) => (ids, script) => ids.includes(script) && script !== culprit,
    ],
    [
      "a check that only the last task has",
      {},
      (name) => ({ verify: name === "j" ? "test" : "lint" }),
      (culprit) => (ids, script) => script === "lint" || !ids.includes(culprit),
    ],
  ])
    it(`finds one culprit among ten, wherever it is, in at most seven runs of ${whose}`, async () => {
      for (const culprit of TEN) {
        const result = await landed(units(TEN, fields), { options, passes: passes(culprit) });
        expect(result.held, culprit).to.eql({ [culprit]: "breaks_check" });
        expect(result.landed).to.eql(TEN.filter((name) => name !== culprit));
        expect(result.state.verification.passed).to.equal(true);
        expect(result.state.verification.attempts, culprit).to.be.at.most(7);
        expect(result.error.code).to.equal("not_landed");
      }
    });

  it("holds the later of two that break each other, with the failing output", async () => {
    const { held, state } = await landed(units("abc"), {
      passes: (ids) => !(ids.includes("a") && ids.includes("b")),
    });
    expect(held).to.eql({ b: "breaks_check" });
    expect(factText(state.held[0])).to.include("test on a,b");
  });

  it("quotes the failure, and not the passing tests before it", async () => {
    const output = `${"ok - a test\n".repeat(100)}not ok - dates\n${"ok - a test\n".repeat(100)}`;
    const { state } = await landed(units("a"), { passes: without("a"), output });
    expect(factText(state.held[0])).to.match(/^With it, test exited with 1: .*dates\.\nnot ok - dates/);
  });

  it("holds what builds on a culprit or a conflict, however far up", async () => {
    const [a, x] = units("ax");
    const b = unit("b", { after: [a] });
    const result = await landed([a, b, unit("c", { after: [b] }), x, unit("y", { after: [x] }), unit("z")], {
      passes: without("a"),
      conflicts: (_, name) => name === "x",
    });
    const under = "depends_on_held";
    expect(result.held).to.eql({ a: "breaks_check", b: under, c: under, x: "conflict", y: under });
    expect(result.target).to.eql(["z"]);
  });

  it("holds unfinished and suspect work without a run, unless that is accepted", async () => {
    const failed = unit("failed", { status: "failed" });
    const all = [
      failed,
      unit("blocked", { status: "blocked", hasEnded: false, after: [failed], steps: [] }),
      unit("suspect", { suspects: [stepOf("suspect")] }),
    ];
    const strict = await landed(all);
    expect(strict.held).to.eql({ failed: "unfinished", blocked: "depends_on_held", suspect: "suspect" });
    expect([strict.checks, strict.story]).to.eql([[], []]);
    const lenient = await landed(all, { accept: ["unfinished", "suspect"] });
    expect([lenient.landed, lenient.held]).to.eql([["failed", "suspect"], { blocked: "unfinished" }]);
  });

  it("passes over a reviewer that changed nothing", async () => {
    const a = unit("a");
    const result = await landed([a, unit("review", { after: [a], steps: a.steps })]);
    expect([result.landed, result.held]).to.eql([["a"], {}]);
  });

  it("says so when there is no check at all", async () => {
    const { state, checks, target } = await landed(units("ab"), OWN_CHECKS);
    expect([checks, target, state.verification]).to.eql([[], ["a", "b"], undefined]);
    expect(state.warnings[0].cause).to.include("Nothing was checked");
  });

  it("writes and fixes nothing in a dry run, but says what would land", async () => {
    const result = await landed(units("ab"), { isDryRun: true, fixes: true, passes: without("b") });
    expect([result.story, result.landed, result.held]).to.eql([[], ["a"], { b: "breaks_check" }]);
  });

  it("starts again when the target has changed, but not for ever", async () => {
    expect((await landed(units("a"), { writes: [false] })).landed).to.eql(["a"]);
    const { error, story } = await landed(units("a"), { writes: [false, false, false] });
    expect([story, error.code]).to.eql([[], "not_landed"]);
  });

  it("lands all the work if its check fails only once, and names the flake", async () => {
    let count = 0;
    const output = () => tap13(count > 1 ? "a b" : "a !b");
    const {
      landed: names,
      story,
      state,
    } = await landed(units("abcd"), { passes: () => count++ > 0, output, fixes: true });
    expect([names, story]).to.eql([[..."abcd"], ["write a,b,c,d"]]);
    expect(state.verification).to.deep.include({ passed: true, flaky_tests: ["b"], attempts: 1 });
  });

  describe("on a target with a test that fails already", () => {
    const red = { passes: () => false };
    const failing = (tests) => ({ ...red, output: (ids) => tap13(tests(ids)) });

    it("lands the work, says what still fails, and holds what breaks or drops another test", async () => {
      const tests = (ids) => `!old ${ids.includes("b") ? "!x" : "x"} ${ids.includes("c") ? "z" : "y"}`;
      const { landed: names, held, state } = await landed(units("abcd"), failing(tests));
      expect([names, held]).to.eql([["a", "d"], { b: "breaks_check", c: "breaks_check" }]);
      expect(state.held.map(({ cause }) => cause)).to.eql([
        'With it, "x" fails.',
        'With it, the work renamed, removed or skipped "y".',
      ]);
      expect(state.verification).to.deep.include({ passed: true, still_failing: ["old"] });
    });

    it("lets a task that may change tests drop one", async () => {
      const result = await landed(
        [unit("a", { mayChangeTests: true })],
        failing((ids) => (ids.length ? "!old" : "!old x")),
      );
      expect(result.landed).to.eql(["a"]);
    });

    it("excuses nothing of a check that was given for one task", async () => {
      const own = await landed([unit("a", { verify: "test" })], { ...OWN_CHECKS, ...failing(() => "!old") });
      const shared = await landed([unit("a", { verify: "test", hasSharedCheck: true })], {
        ...OWN_CHECKS,
        ...failing(() => "!old"),
      });
      expect([own.landed, shared.landed]).to.eql([[], ["a"]]);
    });
  });

  describe("on a target that is red by itself", () => {
    for (const [what, options, fields] of [
      ["its own check", { verify: "test" }, () => ({})],
      ["a check that the tasks share", {}, () => ({ verify: "test" })],
      ["a check that all but the first task have", {}, (name) => (name === "a" ? {} : { verify: "test" })],
      ["setup", { verify: "test", setup: "install" }, () => ({})],
    ])
      it(`blames and fixes no task for ${what}`, async () => {
        const result = await landed(units("abc", fields), { options, fixes: true, passes: () => false });
        expect([result.held, result.story]).to.eql([{}, []]);
        expect(result.error.cause).to.include("no task is to blame");
      });

    it("lands work that mends it, also beside a culprit", async () => {
      const passes = (ids) => ids.includes("d") && !ids.includes("b");
      expect((await landed(units("acd"), { passes })).checks).to.have.length(1);
      const result = await landed(units("abcd"), { passes });
      expect([result.landed, result.held]).to.eql([[..."acd"], { b: "breaks_check" }]);
    });
  });

  describe("with the tasks' own checks", () => {
    it("runs each distinct setup and then each distinct check, once", async () => {
      const fields = (name) => ({ setup: "install", verify: name === "b" ? "lint" : "test" });
      const { checks } = await landed(units("abc", fields), OWN_CHECKS);
      expect(checks.map(({ script }) => script)).to.eql(["install", "test", "lint"]);
    });

    it("runs them beside its own", async () =>
      expect((await landed([unit("a", { verify: "own" })])).checks.map(({ script }) => script)).to.eql([
        "test",
        "own",
      ]));

    it("runs a build before the tests that come after it in a list, whatever it is looking for", async () => {
      const all = units("ab", () => ({ verify: ["build", "test"], hasSharedCheck: true }));
      const { checks, held } = await landed(all, {
        passes: (ids, script) => script === "build" || !ids.includes("a"),
      });
      const runs = checks.map(({ script }) => script).join();
      expect([held, runs.replace(/build,test(,test)?,?/g, "")]).to.eql([{ a: "breaks_check" }, ""]);
    });

    it("blames a task with no check for breaking the others'", async () => {
      const all = units("abc", (name) => (name === "a" ? {} : { verify: "test" }));
      const result = await landed(all, { ...OWN_CHECKS, passes: without("a") });
      expect([result.landed, result.held]).to.eql([["b", "c"], { a: "breaks_check" }]);
    });

    it("does not take a check that needs its task for a red target", async () => {
      const all = units("ab", (name) => ({ verify: name }));
      const { held } = await landed(all, { ...OWN_CHECKS, passes: () => false });
      expect(held).to.eql({ a: "breaks_check", b: "breaks_check" });
    });

    it("runs those that the branch has kept", async () => {
      const kept = [{ prefix: "", script: "a" }];
      const passes = (ids, script) => script === "b" || !ids.includes("b");
      const result = await landed([unit("b", { verify: "b" })], {
        ...OWN_CHECKS,
        branch: "night",
        start: ["a"],
        kept,
        passes,
      });
      expect([result.target, result.held]).to.eql([["a"], { b: "breaks_check" }]);
    });
  });

  describe("with a task that resolved a conflict between two others", () => {
    const [a, b] = units("ab");
    const all = [a, b, unit("r", { after: [a, b], steps: [stepOf("r", "r", { covers: ["a", "b"] })] })];
    const conflicts = (ids, name) => name === "b" && ids.includes("a");

    it("lands all three as one", async () => {
      const { story, held } = await landed(all, { conflicts });
      expect([story, held]).to.eql([["write a,b,r"], {}]);
    });

    it("lands what stands without the resolver if that breaks the check", async () => {
      const result = await landed(all, { conflicts, passes: without("r") });
      expect([result.target, result.held]).to.eql([["a"], { b: "conflict", r: "breaks_check" }]);
    });
  });

  describe("that fixes", () => {
    const mend = ({ steps, name }) => ({ steps: [...steps, stepOf(`${name}2`, name)] });
    const passes = (ids) => ["b", "c"].every((name) => !ids.includes(name) || ids.includes(`${name}2`));
    const fixing = { fixes: true, fix: mend, passes };

    it("hands each break back at once, to be mended on the branch as it is by then", async () => {
      const { story, fixes, error } = await landed(units("abc"), { ...fixing, branch: "night" });
      expect(story).to.eql(["write a", "fix b", "fix c", "end b", "write b", "end c", "write c"]);
      expect(fixes[1].aim).to.eql({ branch: "night", base: "main" });
      expect(fixes[0].message).to.include("test on a,b");
      expect([fixes[0].options, error]).to.eql([{ verify: "test" }, undefined]);
    });

    it("hands conflicts in one file back one after another", async () => {
      const conflicts = (_, name, steps) => name !== "a" && steps.length === 1;
      const { story } = await landed(units("abc"), { fixes: true, fix: mend, conflicts, branch: "night" });
      expect(story).to.eql(["write a", "fix b", "end b", "write b", "fix c", "end c", "write c"]);
    });

    it("holds a fix that undoes other work, unless the user has seen and accepted that very fix", async () => {
      const fixed = unit("b", { firstStart: "first", steps: [stepOf("a", "b")] });
      const landing = (seenSteps) => landed([fixed], { start: ["a"], accept: ["suspect"], seenSteps });
      for (const seen of [undefined, ["b"]]) expect((await landing(seen)).held).to.eql({ b: "suspect" });
      expect((await landing(["a"])).held).to.eql({});
    });

    it("writes to the user's files once, at the end", async () => {
      const { story, fixes } = await landed(units("abc"), fixing);
      expect(story).to.eql(["fix b", "end b", "fix c", "end c", "write a,b,c"]);
      expect(fixes[0].base).to.include({ commit: "layer:a", userCommit: "user" });
    });

    it("lands what builds on the mended work too", async () => {
      const b = unit("b");
      expect((await landed([b, unit("d", { after: [b] })], fixing)).landed).to.eql(["b", "d"]);
    });

    it("tries only once more, and keeps the pass of what landed", async () => {
      const { story, held, state } = await landed(units("ab"), { ...fixing, fix: () => ({}) });
      expect([story, held]).to.eql([["fix b", "end b", "write a"], { b: "breaks_check" }]);
      expect(state.verification.passed).to.equal(true);
    });

    it("keeps the first reason when the follow-up fails, and adds why", async () => {
      const { state } = await landed(units("ab"), { fixes: true, conflicts: (_, name) => name === "b" });
      expect(state.held[0]).to.include({
        code: "conflict",
        cause: "It conflicts in f.",
        quote: "The fix failed: no luck",
      });
    });

    it("writes nothing more once it is stopped", async () => {
      const fix = (held, run) => (run.emit(STOP), mend(held));
      expect((await landed(units("abc"), { ...fixing, fix })).story).to.eql(["fix b", "end b"]);
    });
  });

  it("lands only a tree that passed, and lands or holds each task, whatever breaks", () => {
    const some = fc.subarray(TEN, { maxLength: 2 });
    const task = fc.record({
      after: some,
      conflictsWith: some,
      verify: fc.constantFrom("test", "lint"),
      status: fc.constantFrom("completed", "completed", "completed", "failed"),
      mends: fc.boolean(),
    });
    const breaks = fc.array(fc.subarray(TEN, { minLength: 1, maxLength: 2 }), { maxLength: 3 });
    const plan = fc.record({
      fixes: fc.boolean(),
      branch: fc.constantFrom("night", undefined),
      options: fc.constantFrom({ verify: "test" }, {}),
    });
    const tasks = fc.array(task, { minLength: 1, maxLength: 10, size: "max" });
    return fc.assert(
      fc.asyncProperty(tasks, breaks, plan, async (tasks, breaks, plan) => {
        const all = [];
        for (const [at, { after, ...fields }] of tasks.entries())
          all.push(unit(TEN[at], { ...fields, after: all.filter(({ name }) => after.includes(name)) }));
        const isBroken = (ids, set) => set.every((name) => ids.includes(name) && !ids.includes(`${name}2`));
        const passes = (ids, script) => script === "lint" || !breaks.some((set) => isBroken(ids, set));
        const result = await landed(all, {
          ...plan,
          passes,
          conflicts: (ids, name, steps) =>
            steps.length === 1 && tasks[TEN.indexOf(name)].conflictsWith.some((other) => ids.includes(other)),
          fix: ({ mends, steps, name }) =>
            mends ? { steps: [...steps, stepOf(`${name}2`, name)] } : undefined,
        });
        expect([...result.landed, ...Object.keys(result.held)]).to.have.members(all.map(({ name }) => name));
        expect(result.target.filter((id) => TEN.includes(id))).to.have.members(result.landed);
        for (const { verify, after } of all.filter(({ name }) => result.landed.includes(name))) {
          const script = plan.options.verify ?? verify[0];
          expect(result.checks).to.deep.include({ script, ids: result.target });
          expect(passes(result.target, script)).to.equal(true);
          expect(result.landed).to.include.members(after);
        }
      }),
      { ...SEEDED, numRuns: 150 },
    );
  });
});
