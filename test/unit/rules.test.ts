import { expect } from "chai";
import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { covers, parseRule } from "../../src/agent/tools.js";
import { logFile } from "../../src/daemon/log-file.js";
import { globMatcher } from "../../src/system/globs.js";

describe("a tool rule", () => {
  for (const [rule, tool, input, expected] of [
    ["Bash(npm test:*)", "Bash", { command: "npm test -- a 2>&1" }, true],
    ["Bash(npm test:*)", "Bash", { command: "npm testify" }, false],
    ["Bash(npm test:*)", "Bash", { command: "npm test && rm -r x" }, false],
    ["Bash(npm test:*)", "Bash", { command: "npm test $(rm x)" }, false],
    ["Bash(npm test:*)", "Bash", { command: "npm test > x" }, false],
    ["Edit(src/**)", "Edit", { file_path: "/project/src/../secret" }, false],
    ["Edit(*.md)", "Edit", { file_path: "/project/docs/a.md" }, true],
    ["Read(~/notes)", "Read", { file_path: "/user/notes/a" }, true],
    ["WebFetch(domain:example.com)", "WebFetch", { url: "https://example.com.example.org/" }, false],
    ["mcp__files", "mcp__files__stamp", {}, true],
    ["mcp__files", "mcp__filesystem__stamp", {}, false],
  ])
    it(`${rule} ${expected ? "covers" : "does not cover"} ${tool} ${Object.values(input)}`, () =>
      void expect(covers([parseRule(rule)], tool, input, { directory: "/project", home: "/user" })).to.equal(
        expected,
      ));
});

describe("globs", () => {
  for (const [globs, path, expected] of [
    [["test"], "pkg/test/a.js", true],
    [["./test/"], "pkg/test/a.js", false],
    [["*.test.js"], "src/.hidden/a.test.js", true],
    [["app/[id]/page.tsx"], "app/[id]/page.tsx", true],
    [["test/**", "!*.snap"], "test/a.snap", false],
    [["test/**", "!*.snap"], "src/a.js", false],
  ])
    it(`${globs} ${expected ? "match" : "do not match"} ${path}`, () =>
      void expect(globMatcher(globs)(path)).to.equal(expected));
});

describe("the daemon's log", () => {
  it("stays within its cap", () => {
    const home = mkdtempSync(join(tmpdir(), "log-"));
    const log = logFile(home);
    for (let n = 0; n < 1000; n++) log("x".repeat(5000));
    const sizes = ["daemon.log", "daemon.log.1"].map((name) => statSync(join(home, name)).size);
    rmSync(home, { recursive: true });
    expect(Math.max(...sizes)).to.be.within(2 ** 19, 2 ** 20);
  });
});
