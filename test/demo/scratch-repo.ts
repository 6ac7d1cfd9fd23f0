import { bash, say, use } from "../support/model.js";

const test = (name, assertion, title = name) => `import assert from "node:assert/strict";
import test from "node:test";
import { ${name} } from "../src/${name}.js";

test("${title}", () => ${assertion});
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

const commit = (message) => bash(`git add -A && git commit -qm "${message}"`);

/** The project accepts only subjects such as "fix: …". */
export const COMMIT_MSG_HOOK = `#!/bin/sh
grep -qE '^(feat|fix|refactor): ' "$1" || { echo "Begin the subject with feat:, fix: or refactor:"; exit 1; }
`;

/** The backlog's tasks, each with the steps that the scripted model plays for it. */
export const TASKS = {
  plural: {
    title: "Fix the singular",
    details: 'plural(1, "line") should give "1 line".',
    // It first claims a success that it has not had, for the check to catch.
    steps: [
      use("Write", {
        file_path: "test/singular.test.js",
        content: test("plural", 'assert.equal(plural(1, "line"), "1 line")', "one thing is singular"),
      }),
      say("Fixed, and all tests pass."),
      ...edit("src/plural.js", "${noun}s", '${noun}${count === 1 ? "" : "s"}'),
      commit("fix: leave one thing singular"),
      say("plural() now leaves one thing singular."),
    ],
  },
  // These two each pass alone: one renames a function, and the other adds a call to it.
  rename: {
    title: "Rename price",
    details: "Call it formatPrice wherever it is used. Keep the file names, and leave no alias.",
    steps: [
      ...edit("src/price.js", "const price", "const formatPrice"),
      ...edit("test/price.test.js", "{ price }", "{ formatPrice }"),
      ...edit("test/price.test.js", "price(", "formatPrice("),
      commit("refactor: rename price to formatPrice"),
      say("price() is now formatPrice().\n\nCAVEAT: Programs that import price must change."),
    ],
  },
  receipt: {
    title: "Add a receipt",
    details: 'In src/receipt.js, receipt(500) should give "Total: $5.00". Use src/price.js.',
    steps: [
      use("Write", { file_path: "src/receipt.js", content: RECEIPT }),
      use("Write", {
        file_path: "test/receipt.test.js",
        content: test("receipt", 'assert.equal(receipt(500), "Total: $5.00")', "a receipt has the total"),
      }),
      commit("feat: add a receipt"),
      say("Added receipt(), with a test."),
      // The landing hands the break back.
      ...edit("src/receipt.js", "{ price }", "{ formatPrice }"),
      ...edit("src/receipt.js", "price(", "formatPrice("),
      say("receipt() now calls formatPrice()."),
    ],
  },
};

/** `tagOf` gives what tells the scripted model which steps to play. */
export const backlog = (tagOf = () => "") =>
  [
    "# Tonight\n\nAdd a test for each change in behaviour.\n",
    ...Object.entries(TASKS).map(([key, { title, details }]) => `- ${title}\n  ${details}${tagOf(key)}`),
  ].join("\n");
