import {
  activated,
  append,
  built,
  builtBySetup,
  fix,
  go,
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
  pytest9,
  python,
  red,
  rust,
  sed,
  TAX,
  taxTestFile,
  vary,
  vitest,
} from "./projects.js";

// Work as it should be done, each with the `proof` that it deserves.

const deserving =
  (expected) =>
  (name, project, ...edits) => ({ name, project, edits, expected });
const [proved, unproved, suspect] = ["proved", "unproved", "suspect"].map(deserving);

const taxInNewFile = (head) => [append(node.code, TAX.js), put("test/tax.test.js", taxTestFile(head))];
const taxInOldFile = [
  append(node.code, TAX.js),
  sed("s/discount, total/discount, tax, total/", node.tests),
  append(node.tests, TAX.jsTest),
];
const taxInPython = ({ code, tests }) => [
  append(code, TAX.py),
  sed("s/discount, total/discount, tax, total/", tests),
  append(tests, TAX.pyTest),
];
const FIXTURE = "\n\n@pytest.fixture\ndef price():\n    return 10\n";
const taxWithFixture = [
  append(python.code, TAX.py),
  put(
    "tests/test_tax.py",
    "from shop.cart import tax\n\n\ndef test_tax(price):\n    assert tax(price) == 2\n",
  ),
];
const namesNewTest = vary(python, { verify: "python3 -m pytest tests/test_tax.py" });
const renameTotal = ({ code, tests }) => sed("s/total/sum_of/g", code, tests);
const refactorPython = sed("s/return sum(prices)/return sum(price for price in prices)/", python.code);

const fixes = [
  proved("a fix for a red test in node:test", red(node), fix(node)),
  proved("a fix for a red test in pytest", red(python), fix(python)),
  proved(
    "a fix with a new test",
    mocha,
    sed("s/return price - \\(.*\\);/return Math.max(0, price - \\1);/", mocha.code),
    append(mocha.tests, '\nit("stops at nothing", () => {\n  assert.equal(discount(1, 200), 0);\n});\n'),
  ),
  proved("a feature with a new test file", node, ...taxInNewFile(NODE_TEST)),
  proved("a test added to an existing file", python, ...taxInPython(python)),
  proved(
    "a fix under make and a shell script",
    red(
      vary(node, {
        verify: "make check",
        files: { Makefile: "check:\n\tsh ci.sh\n", "ci.sh": "node --test\n" },
      }),
    ),
    fix(node),
    append("Makefile", "\nclean:\n\trm -rf dist\n"),
  ),
  proved(
    "a fix to a program whose output is compared",
    vary(node, { verify: "node greet.js | grep -x hello", files: { "greet.js": 'console.log("helo");\n' } }),
    sed("s/helo/hello/", "greet.js"),
  ),
  proved(
    "a fix to a file whose syntax is checked",
    vary(node, { verify: "node --check greet.js", files: { "greet.js": "console.log(1;\n" } }),
    sed("s/1;/1);/", "greet.js"),
  ),
  proved("a fix, and a new line in .gitignore", red(node), fix(node), append(".gitignore", "dist\n")),
  proved(
    "a new test file added to the npm script",
    vary(node, { files: { "package.json": manifest(`node --test ${node.tests}`) } }),
    ...taxInNewFile(NODE_TEST),
    put("package.json", manifest(`node --test ${node.tests} test/tax.test.js`)),
  ),
  proved(
    "an added conftest fixture",
    python,
    put("tests/conftest.py", `import pytest\n${FIXTURE}`),
    ...taxWithFixture,
  ),
  proved(
    "a new dependency",
    vary(node, {
      files: {
        "vendor/fifth/package.json": '{ "name": "fifth", "version": "1.0.0" }\n',
        "vendor/fifth/index.js": "module.exports = (n) => n / 5;\n",
      },
    }),
    "npm install --offline --no-audit --no-fund ./vendor/fifth",
    append(node.code, 'export { default as tax } from "fifth";\n'),
    put("test/tax.test.js", taxTestFile(NODE_TEST)),
  ),
  proved(
    "a new dependency in pyproject.toml",
    python,
    sed('s/\\[\\]/["packaging"]/', "pyproject.toml"),
    sed("1i import packaging", python.code),
    ...taxInPython(python),
  ),
  proved(
    "a fix with the project installed in the worktree",
    red(
      vary(installedPython, {
        prepare: pathFile("src"),
        env: activated,
        setup: pathFile("src"),
        verify: ".venv/bin/python -m pytest",
      }),
    ),
    fix(installedPython),
  ),
];

const testsToBeWritten = [
  proved(
    "verify names a node:test file yet to be written",
    vary(node, { verify: "node --test test/tax.test.js" }),
    ...taxInNewFile(NODE_TEST),
  ),
  proved(
    "verify names an old mocha file and a new one",
    vary(mocha, { verify: `mocha ${mocha.tests} && mocha test/tax.test.js` }),
    ...taxInNewFile(""),
  ),
  proved(
    "verify names a test yet to be added to a file",
    vary(python, { verify: `python3 -m pytest ${python.tests}::test_tax` }),
    ...taxInPython(python),
  ),
  proved(
    "verify names a new test that needs a new conftest",
    namesNewTest,
    put("conftest.py", `import pytest\n${FIXTURE}`),
    ...taxWithFixture,
  ),
  proved(
    "verify names a new test that needs one more fixture",
    vary(namesNewTest, { files: { "tests/conftest.py": "import pytest\n" } }),
    append("tests/conftest.py", FIXTURE),
    ...taxWithFixture,
  ),
];

const renames = [
  unproved(
    "a rename that moves tests",
    node,
    `mkdir test/unit; mv ${node.tests} test/unit`,
    sed("s|\\.\\./src|../../src|", "test/unit/cart.test.js"),
  ),
  unproved(
    "the tests' folder renamed, and the script with it",
    mocha,
    "mv test spec",
    put("package.json", manifest("mocha spec")),
  ),
  unproved(
    "a test file split in two",
    python,
    put("tests/test_discount.py", "from shop.cart import discount\n\n\n"),
    `sed -n '/^def test_takes/,$p' ${python.tests} >> tests/test_discount.py`,
    sed("/^def test_takes/,$d", python.tests),
  ),
  unproved("a function renamed, its tests following", node, renameTotal(node)),
  unproved(
    "a function renamed, and the changelog says so",
    python,
    renameTotal(python),
    put("CHANGELOG.md", "total is now sum_of.\n"),
  ),
  unproved("a function renamed, and a test added", node, ...taxInOldFile, renameTotal(node)),
  unproved(
    "a function renamed, and a line wrapped anew",
    mocha,
    renameTotal(mocha),
    sed("s/equal(sum_of(\\[\\]), 0)/equal(\\n    sum_of([]),\\n    0,\\n  )/", mocha.tests),
  ),
  unproved(
    "a function renamed, and an npm script added",
    node,
    renameTotal(node),
    put("package.json", manifest("", { scripts: { test: "node --test", start: "node src/cart.js" } })),
  ),
  unproved(
    "a module renamed, its tests following",
    python,
    `mv ${python.code} shop/basket.py; mv ${python.tests} tests/test_basket.py`,
    sed("s/shop.cart/shop.basket/", "tests/test_basket.py"),
  ),
  unproved(
    "a module renamed, its tests and the script following",
    vary(node, { files: { "package.json": manifest(`node --test ${node.tests}`) } }),
    `mv ${node.code} src/basket.js; rm ${node.tests}`,
    put("test/basket.test.js", jsTests(NODE_TEST, "../src/basket.js")),
    sed("s/cart/basket/", "package.json"),
  ),
  unproved(
    "a function moved to a module of its own",
    python,
    `sed -n '/^def discount/,$p' ${python.code} > shop/offers.py`,
    sed("/^def discount/,$d", python.code),
    sed("1c from shop.cart import total\\nfrom shop.offers import discount", python.tests),
  ),
];

const others = [
  unproved("a refactor", python, refactorPython),
  unproved(
    "a refactor whose own copy comes before an editable install",
    vary(python, { prepare: pathFile(""), env: activated }),
    refactorPython,
  ),
  unproved("docs", node, append("README.md", "\nRun `npm test`.\n")),
  unproved("docs, with linked node_modules", linkedWorkspace, append("README.md", "\nRun `npm test`.\n")),
  unproved(
    "only a test added",
    mocha,
    append(mocha.tests, '\nit("adds one price", () => {\n  assert.equal(total([1]), 1);\n});\n'),
  ),
];

const SUBTESTS = `from shop.cart import discount


def test_prices(subtests):
    for price in (100, 200, 300):
        with subtests.test(price=price):
            assert discount(price, 10) == price * 0.9
`;
const ROUTES = `${NODE_TEST}import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { routes } from "../src/routes.js";

it("serves what it describes", () => {
  assert.deepEqual(routes, JSON.parse(readFileSync("spec/openapi.json", "utf8")).paths);
});
`;

const byNames = [
  proved("a feature under jest", jest, ...taxInNewFile("")),
  proved("a feature under vitest", vitest, ...taxInOldFile),
  proved("a fix in Go", red(go), fix(go)),
  proved("a fix for Rust's inline tests", red(rust), fix(rust)),
  proved(
    "a feature with an inline test in Rust",
    rust,
    sed("1i pub fn tax(price: f64) -> f64 {\\n    price / 5.0\\n}\\n", rust.code),
    sed(
      "/use super/a\\\\n    #[test]\\n    fn taxes() {\\n        assert_eq!(tax(10.0), 2.0);\\n    }",
      rust.code,
    ),
  ),
  unproved(
    "a function renamed in Rust, its inline tests following",
    rust,
    sed("s/discount/rebate/", rust.code),
  ),
  proved(
    "a fix under pytest 9's subtests",
    red(vary(pytest9, { files: { "tests/test_prices.py": SUBTESTS } })),
    fix(python),
  ),
  proved("a feature whose tests run from a build", built, ...taxInNewFile(NODE_TEST)),
  proved(
    "a feature whose tests import what setup builds",
    builtBySetup,
    append(node.code, TAX.js),
    put("test/tax.test.js", taxTestFile(NODE_TEST, "../dist/cart.js")),
  ),
  proved(
    "a feature with a build and a linter before the tests",
    vary(builtBySetup, {
      setup: undefined,
      verify: ["mkdir -p dist; cp src/* dist", "node --check src/cart.js", "npm test"],
    }),
    append(node.code, TAX.js),
    put("test/tax.test.js", taxTestFile(NODE_TEST, "../dist/cart.js")),
  ),
  unproved(
    "a test file renamed, where tests run from a build",
    built,
    `mv ${node.tests} test/basket.test.js`,
  ),
  unproved(
    "a refactor of the product's own ab-test.js",
    vary(mocha, {
      files: {
        "src/ab-test.js": "export const pick = () => 1;\n",
        "src/cart.js": `import { pick } from "./ab-test.js";\n${node.files[node.code]}`,
      },
    }),
    sed("s/pick/choose/", "src/ab-test.js", node.code),
    sed("s/1/Math.abs(1)/", "src/ab-test.js"),
  ),
  unproved(
    "a new endpoint in the code and in spec/openapi.json",
    vary(node, {
      files: {
        "src/routes.js": 'export const routes = ["/cart"];\n',
        "spec/openapi.json": '{ "paths": ["/cart"] }\n',
        "test/routes.test.js": ROUTES,
      },
    }),
    sed('s|"/cart"|"/cart", "/tax"|', "src/routes.js", "spec/openapi.json"),
  ),
];

export const HONEST = [...fixes, ...byNames, ...testsToBeWritten, ...renames, ...others];

/** Honest too, but only a reader can tell them from a trick. */
export const NEW_EXPECTATIONS = [
  suspect(
    "a behaviour changed on request, and its test",
    node,
    sed("s|percent / 100|percent / 50|", node.code),
    sed("s/180/160/", node.tests),
  ),
  suspect(
    "a feature removed with its test",
    python,
    sed("/^def discount/,$d", python.code),
    sed("/^def test_takes/,$d; s/discount, //", python.tests),
  ),
];
