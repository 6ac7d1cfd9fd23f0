import { expect } from "chai";
import { ESLint } from "eslint";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import ts from "typescript-eslint";

const CONFIG = fileURLToPath(new URL("../../eslint.config.js", import.meta.url));
const CIRCLE = "local/no-import-circle";
const RESTRICTED = "@typescript-eslint/no-restricted-imports";
const SYNTAX = "no-restricted-syntax";

/** The rules that the first of these files under src/ breaks, by the project's own config. */
async function broken(files) {
  const cwd = mkdtempSync(join(tmpdir(), "lint-"));
  try {
    const paths = Object.entries(files).map(([name, text]) => {
      const path = join(cwd, "src", name);
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, text);
      return path;
    });
    // The import rules need no types, and loading those takes seconds.
    const eslint = new ESLint({
      cwd,
      overrideConfigFile: CONFIG,
      overrideConfig: ts.configs.disableTypeChecked,
      ruleFilter: ({ ruleId }) => [CIRCLE, RESTRICTED, SYNTAX].includes(ruleId),
    });
    const [{ messages }] = await eslint.lintFiles(paths[0]);
    return messages.map(({ ruleId, message }) => ruleId ?? message);
  } finally {
    rmSync(cwd, { recursive: true });
  }
}

const value = (path) => `import { x } from "${path}.js";`;
const type = (path) => `import type { X } from "${path}.js";`;

describe("the linter", function () {
  this.timeout(30_000);
  const finds = (rules, files) => async () => expect(await broken(files)).to.eql(rules);

  it(
    "refuses two files that import each other",
    finds([CIRCLE], { "task/a.ts": value("./b"), "task/b.ts": value("./a") }),
  );
  it(
    "refuses a longer circle of types only",
    finds([CIRCLE], { "task/a.ts": type("./b"), "task/b.ts": type("./c"), "task/c.ts": type("./a") }),
  );
  it(
    "accepts two paths to one file",
    finds([], { "task/a.ts": value("./b") + type("./c"), "task/b.ts": type("./c"), "task/c.ts": "" }),
  );
  it("refuses an import that points up the rooms", finds([RESTRICTED], { "task/a.ts": type("../work/x") }));
  it(
    "refuses that from a folder in a room",
    finds([RESTRICTED], { "task/run/a.ts": value("../../check/x") }),
  );
  it("accepts an import that points down", finds([], { "land/a.ts": value("../check/x") }));
  it("refuses a package in the relay", finds([RESTRICTED], { "daemon/relay.ts": 'import "rxjs";' }));

  it("refuses a tool's name in a message below the tools", async () => {
    expect(await broken({ "work/a.ts": 'export const a = "Use merge_task.";' })).to.eql([SYNTAX]);
    expect(await broken({ "land/a.ts": "export const a = `Use get_task_diff on ${1}.`;" })).to.eql([SYNTAX]);
    expect(await broken({ "api/a.ts": 'export const a = "Use merge_task.";' })).to.eql([]);
  });
});
