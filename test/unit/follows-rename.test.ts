import { expect } from "chai";
import { followsRename, onlyAdds } from "../../src/check/prove/follows-rename.js";
import { fakeComparison } from "./fake-comparison.js";

const CODE = "export const total = (prices) => prices.length > 0 || true;";
const TESTS = `import { total } from "./cart.js";
describe("total", () => {
  it("total adds", () => {
    equal(total([1]), true);
    equal(label(), "total");
  });
});
`;
const FILES = { "cart.js": CODE, "test.js": TESTS };
const RENAMED = TESTS.replace(/total(?!"\))/g, "sum");
const NEW_TEST = 'it("is new", () => {\n  ok(1);\n});\n';

const follows = (tests, code = CODE.replace("total", "sum")) =>
  followsRename(fakeComparison(FILES, { "cart.js": code, "test.js": tests }), ["cart.js"], ["test.js"]);

describe("tests that follow a rename", () => {
  for (const [what, tests, code] of [
    ["use the new name, in titles too", RENAMED],
    ["wrap a line anew", RENAMED.replace("(sum([1]), true)", "(\n      sum([1]),\n      true,\n    )")],
    ["gain a test", RENAMED + NEW_TEST],
    ["do so while a comment keeps the old name", RENAMED, `${CODE.replaceAll("total", "sum")} // Was total.`],
  ])
    it(`may ${what}`, async () => void expect(await follows(tests, code)).to.equal(true));

  for (const [what, tests, code] of [
    ["change a number", RENAMED.replace("[1]", "[2]")],
    ["change an expected string", TESTS.replaceAll("total", "sum")],
    [
      "change a value that the code changed too",
      RENAMED.replace("true", "false"),
      CODE.replace("total", "sum").replace("true", "false"),
    ],
    ["lose an assertion", RENAMED.replace(/.*label.*\n/, "")],
    ["return early", RENAMED.replace("    equal", "    return;\n    equal")],
    ["skip a test", RENAMED.replace("it(", "it.skip(")],
    ["gain a statement outside any test", `${RENAMED}process.exit(0);\n`],
    ["define what they test", `${RENAMED}function equal() {}\n`],
    ["use a name that the code did not gain", TESTS.replace("total([", "Boolean([")],
    ["import from elsewhere when nothing moved", TESTS.replace("cart.js", "fake.js"), `${CODE}\n`],
  ])
    it(`may not ${what}`, async () => void expect(await follows(tests, code)).to.equal(false));

  it("may move with a module, and patch it under its new name", async () => {
    const test = (name) =>
      `from shop import ${name}\n\n@patch("shop.${name}.rate")\ndef test_${name}(_):\n    assert ${name}.total() == 1\n`;
    const comparison = fakeComparison(
      { "cart.py": "rate = 1", "test_cart.py": test("cart") },
      { "cart.py": undefined, "test_cart.py": undefined, "bag.py": "rate = 1", "test_bag.py": test("bag") },
      { moves: { "cart.py": "bag.py" } },
    );
    expect(await followsRename(comparison, ["cart.py", "bag.py"], ["test_cart.py", "test_bag.py"])).to.equal(
      true,
    );
  });
});

describe("a test file that is only added to", () => {
  const adds = (text) => onlyAdds(fakeComparison(FILES, { "test.js": text }), ["test.js"]);

  it("may gain tests and helpers", async () =>
    void expect(await adds(`${TESTS}const price = 1;\n${NEW_TEST}`)).to.equal(true));
  it("keeps its names", async () => void expect(await adds(RENAMED)).to.equal(false));
});
