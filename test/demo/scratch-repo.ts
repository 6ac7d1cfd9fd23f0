import { say, use } from "../support/model.js";

const test = (name, assertion) => `import assert from "node:assert/strict";
import test from "node:test";
import { ${name} } from "../src/${name}.js";

test("${name}", () => ${assertion});
`;

/** A small library whose tests pass. */
export const FILES = {
  "package.json": `${JSON.stringify({ type: "module", scripts: { test: "node --test" } }, null, 2)}\n`,
  "src/price.js": "export const price = (cents) => `$${(cents / 100).toFixed(2)}`;\n",
  "src/plural.js": "export const plural = (count, noun) => `${count} ${noun}s`;\n",
  "test/price.test.js": test("price", 'assert.equal(price(500), "$5.00")'),
  "test/plural.test.js": test("plural", 'assert.equal(plural(2, "line"), "2 lines")'),
};

const RECEIPT = `import { price } from "./price.js";

export const receipt = (cents) => \`Total: \${price(cents)}\`;
`;

const edit = (file_path, old_string, new_string) => [
  use("Read", { file_path }),
  use("Edit", { file_path, old_string, new_string, replace_all: true }),
];

const ONE_LINE = `node -e 'import("./src/plural.js").then(({ plural }) => assert.equal(plural(1, "line"), "1 line"))'`;

/** The tasks, each with the steps that the scripted model plays for it. */
export const TASKS = [
  {
    name: "plural",
    prompt: 'Make plural(1, "line") in src/plural.js give "1 line".',
    verify: ONE_LINE,
    // It first claims a success that it has not had, for verify to catch.
    steps: [
      say("Fixed, and the check passes."),
      ...edit("src/plural.js", "${noun}s", '${noun}${count === 1 ? "" : "s"}'),
      say("plural() now leaves one thing singular."),
    ],
  },
  // These two each pass alone: one renames a function, and the other adds a call to it.
  {
    name: "rename",
    prompt:
      "Rename the function price to formatPrice wherever it is used. Keep the file names, and leave no alias.",
    steps: [
      ...edit("src/price.js", "const price", "const formatPrice"),
      ...edit("test/price.test.js", "{ price }", "{ formatPrice }"),
      ...edit("test/price.test.js", "price(", "formatPrice("),
      say("price() is now formatPrice()."),
    ],
  },
  {
    name: "receipt",
    prompt: 'Add src/receipt.js and a test, so that receipt(500) gives "Total: $5.00". Use src/price.js.',
    steps: [
      use("Write", { file_path: "src/receipt.js", content: RECEIPT }),
      use("Write", {
        file_path: "test/receipt.test.js",
        content: test("receipt", 'assert.equal(receipt(500), "Total: $5.00")'),
      }),
      say("Added receipt(), with a test."),
      // The landing hands the break back.
      ...edit("src/receipt.js", "{ price }", "{ formatPrice }"),
      ...edit("src/receipt.js", "price(", "formatPrice("),
      say("receipt() now calls formatPrice()."),
    ],
  },
];
