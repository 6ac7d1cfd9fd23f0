import { expect } from "chai";
import {
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { causeIn } from "../../src/check/results/cause.js";
import { readReports } from "../../src/check/results/junit.js";
import { PrintedTests } from "../../src/check/results/printed.js";

function read(output) {
  const printed = new PrintedTests("/project");
  for (const line of output.split("\n")) printed.add(line);
  return printed.run;
}

const fixture = (path) => readFileSync(new URL(`../../fixtures/${path}.txt`, import.meta.url), "utf8");
/** Real output, less its stack frames, of two tests that pass, one that fails and one that is skipped. */
const simple = (runner) => fixture(`runners/${runner}`);
/** Real output of suites with hooks that fail, files that do not load, and tests that print. */
const troubled = (runner) => fixture(`results/${runner}`);

const counts = (run) => [run.count.passed, run.count.failed, run.count.skipped];
const names = (run, outcome) => run.tests.filter((test) => test.outcome === outcome).map((test) => test.name);

describe("tests in a check's output", () => {
  for (const [runner, failure, skipped = 1] of [
    ["node-tap", "c"],
    ["node-spec", "c"],
    ["perl-tap", "c"],
    ["tape", "t > should be truthy"],
    ["mocha", "c"],
    ["jest", "j.test.js > c"],
    ["vitest", "v.spec.js > c"],
    ["pytest", "test_p.py > test_c", 2],
    ["pytest-quiet", "test_p.py > test_c", 2],
    ["go-verbose", "shop/b > TestC"],
    ["cargo", "shop > src/lib.rs > c"],
  ])
    it(`counts the tests of ${runner}, and names the failure`, () => {
      const run = read(simple(runner));
      expect([
        counts(run),
        names(run, "failed"),
        run.faults.filter((fault) => !/^cargo stopped/.test(fault)),
      ]).to.eql([[2, 1, skipped], [failure], []]);
    });

  const PYTEST = ["TestAdd > test_two", "test_p[a - b]", "test_sub", "U > test_u", "test_db", "test_td"].map(
    (name) => `tests/test_a.py > ${name}`,
  );
  const GO = {
    failed: ["example.com/m/a > TestAdd > two", "example.com/m/e > TestE"],
    faults: [
      "example.com/m/b did not build: b/b_test.go:3:28: undefined: gone",
      "example.com/m/e crashed: panic: boom [recovered, repanicked]",
    ],
  };
  const ADDS = "test/a.test.js > math > add > adds";
  for (const [runner, { count, passed = [], failed, faults = [] }] of Object.entries({
    "node-20-tap": {
      count: [4, 2, 2],
      passed: ["math > add > adds zero", "stands alone", "parent > child", "test/c.test.js"],
      failed: ["math > add > adds two", "hooked > x"],
      faults: ["parent: own", "hooked: no db", "test/b.test.js: Error: Cannot find module './gone'"],
    },
    // This reporter prints a suite without tests just as it prints a test.
    "node-24-spec": {
      count: [5, 2, 3],
      passed: ["math > add > adds zero", "stands alone", "parent > child", "empty", "test/c.test.js"],
      failed: ["math > add > adds two", "hooked > x"],
      faults: [
        "parent: Error: own",
        "hooked: Error: no db",
        "test/b.test.js: Error: Cannot find module './gone'",
      ],
    },
    mocha: {
      count: [4, 3, 1],
      passed: ["stands alone", "math > add > adds zero", "loud > prints", "loud > slow"],
      failed: ["top fails", "math > add > adds two", "loud > in > deep"],
      faults: ['hooked > "before all" hook for "x": Error: no db'],
    },
    "jest-verbose": {
      count: [3, 2, 2],
      passed: ["test/a.test.js > stands alone", `${ADDS} zero`, "test/c.test.js > c"],
      failed: ["test/a.test.js > exp", `${ADDS} two`],
      faults: ["test/b.test.js failed to run: Cannot find module './gone' from 'test/b.test.js'"],
    },
    vitest: {
      count: [4, 2, 3],
      passed: [`${ADDS} zero`, "test/a.test.js > stands alone", "test/c.test.js > slow"],
      failed: [`${ADDS} two`, "test/a.test.js > exp"],
      faults: [
        "test/a.test.js > hooked: Error: no db",
        "test/b.test.js failed to run: Error: Cannot find module './gone' imported from 'test/b.test.js'",
        "Unhandled Rejection: Error: stray",
      ],
    },
    // pytest's own numbers add up to 15 here, for ten tests.
    "pytest-9-verbose": {
      count: [2, 6, 2],
      passed: ["tests/test_a.py > TestAdd > test_zero", "tests/test_a.py > test_p[c]"],
      failed: PYTEST,
    },
    "pytest-7-xdist": {
      count: [2, 6, 2],
      passed: ["tests/test_a.py > TestAdd > test_zero", "tests/test_a.py > test_p[c]"],
      failed: PYTEST,
    },
    "pytest-no-list": { count: [1, 1, 0], failed: [] },
    "unittest-verbose": {
      count: [1, 2, 1],
      passed: ["test_a.U > test_ok"],
      failed: ["test_a.U > test_doc", "test_a.U > test_u"],
      faults: [
        "test_a.V > setUpClass: RuntimeError: no db",
        "test_b failed to load: ModuleNotFoundError: No module named 'gone'",
      ],
    },
    go: { count: [1, 2, 0], ...GO },
    "go-verbose": {
      count: [3, 2, 1],
      passed: ["example.com/m/a > TestZero", "example.com/m/a > TestAdd > one", "example.com/m/c > TestC"],
      ...GO,
    },
    cargo: {
      count: [3, 2, 1],
      passed: ["m > src/lib.rs > tests > p", "m > src/lib.rs > tests > zero", "tests/x.rs > x"],
      failed: ["m > src/lib.rs > tests > two", "src/lib.rs > add > doctest"],
    },
  }))
    it(`tells tests from suites, faults and printed text in ${runner}`, () => {
      const run = read(troubled(runner));
      expect(counts(run)).to.eql(count);
      expect(names(run, "passed")).to.have.members(passed);
      expect(names(run, "failed")).to.have.members(failed);
      expect(run.faults).to.have.members(faults);
    });

  for (const [runner, name, message] of [
    ["node-20-tap", "adds two", "Expected values to be strictly equal: -1 !== 3"],
    ["jest-verbose", "exp", "expect(received).toBe(expected) // Object.is equality Expected: 3 Received: -1"],
    ["pytest-9-verbose", "test_two", "assert -1 == 3"],
    ["go-verbose", "two", "expected 3, got -1"],
    ["cargo-quiet", "two", "assertion `left == right` failed left: -1 right: 3"],
  ])
    it(`says why a test of ${runner} failed`, () =>
      void expect(read(troubled(runner)).tests.find((test) => test.name.endsWith(name)).message).to.equal(
        message,
      ));

  for (const [output, fault] of [
    [troubled("pytest-x"), "pytest: stopping after 1 failures"],
    [troubled("jest-bail"), "jest stopped before its last file"],
    [troubled("vitest-bail"), "vitest stopped before its last test"],
    [
      troubled("cargo-quiet"),
      "cargo stopped at the first test binary that failed; --no-fail-fast runs the rest",
    ],
    ["1..2\nok 1 - a\nBail out! no db", "Bail out! no db"],
    ["TAP version 13\nok 1 - a\n", "TAP began its tests but printed no summary"],
    ["\n\n  math\n    ✔ adds", "mocha began its tests but printed no summary"],
    [`running 2 tests\ntest a ... ok\n${simple("cargo")}`, "cargo began its tests but printed no summary"],
    ["panic: test timed out after 1s\nFAIL\tshop\t1.0s", "shop crashed: panic: test timed out after 1s"],
    ...['Jest: "global" coverage threshold for lines (90%) not met: 50%'].map((line) => [
      `${line}\nTests:       1 passed, 1 total`,
      line,
    ]),
  ])
    it(`has the fault "${fault}"`, () => void expect(read(output).faults[0]).to.equal(fault));

  it("lists the files that ran, though their tests are not named", () => {
    expect(read(troubled("vitest")).files).to.have.members(
      ["a", "b", "c"].map((name) => `test/${name}.test.js`),
    );
    expect(read(troubled("cargo")).files).to.eql(["src/lib.rs", "tests/x.rs"]);
    expect(read("== test session starts ==\nt/test_a.py .. [100%]\n== 2 passed in 0.1s ==").files).to.eql([
      "t/test_a.py",
    ]);
  });

  it("counts a package of go's once, however many of its tests fail", () =>
    void expect(
      counts(read("--- FAIL: TestA (0.00s)\n--- FAIL: TestB (0.00s)\nFAIL\nFAIL\tshop\t0.1s")),
    ).to.eql([0, 1, 0]));

  it("adds up any two runners of one command, and mixes up none of their tests", () => {
    const runners =
      "node-20-tap node-24-spec mocha jest-verbose vitest pytest-9-verbose unittest-verbose go-verbose cargo";
    const outputs = [
      ...runners.split(" ").map(troubled),
      ...["tape", "perl-tap", "pytest-quiet", "go"].map(simple),
    ];
    for (const first of outputs)
      for (const second of outputs) {
        const [a, b, both] = [first, second, first + second].map(read);
        const label = `${first.slice(0, 60)} + ${second.slice(0, 60)}`;
        expect(both.tests, label).to.eql([...a.tests, ...b.tests]);
        expect(counts(both), label).to.eql(counts(a).map((count, index) => count + counts(b)[index]));
        expect(both.faults, label).to.have.members([...new Set([...a.faults, ...b.faults])]);
      }
  });

  for (const [tool, prefixOf, keeps] of [
    ["pnpm, which drops blank lines", (name) => `${name} test: `, Boolean],
    ["Turborepo", (name) => `${name}:test:unit: `, () => true],
  ])
    it(`keeps apart the interleaved packages of ${tool}`, () => {
      const runners = ["mocha", "jest-verbose", "node-20-tap", "vitest"];
      const lines = runners.flatMap((runner) =>
        troubled(runner)
          .split("\n")
          .filter(keeps)
          .map((line, index) => [index, prefixOf(runner) + line]),
      );
      const run = read(
        lines
          .sort((a, b) => a[0] - b[0])
          .map(([, line]) => line)
          .join("\n"),
      );
      expect(counts(run)).to.eql([15, 9, 8]);
      for (const outcome of ["passed", "failed"])
        expect(names(run, outcome)).to.have.members(
          runners.flatMap((runner) =>
            names(read(troubled(runner)), outcome).map((name) => `${runner} > ${name}`),
          ),
        );
    });

  it("puts a file in the folder of its pnpm package", () =>
    void expect(read("web test: PASS a.test.js\nweb test: Tests: 1 passed, 1 total").files).to.eql([
      "web/a.test.js",
    ]));

  for (const [output, ...count] of [
    ["=== 5 passed, 2 warnings in 65.20s (0:01:05) ===", 5, 0, 0],
    ["2 passed, 3 subtests passed in 0.10s", 2, 0, 0],
    ["1 passed, 2 errors in 0.10s", 1, 2, 0],
    ["3 deselected in 0.01s", 0, 0, 0],
    ["=== no tests ran in 0.01s ===", 0, 0, 0],
    ["Tests:       0 total", 0, 0, 0],
    ["packages/app test: # pass 2", 2, 0, 0],
    ["ℹ pass 2\nℹ fail 1\nℹ pass 3", 5, 1, 0],
    ["1..2\nok\nok 2 # SKIP", 1, 0, 1],
    ["Ran 1 test in 0.001s\n\nOK", 1, 0, 0],
    ["Ran 5 tests in 0.2s\n\nFAILED (failures=1, errors=1, skipped=1)", 2, 2, 1],
  ])
    it(`counts ${JSON.stringify(output)}`, () => void expect(counts(read(output))).to.eql(count));

  it("gives nothing for other programs, or a crash before any test", () => {
    expect(read("12 files in 0.3s\nok\n  ✔ built\n  - a.js\nPASS a.js\nAll tests pass.")).to.equal(undefined);
    expect(read("TAP version 13\nKilled")).to.equal(undefined);
  });

  it("names 100,000 tests, in at most 300 characters, and counts the rest", () => {
    const run = read(`TAP version 13\nok - ${"x".repeat(60_000)}\n${"ok - a\n".repeat(100_004)}1..100005`);
    expect([run.tests.length, run.tests[0].name.length, run.count.passed]).to.eql([100_000, 300, 100_005]);
  });

  it("is not held up by long rows of anything", function () {
    this.timeout(10_000);
    const starts = [
      "",
      "ok ",
      "FAIL ",
      " ✓ ",
      "  ✔ ",
      "FAILED a::",
      "SUBFAILED",
      "a::",
      "test ",
      "  Running ",
      "== ",
      "1 passed",
    ];
    const fills = ["1234 ", " ", "[", "[] - ", "a.b ", "::", "=", " (1ms)", " > ", ", 1 a", "/", " PASSED ("];
    const rows = starts.flatMap((start) =>
      fills.map((fill) => `${start}${fill.repeat(60_000 / fill.length)}!`),
    );
    for (const opening of [
      "== test session starts ==",
      "= short test summary info =",
      " RUN  v3 /project",
      "running 1 test",
    ])
      expect(read([opening, ...rows, "  1 passing (1ms)"].join("\n")).count.passed).to.be.at.least(1);
  });
});

describe("JUnit reports", () => {
  let root, cwd;
  beforeEach(() => mkdirSync((cwd = join((root = mkdtempSync(join(tmpdir(), "reports-"))), "project"))));
  afterEach(() => rmSync(root, { recursive: true }));

  function write(path, text) {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    writeFileSync(join(cwd, path), text);
  }
  const report = (name) =>
    `<testsuite name="shop.AddTest"><testcase classname="shop.AddTest" name="${name}"/></testsuite>`;

  it("reads each case's outcome, file and reason", async () => {
    write(
      "out/a.xml",
      `<testsuites><testsuite name="add">
        <testcase name="zero" file="${join(cwd, "t", "a.rb")}"/>
        <testcase name="two"><failure><![CDATA[\n\u001b[31mexpected 3\u001b[0m\n  at a.rb:2]]></failure></testcase>
        <testcase name="db"><error message="&#27;[31mno &lt;db&gt;"/></testcase>
        <testcase name="later"><skipped/></testcase>
      </testsuite></testsuites>`,
    );
    expect(await readReports(cwd, "out/a.xml", 0)).to.eql({
      tests: [
        { name: "add > zero", outcome: "passed", file: "t/a.rb" },
        { name: "add > two", outcome: "failed", message: "expected 3" },
        { name: "add > db", outcome: "failed", message: "no <db>" },
        { name: "add > later", outcome: "skipped" },
      ],
      count: { passed: 1, failed: 2, skipped: 1 },
      files: ["t/a.rb"],
      faults: [],
    });
  });

  it("adds up the fresh reports that match", async () => {
    for (const name of ["a", "b", "old"]) write(`${name}/target/TEST-x.xml`, report(name));
    write("a/target/x.txt", "text");
    write("a/pom.xml", "<project/>");
    utimesSync(join(cwd, "old/target/TEST-x.xml"), 1, 1);
    for (const glob of ["**/target/TEST-*.xml", "*/target"]) {
      const run = await readReports(cwd, glob, 2000);
      expect([names(run, "passed"), run.faults]).to.eql([["shop.AddTest > a", "shop.AddTest > b"], []]);
    }
    expect(await readReports(cwd, "old/**/*.xml", 2000)).to.equal(undefined);
    expect(await readReports(cwd, "missing/*.xml", 0)).to.equal(undefined);
  });

  it("has a fault for a report that is cut off, too large or something else", async () => {
    write("a.xml", "<testsuite><testcase");
    write("b.xml", " ".repeat(20 * 2 ** 20 + 1));
    write("c.xml", "<project/>");
    const { faults } = await readReports(cwd, "*.xml", 0);
    expect(faults[0]).to.match(/^a.xml could not be read: Unclosed start tag/);
    expect(faults.slice(1)).to.eql([
      "b.xml could not be read: it is larger than 20 MB",
      "c.xml could not be read: it is not JUnit XML",
    ]);
  });

  it("reads nothing outside the folder", async () => {
    write("../outside/a.xml", report("a"));
    symlinkSync(join(root, "outside"), join(cwd, "linked"));
    symlinkSync(join(root, "outside/a.xml"), join(cwd, "a.xml"));
    for (const glob of ["**/*.xml", "linked/*.xml", "linked/a.xml", "./a.xml", "../outside/a.xml"])
      expect(await readReports(cwd, glob, 0), glob).to.equal(undefined);
  });

  it("expands no entity", async () => {
    write("a.xml", `<!DOCTYPE testsuite [<!ENTITY word "expanded">]>${report("&word;")}`);
    expect(names(await readReports(cwd, "a.xml", 0), "passed")).to.eql(["shop.AddTest > &word;"]);
  });
});

describe("the cause of a failed command", () => {
  const NPM = "\n> shop@1.0.0 test\n> run error.js\n\n";
  const TSC = "src/a.ts(1,7): error TS2322: Type 'string' is not assignable to type 'number'.";
  for (const [output, cause] of [
    ["", ""],
    [`${NPM}${TSC}\nsrc/b.ts(1,1): error TS1005: ';' expected.\nnpm ERR! code 1`, TSC],
    [
      `${NPM}src/a.js\n  1:1  warning  Unexpected console  no-console\n\nsrc/b.js\n  2:7  error  'x' is not defined  no-undef\n\n✖ 2 problems (1 error, 1 warning)`,
      "src/b.js 2:7 error 'x' is not defined no-undef",
    ],
    ["bash: line 1: pnpm: command not found", "bash: line 1: pnpm: command not found"],
    [`${NPM}sh: 1: jest: not found\nnpm error code 127`, "sh: 1: jest: not found"],
    [
      'npm error Missing script: "test"\nnpm error\nnpm error To see a list of scripts, run:',
      'Missing script: "test"',
    ],
    [
      'Traceback (most recent call last):\n  File "a.py", line 1\n    raise Down("db")\nshop.Down: db',
      "shop.Down: db",
    ],
    [
      "   Compiling m v0.1.0\nwarning: unused import\nerror[E0425]: cannot find value `x`\n --> src/lib.rs:1:1\nerror: could not compile `m`",
      "error[E0425]: cannot find value `x`",
    ],
    [
      "TAP version 13\n#   throw err;\n#   ^\n# Error: Cannot find module 'x'\nnot ok 1 - a.js\n  error: 'test failed'",
      "Error: Cannot find module 'x'",
    ],
    [
      "# shop\na.go:3:8: no required module provides package x\nFAIL\tshop [setup failed]\nFAIL",
      "a.go:3:8: no required module provides package x",
    ],
    [troubled("node-20-tap").split("# Subtest: stands")[0], "Expected values to be strictly equal: -1 !== 3"],
    [simple("pytest"), "assert 0"],
    [
      troubled("cargo"),
      "thread 'tests::two' (7498) panicked at src/lib.rs:5:66: assertion `left == right` failed",
    ],
    [troubled("jest-bail"), "● math › add › adds two"],
    [
      "Checking formatting...\n[warn] a.js\n[warn] Code style issues found.\nnpm ERR! code 1",
      "[warn] Code style issues found.",
    ],
    ["TAP version 13\nnpm ERR! code 1", "The command failed without saying why."],
    ["x".repeat(4000), `${"x".repeat(199)}…`],
  ])
    it(`is "${cause.slice(0, 60)}"`, () => void expect(causeIn(output)).to.equal(cause));
});
