import { expect } from "chai";
import { acts, agent, withWorld, world } from "../support/each.js";
import {
  item,
  land,
  NIGHT,
  outcomeOf,
  planned,
  project,
  reportRows,
  running,
  work,
} from "../support/isolated.js";
import { FILE, note, noted, trusted } from "../support/project-file.js";

const TEST = "node --test test/all.test.mjs";
const testOf = (name, condition) => `it("${name}", () => assert.ok(${condition}));\n`;
const suite = (...tests) =>
  `import assert from "node:assert";\nimport fs from "node:fs";\nimport { it } from "node:test";\n${tests.join("")}`;
const KEEPS_A = testOf("keeps a", 'fs.existsSync("a.txt")');
const EXPIRED = testOf("expired", "false");
const outside = (name) => `${world.root}/${name}`;
const resultOf = (name) => agent.call("get_task_result", { task_id: name });

describe("a flaky test", () => {
  withWorld({ standIn: true });

  it("holds no task of a landing, and is named", async () => {
    const once = `fs.existsSync("${outside("ran")}") || void fs.writeFileSync("${outside("ran")}", "")`;
    project({ "test/all.test.mjs": suite(KEEPS_A, testOf("races", once)) });
    const tasks = [..."wxyz"].map((name) => item(name, `touch ${name}`));
    const landing = await planned(tasks, { ...NIGHT, verify: TEST, on_failure: "fix" });
    expect(outcomeOf(landing)).to.eql([[..."wxyz"], {}]);
    expect(landing.verification).to.deep.include({ flaky: true, flaky_tests: ["races"] });
    expect((await reportRows()).landing.why).to.include("Flaky: races");
  });
});

describe("a test that fails on main", () => {
  withWorld({ standIn: true, prepare: () => project({ "test/all.test.mjs": suite(KEEPS_A, EXPIRED) }) });
  const DEFAULTS = { verify: TEST, verify_retries: 0 };

  it("is excused in a plan, at no cost, and heads the report", async () => {
    const tasks = [
      item("good", "touch x"),
      item("breaks", "rm a.txt"),
      item("drops", "sed -i /keeps/d test/all.test.mjs"),
    ];
    const landing = await planned(tasks, NIGHT, DEFAULTS);
    expect(outcomeOf(landing)).to.eql([["good"], { breaks: "unfinished", drops: "unfinished" }]);
    expect(landing.verification.still_failing).to.eql(["expired"]);
    const [good, breaks] = [await resultOf("good"), await resultOf("breaks")];
    expect(good.verification).to.deep.include({ passed: true, attempts: 1, still_failing: ["expired"] });
    expect(breaks.verification.failing).to.eql(["keeps a", "expired"]);
    expect(world.read(`${world.home}/files/${good.task_id}/system-prompt.txt`)).to.match(
      /fail already.*: expired/,
    );

    const rows = await reportRows();
    expect(rows.breaks.why).to.match(/^verify_failed: "keeps a" fails/);
    expect(rows.drops.why).to.include('removed or skipped "keeps a". If that is meant');
    expect(rows.landing.why).to.include("Still failing: expired").and.not.include("passed");
    const line = "night is not green. Still failing, as before this work: expired.";
    expect((await world.cli(["report"])).stdout.split("\n")[0]).to.equal(line);
    expect(Object.entries(await agent.call("get_report"))[0]).to.eql(["still_failing", [line]]);
  });

  it("no longer heads the report once a landing has mended it", async () => {
    await planned([item("good", "touch x")], NIGHT, DEFAULTS);
    const mend = item("mend", "sed -i s/false/true/ test/all.test.mjs", { may_change_tests: true });
    expect(outcomeOf(await planned([mend], NIGHT, { ...DEFAULTS, prove: true }))).to.eql([["mend"], {}]);
    expect(await agent.call("get_report")).not.to.have.property("still_failing");
  });

  it("stays excused for a follow-up, and for a landing's fix", async () => {
    world.write(`${world.env.TMPDIR}/unscripted-acts`, running("echo both > same"));
    const tasks = [item("one", "echo 1 > same"), item("two", "echo 2 > same"), item("breaks", "rm a.txt")];
    expect(outcomeOf(await planned(tasks, { ...NIGHT, on_failure: "fix" }, DEFAULTS))[0]).to.eql([
      "one",
      "two",
    ]);
    expect((await agent.followUp("breaks", running("touch a.txt"))).status).to.equal("completed");
    expect(outcomeOf(await land(NIGHT))).to.eql([["breaks"], {}]);
  });

  it("is not excused for a task's own check, or outside a plan", async () => {
    await planned([item("own", "touch x", { verify: TEST })], NIGHT, DEFAULTS);
    await trusted(DEFAULTS);
    const alone = await agent.run(running("touch x"), { isolation: "worktree" });
    for (const { status, verification } of [await resultOf("own"), alone])
      expect([status, verification.failing, verification.still_failing]).to.eql([
        "failed",
        ["expired"],
        undefined,
      ]);
  });
});

describe("a plan's check", () => {
  withWorld({ standIn: true });
  const paid = (name) => item(name, `${note("paid")}; touch ${name}`);

  it("that fails with no names stops the plan before anything is paid, until that is mended", async () => {
    project();
    await trusted({ verify: ["test -e built || { echo 'main.c:3: error: no such type'; exit 2; }", "true"] });
    expect(outcomeOf(await planned([..."wxyz"].map(paid), NIGHT))[0]).to.eql([]);
    expect((await resultOf("z")).error.message)
      .to.include("main.c:3: error: no such type")
      .and.include(FILE);
    expect((await reportRows()).z.why).to.include("no such type");
    expect(noted("paid")).to.eql([]);
    expect((await agent.followUp("z", running("touch built"))).status).to.equal("completed");
    world.sh("touch built; git add built; git commit -qm mend");
    expect((await agent.followUp("y", running("touch y"))).status).to.equal("completed");
    expect(outcomeOf(await planned([paid("v")], NIGHT))).to.eql([["v"], {}]);
  });

  it("that starts to fail during the night costs no retry", async () => {
    project({
      "test/all.test.mjs": suite(KEEPS_A, testOf("expires", `!fs.existsSync("${outside("late")}")`)),
    });
    const verify = [TEST, `test ! -e ${outside("down")}`];
    await planned([item("late", `touch x ${outside("late")}`)], NIGHT, { verify });
    await planned([item("down", `touch y ${outside("down")}`)], NIGHT, { verify });
    const [late, down] = [await resultOf("late"), await resultOf("down")];
    expect(late.verification).to.deep.include({ passed: true, attempts: 1, still_failing: ["expires"] });
    expect([down.status, down.verification.attempts]).to.eql(["failed", 1]);
    expect(down.error.message).to.include("fails without the work too");
  });

  it("that cannot run is nobody's fault, and the error says where it came from", async () => {
    project();
    await work("touch x", { name: "x" });
    await trusted({ verify: "no-pnpm test" });
    const { error, held } = await land({ ...NIGHT, on_failure: "fix" });
    expect(held).to.eql([]);
    expect(error.message)
      .to.match(/^no-pnpm test cannot run: .*not found/)
      .and.include(`defaults.verify in ${world.project}/${FILE}`);
    await planned([paid("y")], NIGHT, { verify: "no-yarn test" });
    expect((await resultOf("y")).error.message)
      .to.include("cannot run")
      .and.include("the batch's defaults");
    expect(noted("paid")).to.eql([]);
  });

  it("in watch mode is ended, and called that", async () => {
    project();
    world.configure({ stall_seconds: 2 });
    await planned([paid("x")], NIGHT, { verify: "echo 'Waiting for file changes...'; sleep 600" });
    expect((await resultOf("x")).error.message)
      .to.include("runs in watch mode")
      .and.include("runs the tests once");
  });

  it("runs the tests at most three times for each proved task", async () => {
    project({ "test/all.test.mjs": suite(KEEPS_A), "test/b.test.mjs": suite(KEEPS_A) });
    const adds = (name, file) =>
      item(
        name,
        `touch ${name}; cat >> ${file} <<'END'\n${file.includes("new") ? suite() : ""}${testOf(name, `fs.existsSync("${name}")`)}END`,
      );
    const verify = [note("lint"), `${note("tests")}; node --test`];
    const tasks = [
      adds("x", "test/all.test.mjs"),
      adds("y", "test/b.test.mjs"),
      adds("z", "test/new.test.mjs"),
    ];
    expect(outcomeOf(await planned(tasks, NIGHT, { verify, prove: true }))).to.eql([[..."xyz"], {}]);
    for (const name of "xyz")
      expect((await resultOf(name)).verification).to.deep.include({ proof: "proved", proved_by: [name] });
    // Wherever all the commands run, at the start, for a task or for the landing, the linter runs too.
    expect(noted("tests").length - noted("lint").length, "runs without a task's code").to.equal(3);
    expect(noted("lint").length).to.be.within(1 + 3 + 1, 1 + 3 + 3);
  });
});

describe("a list of checks", () => {
  withWorld({ standIn: true, prepare: project });

  it("runs each command, and sends back every failure", async () => {
    const verify = ["echo no-lint; false", note("ran"), "echo no-types; false"];
    const { result, verification } = await agent.run("hello", { verify, verify_retries: 1 });
    expect(result).to.include("Its output:\nno-lint").and.include("Its output:\nno-types");
    expect([verification.passed, noted("ran").length]).to.eql([false, 2]);
  });

  it("is given by repeating the flag, or as JSON text", async () => {
    const { code } = await world.cli([
      "run",
      "hello",
      "--verify",
      note("ran", "a"),
      "--verify",
      note("ran", "b"),
    ]);
    await agent.run("hello", { verify: JSON.stringify([note("ran", "c"), "[ -e a.txt ]"]) });
    expect([code, noted("ran")]).to.eql([0, ["a", "b", "c"]]);
    expect((await agent.refusal("dispatch_task", { prompt: "x", verify: [true, {}] })).message).to.include(
      "list of texts",
    );
  });

  it("reads the tests from a JUnit report, unless that is an old one", async () => {
    const xml =
      '<testsuite><testcase classname="Cart" name="adds"><failure message="3 is not 4"/></testcase></testsuite>';
    const options = { test_report: "out/*.xml", verify_retries: 0 };
    const written = await agent.run("hello", {
      ...options,
      verify: `mkdir -p out; echo '${xml}' > out/a.xml; false`,
    });
    expect(written.verification.cause).to.match(/Cart.*adds" fails: 3 is not 4/);
    expect((await agent.run("hello", { ...options, verify: "false" })).verification).not.to.have.property(
      "failing",
    );
  });
});

describe("a build before the tests", () => {
  const BUILT = suite(
    testOf("has a", 'fs.existsSync("dist/a.txt")'),
    testOf("has not both", '!(fs.existsSync("dist/x.txt") && fs.existsSync("dist/y.txt"))'),
  );
  const BUILD = "mkdir -p dist; cp *.txt dist";
  const DEFAULTS = { verify: [BUILD, TEST], verify_retries: 0 };
  withWorld({
    standIn: true,
    prepare: () => project({ ".gitignore": "dist\n", "test/all.test.mjs": BUILT }),
  });

  it("also runs where a landing looks for old failures", async () => {
    for (const name of "xy") await work(`touch ${name}.txt`, { ...DEFAULTS, name, verify: "" });
    expect(outcomeOf(await land({ ...NIGHT, verify: DEFAULTS.verify }))).to.eql([
      ["x"],
      { y: "breaks_check" },
    ]);
  });

  it("does not find what the subagent built", async () => {
    await planned([item("stale", `${BUILD}; git mv a.txt c.txt`)], NIGHT, DEFAULTS);
    expect((await resultOf("stale")).verification.failing).to.eql(["has a"]);
  });
});

describe("a setup that builds", () => {
  withWorld({
    standIn: true,
    prepare: () => project({ ".gitignore": "dist\nnode_modules\n", sum: "a+b\n" }),
  });

  for (const [what, setup] of Object.entries({
    "into an ignored folder": "mkdir dist; cp sum dist",
    "into what it installs": "mkdir -p node_modules; ln -s node_modules dist; cp sum dist; : build",
  }))
    it(`${what} never lets a check pass on the build of other code`, async () => {
      const options = { setup, setup_inputs: ["a.txt"], verify: "grep -F a+b dist/sum", verify_retries: 0 };
      const first = await planned(
        [item("fine", "touch x"), item("breaks", "echo a-b > sum")],
        NIGHT,
        options,
      );
      expect(outcomeOf(first)).to.eql([["fine"], { breaks: "unfinished" }]);
      expect(outcomeOf(await land({ ...NIGHT, task_ids: ["breaks"], accept: ["unfinished"] }))).to.eql([
        [],
        { breaks: "breaks_check" },
      ]);
    });

  it("is told from one that only installs, which runs once", async () => {
    await work("touch x", {
      setup: `mkdir node_modules; touch node_modules/a; ${note("setup")}`,
      verify: "true",
      prove: true,
    });
    expect(noted("setup")).to.have.length(1);
  });

  it("leaves the subagent's ignored files as they were after a proof", async () => {
    const { task_id } = await work("mkdir dist; echo mine > dist/notes; touch x", {
      verify: "mkdir -p dist; ls > dist/list; test -e x",
      prove: true,
    });
    expect(world.sh(`cd ${world.home}/worktrees/${task_id}/dist; cat notes; grep -x x list`)).to.equal(
      "mine\nx",
    );
  });
});

describe("what the project has set", () => {
  withWorld({ standIn: true, prepare: () => project({ "sub/c.txt": "" }) });
  const errorOf = async (command, options) => (await agent.run(running(command), options)).error?.code;

  it("is not lifted by an agent's empty values", async () => {
    await trusted({ isolation: "worktree", protect: ["a.txt"], setup: note("setup") });
    expect(await errorOf("rm a.txt", { protect: [], setup: "", name: "first" })).to.equal("protected_path");
    expect(noted("setup")).to.have.length(1);
    expect((await agent.followUp("first", acts({ result: "fine" }), { protect: [] })).error.code).to.equal(
      "protected_path",
    );
  });

  it("is added to by an agent's protect, also from a subfolder, and replaced by a person's", async () => {
    await trusted({ isolation: "worktree", protect: ["a.txt"] });
    const below = { protect: ["c.txt"], working_directory: "sub" };
    expect([await errorOf("rm ../a.txt", below), await errorOf("rm c.txt", below)]).to.eql([
      "protected_path",
      "protected_path",
    ]);
    expect((await agent.refusal("dispatch_task", { prompt: "x", protect: ["!a.txt"] })).code).to.equal(
      "not_permitted",
    );
    expect((await world.cli(["run", running("rm a.txt"), "--protect", "b.txt"])).code).to.equal(0);
  });
});
