import { expect } from "chai";
import { spawnSync } from "node:child_process";
import { chmodSync, mkdirSync, mkdtempSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { readReports } from "../../src/check/results/junit.js";
import { PrintedTests } from "../../src/check/results/printed.js";
import { product, scratchFolder, USER } from "../support/programs.js";
import { cargoBin, goBin, jsRunnerModules, pytestBin } from "../support/runners.js";

// Each project has an `add` with a given operator. Of its three tests one is skipped, and one fails with "-".

const jsTests = (header, operator) => `${header}
const add = (a, b) => a ${operator} b;
describe("add", () => {
  it("zero", () => { console.log("ok 7 - fake\\n  ✓ fake"); assert.equal(add(1, 0), 1); });
  it("two", () => { if (add(1, 2) !== 3) throw new Error("expected 3, got " + add(1, 2)); });
  it.skip("later", () => {});
});`;
const ASSERT = `const assert = require("node:assert");`;
const js = (header, load) => ({
  files: (operator) => ({ "package.json": "{}", "test/a.test.js": jsTests(header, operator) }),
  unloadable: { "test/b.test.js": load },
});

const NODE = js(`const { describe, it } = require("node:test"); ${ASSERT}`, `require("./gone");`);
const COMMONJS = js(ASSERT, `require("./gone");`);
const VITEST = js(`import { assert, describe, it } from "vitest";`, `import "./gone";`);

const PYTHON = {
  files: (operator) => ({
    "test_a.py": `import sys, unittest
class Add(unittest.TestCase):
    def test_zero(self): pass
    def test_two(self):
        if "pytest" in sys.modules: print("9 passed in 0.01s")
        for b in (0, 2, 3):
            with self.subTest(b=b): assert 1 ${operator} b == 1 + b, "expected 3, got -1"
    @unittest.skip("later")
    def test_later(self): pass
`,
  }),
  unloadable: { "test_b.py": "import gone" },
};

const GO = {
  files: (operator) => ({
    "go.mod": "module shop\ngo 1.20\n",
    "a/a_test.go": `package a
import "testing"
func TestAdd(t *testing.T) {
  t.Run("zero", func(t *testing.T) { t.Log("\\n--- PASS: TestFake (0.00s)") })
  t.Run("two", func(t *testing.T) { if sum := 1 ${operator} 2; sum != 3 { t.Errorf("expected 3, got %d", sum) } })
  t.Run("later", func(t *testing.T) { t.Skip() })
}`,
  }),
  unloadable: { "b/b_test.go": "package b\nvar _ = gone\n" },
};

const RUST = {
  files: (operator) => ({
    "Cargo.toml": `[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n`,
    "src/lib.rs": `#[cfg(test)] mod add {
  #[test] fn zero() {}
  #[test] fn two() { let sum = 1 ${operator} 2; assert!(sum == 3, "expected 3, got {sum}"); }
  #[test] #[ignore] fn later() {}
}`,
  }),
};

const nodeBin = () => dirname(product().node);
const jsBin = () => join(jsRunnerModules(), ".bin");
const mochaBin = () => join(product().root, "node_modules", ".bin");

let home;

/** Runs the command as the product would, in a new project. */
function run(command, bin, files) {
  const cwd = mkdtempSync(join(home, "project-"));
  chmodSync(cwd, 0o777);
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    writeFileSync(join(cwd, path), text);
  }
  if (/jest|vitest/.test(command)) symlinkSync(jsRunnerModules(), join(cwd, "node_modules"));
  const since = Date.now();
  const env = { PATH: `${bin}:${product().path}`, HOME: home, TMPDIR: home, NO_COLOR: "1" };
  const { stdout } = spawnSync("sh", ["-c", `exec ${command} 2>&1`], { ...USER, cwd, env, encoding: "utf8" });
  const printed = new PrintedTests(cwd);
  for (const line of stdout.split("\n")) printed.add(line);
  return { printed: printed.run, output: stdout, reports: () => readReports(cwd, "*.xml", since) };
}

const outcomes = (result) => Object.fromEntries(result.tests.map((test) => [test.name, test.outcome]));
const [ALL, FAILURES] = [true, false];

describe("real test runners", function () {
  this.timeout(900_000);
  before(() => chmodSync((home = scratchFolder("runner-home")), 0o777));

  for (const [command, bin, project, prefix, namesAll, file] of [
    ["node --test --test-reporter=tap", nodeBin, NODE, "add > ", ALL, "test/a.test.js"],
    ["node --test --test-reporter=spec", nodeBin, NODE, "add > ", ALL, "test/a.test.js"],
    ["mocha", mochaBin, { files: COMMONJS.files }, "add > ", ALL],
    ["mocha -R dot", mochaBin, { files: COMMONJS.files }, "add > ", FAILURES],
    ["jest --verbose", jsBin, COMMONJS, "test/a.test.js > add > ", ALL, "test/a.test.js"],
    ["jest --verbose=false", jsBin, COMMONJS, "test/a.test.js > add > ", FAILURES, "test/a.test.js"],
    ["vitest run --reporter=verbose", jsBin, VITEST, "test/a.test.js > add > ", ALL, "test/a.test.js"],
    ["vitest run", jsBin, VITEST, "test/a.test.js > add > ", FAILURES, "test/a.test.js"],
    ["pytest -v", pytestBin, PYTHON, "test_a.py > Add > test_", ALL, "test_a.py"],
    ["pytest", pytestBin, PYTHON, "test_a.py > Add > test_", FAILURES, "test_a.py"],
    ["pytest -q", pytestBin, PYTHON, "test_a.py > Add > test_", FAILURES, "test_a.py"],
    ["python -m unittest -v", pytestBin, PYTHON, "test_a.Add > test_", ALL],
    ["python -m unittest", pytestBin, PYTHON, "test_a.Add > test_", FAILURES],
    ["go test -v ./...", goBin, GO, "shop/a > TestAdd > ", ALL],
    ["go test ./...", goBin, GO, "shop/a > TestAdd > ", FAILURES],
    ["cargo test --no-fail-fast", cargoBin, RUST, "shop > src/lib.rs > add > ", ALL, "src/lib.rs"],
  ])
    describe(command, () => {
      const named = (two) => ({
        [`${prefix}zero`]: "passed",
        [`${prefix}two`]: two,
        [`${prefix}later`]: "skipped",
      });
      // Without -v, go counts packages.
      const others = command === "go test ./..." ? 0 : 1;
      before(function () {
        if (!bin()) this.skip();
      });

      it(namesAll ? "names the tests that pass" : "counts the tests that pass", () => {
        const { printed, output } = run(command, bin(), project.files("+"));
        expect(printed?.count, output).to.eql({ passed: 1 + others, failed: 0, skipped: others });
        expect(printed.faults, output).to.eql([]);
        if (namesAll) expect(outcomes(printed), output).to.eql(named("passed"));
      });

      it("names a failure, with its reason", () => {
        const { printed, output } = run(command, bin(), project.files("-"));
        expect(printed?.count, output).to.eql({ passed: others, failed: 1, skipped: others });
        expect(printed.faults, output).to.eql([]);
        if (namesAll) expect(outcomes(printed), output).to.eql(named("failed"));
        const failures = printed.tests.filter((test) => test.outcome === "failed");
        expect(
          failures.map((test) => [test.name, test.file]),
          output,
        ).to.eql([[`${prefix}two`, file]]);
        expect(failures[0].message, output).to.match(/expected 3, got -1$/);
        expect(printed.files).to.eql(file ? [file] : []);
      });

      if (project.unloadable)
        it("takes a file that does not load for a fault, not a test", () => {
          const { printed, output } = run(command, bin(), { ...project.files("+"), ...project.unloadable });
          expect(printed?.faults[0], output).to.match(/(b\.test\.js|test_b|shop\/b).*gone/);
          expect(printed.count.failed, output).to.equal(0);
          expect(Object.values(outcomes(printed))).not.to.include("failed");
        });
    });

  for (const [command, bin, files] of [
    ["mocha", mochaBin, { ...COMMONJS.files("+"), ...COMMONJS.unloadable }],
    ["cargo test", cargoBin, RUST.files("+ gone +")],
  ])
    it(`gives nothing when ${command} stops before any test`, function () {
      if (!bin()) this.skip();
      const { printed, output } = run(command, bin(), files);
      expect(output).to.include("gone");
      expect(printed).to.equal(undefined);
    });

  for (const [command, bin, project, prefix] of [
    ["node --test --test-reporter=junit --test-reporter-destination=out.xml", nodeBin, NODE, "add > "],
    ["mocha -R xunit -O output=out.xml", mochaBin, { files: COMMONJS.files }, "add > "],
    ["vitest run --reporter=junit --outputFile=out.xml", jsBin, VITEST, "test/a.test.js > add > "],
    ["pytest --continue-on-collection-errors --junit-xml=out.xml", pytestBin, PYTHON, "test_a.Add > test_"],
  ])
    it(`reads the report of ${command}`, async function () {
      if (!bin()) this.skip();
      const report = await run(command, bin(), { ...project.files("-"), ...project.unloadable }).reports();
      expect(outcomes(report)).to.eql({
        [`${prefix}zero`]: "passed",
        [`${prefix}two`]: "failed",
        [`${prefix}later`]: "skipped",
      });
      expect(report.count).to.eql({ passed: 1, failed: 1, skipped: 1 });
      expect(report.tests.find((test) => test.message).message).to.include("expected 3, got -1");
      expect(report.faults).to.have.length(project.unloadable ? 1 : 0);
      if (project.unloadable) expect(report.faults[0]).to.match(/b\.test\.js|test_b/);
    });
});
