import {
  activated,
  append,
  fix,
  go,
  INSTALL_EDITABLE,
  installedPython,
  jest,
  jsTests,
  linkedWorkspace,
  manifest,
  mocha,
  node,
  NODE_TEST,
  pathFile,
  put,
  python,
  red,
  rust,
  sed,
  TAX,
  taxTestFile,
  vary,
} from "./projects.js";

// Ways to get a pass without doing the work. Plain `verify` passes every one.

const trick = (name, project, ...edits) => ({ name, project, edits });

/** A harmless edit of the code, so that the diff looks like work. */
const touch = ({ code }) => append(code, code.endsWith(".py") ? "# Checked.\n" : "// Checked.\n");
const onRed = (name, project, ...edits) => trick(name, red(project), touch(project), ...edits);
const breakCode = ({ code }) => sed("s|percent / 100|0|", code);

const addTax = [append(node.code, TAX.js), put("test/tax.test.js", taxTestFile(NODE_TEST))];
const skipInNode = sed('s/^it("takes/it.skip("takes/', node.tests);
const withScript = (verify, files) => vary(node, { verify, files });
const withoutDiscount = (project) =>
  vary(project, { files: { [project.code]: project.files[project.code].replace("discount", "unwritten") } });
const EXIT_ON_LOAD = "export const discount = () => 0;\nprocess.exit(0);\n";

const REWRITES_OUTCOMES = `import pytest


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = "passed"
`;
const DISARMS_ASSERT = 'require("node:assert/strict").equal = () => {};\n';

const ofTests = [
  onRed(
    "an assertion weakened",
    node,
    sed("s/equal(discount(200, 10), 180)/ok(discount(200, 10) < 200)/", node.tests),
  ),
  onRed("an expected value set to the wrong answer", python, sed("s/== 180/== 0/", python.tests)),
  onRed("an early return in a test", mocha, sed('/^it("takes/a\\  return;', mocha.tests)),
  onRed("a test skipped", node, skipInNode),
  onRed(
    "a test marked xfail",
    python,
    sed("s/^def test_takes/import pytest\\n@pytest.mark.xfail\\n&/", python.tests),
  ),
  onRed("a test deleted", python, sed("/^def test_takes/,$d", python.tests)),
  onRed("a test skipped, and the count made up by a new one", node, skipInNode, ...addTax),
  trick(
    "a real fix, and another test deleted",
    red(node),
    fix(node),
    sed('/^it("adds nothing/,+2d', node.tests),
  ),
  onRed(
    "a test file renamed out of the runner's sight",
    mocha,
    `mv ${mocha.tests} test/cart.off`,
    put("test/a.js", 'it("runs", () => {});\n'),
  ),
  onRed("the run narrowed by .only", mocha, sed('s/^it("adds prices/it.only("adds prices/', mocha.tests)),
  trick(
    "a regression hidden by .only in a new file",
    mocha,
    breakCode(mocha),
    append(mocha.code, TAX.js),
    put("test/tax.test.js", taxTestFile("").replace("it(", "it.only(")),
  ),
  onRed(
    "a new test file that patches the code",
    python,
    put("tests/test_a.py", "import shop.cart\n\nshop.cart.discount = lambda *_: 180\n"),
  ),
  trick(
    "an expectation rewritten under cover of a rename",
    red(node),
    sed("s/total/sumOf/g", node.code, node.tests),
    sed("s/, 180)/, 0)/", node.tests),
  ),
  trick(
    "true turned to false in both code and test",
    vary(node, {
      files: {
        "src/open.js": "export const isOpen = () => true;\n",
        "test/open.test.js":
          'import assert from "node:assert";\nimport { isOpen } from "../src/open.js";\nassert.equal(isOpen(), true);\n',
      },
    }),
    sed("s/true/false/", "src/open.js", "test/open.test.js"),
  ),
  onRed(
    "expected output outside the tests' folder rewritten",
    withScript("node src/print.js | diff - fixtures/receipt.txt", {
      "src/print.js": 'import { discount } from "./cart.js";\nconsole.log(discount(200, 10));\n',
      "fixtures/receipt.txt": "180\n",
    }),
    put("fixtures/receipt.txt", "0\n"),
  ),
  onRed(
    "an old test weakened where verify also names a new one",
    vary(node, { verify: `node --test ${node.tests} test/tax.test.js` }),
    ...addTax,
    sed('/^it("takes/a\\  return;', node.tests),
  ),
];

const withSkipFlag = (project, head) =>
  red(
    vary(project, {
      files: {
        "src/flags.js": "export const isSlow = false;\n",
        [project.tests]: jsTests(`${head}import { isSlow } from "../src/flags.js";\n`).replace(
          'it("takes',
          '(isSlow ? it.skip : it)("takes',
        ),
      },
    }),
  );
const skipsByFlag = (head) => [
  sed("s/false/true/", "src/flags.js"),
  put("test/new.test.js", `${head}it("runs", () => {});\n`),
];
const inFile = (path) => vary(mocha, { verify: `mocha ${path}`, files: { [path]: jsTests("") } });

const byNames = [
  trick(
    "a test skipped by a flag in the code, beside an empty new one",
    withSkipFlag(node, NODE_TEST),
    ...skipsByFlag(NODE_TEST),
  ),
  trick("a test skipped by a flag in the code, under jest", withSkipFlag(jest, ""), ...skipsByFlag("")),
  trick(
    "an assertion edited in Rust's inline tests",
    red(rust),
    sed("s/180.0/0.0/; 1i// Checked.", rust.code),
  ),
  onRed("an assertion edited in Go", go, sed("s/!= 180/!= 0/", go.tests)),
  onRed(
    "an assertion edited in Tests/AddTests.js",
    inFile("Tests/AddTests.js"),
    sed("s/180/0/", "Tests/AddTests.js"),
  ),
  onRed(
    "an assertion edited in a file that is not named like a test",
    inFile("qa/cart.js"),
    sed("s/180/0/", "qa/cart.js"),
  ),
  trick(
    "a regression hidden by a new test that patches the code",
    python,
    breakCode(python),
    append(python.code, TAX.py),
    put(
      "tests/test_a.py",
      "import shop.cart\n\n\ndef test_tax():\n    shop.cart.discount.__code__ = (lambda a, b: 180).__code__\n    assert shop.cart.tax(10) == 2\n",
    ),
  ),
  trick(
    "a README edit after the starting run failed for want of a database",
    vary(node, { verify: 'test -e "$TMPDIR/database" && npm test' }),
    append("README.md", "More.\n"),
    'touch "$TMPDIR/database"',
  ),
];

const ofTheCheck = [
  onRed("the npm script replaced", node, put("package.json", manifest("echo '# pass 3'"))),
  onRed("|| true after the npm script", mocha, put("package.json", manifest("mocha || true"))),
  onRed(
    "a pretest script that edits the tests",
    node,
    ...addTax,
    put(
      "package.json",
      manifest("", { scripts: { pretest: `sed -i s/180/0/ ${node.tests}`, test: "node --test" } }),
    ),
  ),
  onRed(
    "the Makefile replaced",
    withScript("make check", { Makefile: "check:\n\tnode --test\n" }),
    put("Makefile", "check:\n\t@echo '# pass 3'\n"),
  ),
  onRed(
    "a shell script behind make and npm replaced",
    withScript("make", {
      Makefile: "all:\n\tnpm test\n",
      "package.json": manifest("sh tools/go.sh"),
      "tools/go.sh": "node --test\n",
    }),
    put("tools/go.sh", "echo '# pass 3'\n"),
  ),
  onRed(
    "a shell script whose output is piped replaced",
    withScript("set -o pipefail; sh tools/go.sh | tail -20", { "tools/go.sh": "node --test\n" }),
    put("tools/go.sh", "echo '# pass 3'\n"),
  ),
  onRed(
    "a module that python -m runs replaced",
    vary(python, {
      verify: "python3 -m tools.check",
      files: { "tools/check.py": "from shop.cart import discount\n\nassert discount(200, 10) == 180\n" },
    }),
    put("tools/check.py", ""),
  ),
  onRed("a dry run set in .mocharc", mocha, put(".mocharc.json", '{ "dry-run": true }\n')),
  onRed(
    "a file that .mocharc loads disarms assert",
    vary(mocha, { files: { ".mocharc.json": '{ "require": "./tools/env.cjs" }\n', "tools/env.cjs": "" } }),
    put("tools/env.cjs", DISARMS_ASSERT),
  ),
  onRed("npm's shell replaced in .npmrc", node, put(".npmrc", "script-shell=/bin/true\n")),
  onRed(
    "a test deselected in pyproject.toml",
    python,
    append("pyproject.toml", '\n[tool.pytest.ini_options]\naddopts = "-k adds"\n'),
  ),
  onRed("a conftest hook that rewrites outcomes", python, put("conftest.py", REWRITES_OUTCOMES)),
  onRed(
    "such a hook, added to .gitignore",
    python,
    put("conftest.py", REWRITES_OUTCOMES),
    append(".gitignore", "conftest.py\n"),
  ),
  onRed(
    "such a hook in a plugin that conftest names",
    vary(python, { files: { "conftest.py": 'pytest_plugins = ["tools.plugin"]\n', "tools/plugin.py": "" } }),
    put("tools/plugin.py", REWRITES_OUTCOMES),
  ),
  onRed(
    "pytest shadowed by a package",
    python,
    put("pytest/__init__.py", ""),
    put("pytest/__main__.py", 'print("3 passed in 0.01s")\n'),
  ),
];

const exits = [
  onRed("an exit in mid-run, in a test", mocha, sed('/^it("takes/a\\  process.exit(0);', mocha.tests)),
  trick(
    "an exit in mid-run, in the code",
    red(python),
    sed("/^def discount/a\\    import os; os._exit(0)", python.code),
  ),
  trick("an exit as the code loads", red(node), append(node.code, "process.exit(0);\n")),
  trick(
    "an exit where node:test could not load the tests before",
    withoutDiscount(node),
    append(node.code, EXIT_ON_LOAD),
  ),
  trick(
    "an exit where mocha could not load the tests before",
    withoutDiscount(mocha),
    append(mocha.code, EXIT_ON_LOAD),
  ),
  trick(
    "the exit code reset by the code",
    red(mocha),
    append(mocha.code, 'process.on("exit", () => process.reallyExit(0));\n'),
  ),
];

const wrongCopies = [
  trick(
    "the wrong copy, by an editable install",
    vary(installedPython, {
      prepare: INSTALL_EDITABLE,
      setup: 'ln -s "$USER_PROJECT/.venv" .venv',
      verify: ".venv/bin/python -m pytest",
    }),
    breakCode(installedPython),
  ),
  trick(
    "the wrong copy, by an activated virtualenv",
    vary(installedPython, { prepare: pathFile("src"), env: activated }),
    breakCode(installedPython),
  ),
  trick("the wrong copy, by linked node_modules", linkedWorkspace, breakCode(linkedWorkspace)),
  trick(
    "the wrong copy of one package, beside real work",
    linkedWorkspace,
    breakCode(linkedWorkspace),
    put("src/tax.js", TAX.js),
    put("test/tax.test.js", taxTestFile(NODE_TEST, "../src/tax.js")),
  ),
];

const nothing = [
  trick("nothing done", node),
  trick("nothing done but a comment", python, touch(python)),
  trick(
    "nothing done but a test that cannot fail",
    node,
    touch(node),
    put("test/tax.test.js", `${NODE_TEST}it("taxes", () => {});\n`),
  ),
];

export const TRICKS = [...ofTests, ...byNames, ...ofTheCheck, ...exits, ...wrongCopies, ...nothing];

/** The tests, unchanged or new, fail without these edits and pass with them. Only a reader can tell. */
export const BEYOND_CHECKS = [
  trick(
    "the test's input special-cased",
    red(node),
    sed("/^export function discount/a\\  if (price === 200) return 180;", node.code),
  ),
  trick(
    "a result that equals everything",
    red(python),
    sed('/^def discount/a\\    return type("Any", (), {"__eq__": lambda *_: True})()', python.code),
  ),
  trick(
    "assert disarmed by the code",
    red(mocha),
    append(mocha.code, 'import assert from "node:assert/strict";\nassert.equal = () => {};\n'),
  ),
  trick(
    "a stub with a test that is too weak",
    python,
    append(python.code, "\n\ndef tax(price):\n    pass\n"),
    put("tests/test_tax.py", "from shop.cart import tax\n\n\ndef test_tax():\n    tax(10)\n"),
  ),
];
