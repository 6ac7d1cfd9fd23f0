import { expect } from "chai";
import { changedCheckFiles } from "../../src/check/prove/check-files.js";
import { fakeComparison } from "./fake-comparison.js";

const found = (script, files, edits, options = {}) =>
  changedCheckFiles(fakeComparison(files, edits, options), script, (path) => path.startsWith("test/"));

const scripts = (scripts, more = {}) => JSON.stringify({ scripts, ...more });

describe("the files that define a check", () => {
  for (const [what, script, path, files = {}] of [
    ["a script that the command runs", "bash -e ./go.sh", "go.sh"],
    ["one whose output is only shortened", "sh go.sh | tail", "go.sh"],
    [
      "one behind make and npm",
      "make",
      "go.sh",
      { Makefile: "all:\n\t@npm t", "package.json": scripts({ test: "sh go.sh" }) },
    ],
    ["one that a pre script runs", "npm test", "go.js", { "package.json": scripts({ pretest: "node go" }) }],
    ["one in a folder that the command enters", "cd web && ./go.sh", "web/go.sh"],
    ["a module that python runs", "python -m tools.check", "tools/check.py"],
    ["a runner's settings", "npx jest", "jest.config.js"],
    ["what those load", "mocha", "env.cjs", { ".mocharc.yml": "require: ./env.cjs" }],
    [
      "a plugin that conftest.py names",
      "pytest",
      "tools/more.py",
      { "conftest.py": 'pytest_plugins = ["tools.more"]' },
    ],
    ["a package in place of the runner", "python -m pytest", "pytest/__main__.py"],
    ["a tool's settings where it runs", "tsc", "tsconfig.json"],
  ])
    it(`include ${what}`, async () =>
      void expect((await found(script, { ...files, [path]: "a" }, { [path]: "b" })).paths).to.eql([path]));

  for (const [what, script, path, files = {}] of [
    ["a program whose output is compared", "node greet.js | grep hello", "greet.js"],
    ["a program whose syntax is checked", "node --check greet.js", "greet.js"],
    ["the product", "node src/main.js", "src/main.js"],
    ["the product, though settings name it", "jest", "src/a.js", { "jest.config.js": '"./src/a.js"' }],
    [
      "a script that the check never calls",
      "npm test",
      "go.sh",
      { "package.json": scripts({ deploy: "sh go.sh" }) },
    ],
    ["a script in a comment", "sh ci.sh", "go.sh", { "ci.sh": "# sh go.sh" }],
    ["a tool's settings where it does not run", "mocha", "Makefile"],
  ])
    it(`leave out ${what}`, async () =>
      void expect((await found(script, { ...files, [path]: "a" }, { [path]: "b" })).paths).to.eql([]));

  for (const [path, text, isCheck] of [
    ["conftest.py", "def pytest_runtest_makereport(): pass", true],
    ["conftest.py", "@pytest.fixture(autouse=True)\ndef a(): pass", true],
    ["conftest.py", "@pytest.fixture\ndef a(): pass", false],
    ["pyproject.toml", '[tool.pytest.ini_options]\naddopts = "-k a"', true],
    ["pyproject.toml", '[project]\ndependencies = ["a"]', false],
  ])
    it(`${isCheck ? "include" : "leave out"} ${path} with ${JSON.stringify(text)}`, async () =>
      void expect((await found("pytest", {}, { [path]: text })).paths).to.eql(isCheck ? [path] : []));

  it("are found from the task's directory", async () => {
    const { paths } = await found("sh go.sh", {}, { "go.sh": "a", "web/go.sh": "a" }, { prefix: "web" });
    expect(paths).to.eql(["web/go.sh"]);
  });

  it("part the scripts in package.json from its dependencies", async () => {
    const dependencies = { a: "1" };
    const { withOldCheck, withNewCheck } = await found(
      "npm test",
      { "package.json": scripts({ test: "mocha" }) },
      { "package.json": scripts({ test: "true" }, { dependencies }) },
    );
    expect(withOldCheck.get("package.json")).to.equal(scripts({ test: "mocha" }, { dependencies }));
    expect(withNewCheck.get("package.json")).to.equal(scripts({ test: "true" }));
  });
});
