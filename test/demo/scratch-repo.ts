import { bash, say, use } from "../support/model.js";

const test = (name, exported, assertion) => `import assert from "node:assert/strict";
import test from "node:test";
import { ${exported} } from "../src/${name}.js";

test("${exported}", () => ${assertion});
`;

/** Three faulty functions, a missing fourth that needs them all, and a failing test for each. */
export const FILES = {
  "package.json": `${JSON.stringify({ type: "module", scripts: { test: "node --test" } }, null, 2)}\n`,
  "src/total.js": "export const total = (items) => items.reduce((sum, item) => sum + item.cents, 0);\n",
  "src/price.js": "export const price = (cents) => `$${cents / 100}`;\n",
  "src/plural.js": "export const plural = (count, noun) => `${count} ${noun}s`;\n",
  "test/total.test.js": test("total", "total", "assert.equal(total([{ cents: 250, count: 2 }]), 500)"),
  "test/price.test.js": test("price", "price", 'assert.equal(price(500), "$5.00")'),
  "test/plural.test.js": test("plural", "plural", 'assert.equal(plural(1, "line"), "1 line")'),
  "test/receipt.test.js": test(
    "receipt",
    "receipt",
    'assert.equal(receipt([{ cents: 250, count: 2 }]), "1 line: $5.00")',
  ),
};

const RECEIPT = `import { plural } from "./plural.js";
import { price } from "./price.js";
import { total } from "./total.js";

export const receipt = (items) => \`\${plural(items.length, "line")}: \${price(total(items))}\`;
`;

const fix = (name, old_string, new_string) => [
  use("Read", { file_path: `src/${name}.js` }),
  use("Edit", { file_path: `src/${name}.js`, old_string, new_string }),
];

const repair = (name, steps) => ({
  name,
  prompt: `Make test/${name}.test.js pass by fixing src/${name}.js. Change no test.`,
  verify: `node --test test/${name}.test.js`,
  steps: [bash(`node --test test/${name}.test.js | grep -c 'not ok'`), ...steps],
});

/** The tasks, each with the steps that the scripted model plays for it. */
export const TASKS = [
  repair("total", [
    ...fix("total", "item.cents", "item.cents * item.count"),
    say("total() ignored each item's count; it now multiplies."),
  ]),
  repair("price", [
    ...fix("price", "cents / 100", "(cents / 100).toFixed(2)"),
    say("price() now always shows two decimals."),
  ]),
  // This one first claims a success that it has not had, for verify to catch.
  repair("plural", [
    say("The test passes."),
    ...fix("plural", "${noun}s", '${noun}${count === 1 ? "" : "s"}'),
    say("plural() now leaves one thing singular."),
  ]),
  {
    name: "receipt",
    prompt:
      "Write src/receipt.js, using total, price and plural, so that test/receipt.test.js passes. Change no test.",
    verify: "node --test",
    after: ["total", "price", "plural"],
    steps: [
      use("Write", { file_path: "src/receipt.js", content: RECEIPT }),
      say("Added receipt(), built on the three fixes."),
    ],
  },
];
