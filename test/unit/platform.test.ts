import { execFileSync } from "node:child_process";
import { expect } from "chai";
import { writtenBy } from "../../src/agent/shell-writes.js";
import { covers, forEachShell, parseRule } from "../../src/agent/tools.js";
import { renameFile } from "../../src/system/disk.js";
import { familyNow } from "../../src/system/process/end-strays.js";
import { shellCommand } from "../../src/system/process/executables.js";
import {
  bashesBeside,
  commandLine,
  globBelow,
  localPath,
  rulePath,
  withSlashes,
} from "../../src/system/platform.js";
import { environmentArguments, parseTable, pidsWith } from "../../src/system/process/process-table.js";

describe("on Windows", () => {
  it("a path is read as models, editors and Git's bash send it", () => {
    for (const given of ["/c:/Proj/a b", "file:///c%3A/Proj/a%20b", "/c/Proj/a b", "c:\\Proj\\a b"])
      expect(withSlashes(localPath(given, "win32"), "win32")).to.equal("c:/Proj/a b");
    expect(localPath("/c/Proj", "linux")).to.equal("/c/Proj");
  });

  it("a glob may have backslashes, and any spelling of the task's directory", () => {
    const below = (glob) => globBelow("C:\\Proj", glob, "win32");
    expect(["test\\**", "c:\\proj\\test\\**", "!/c:/Proj/a"].map(below)).to.eql([
      "test/**",
      "./test/**",
      "!./a",
    ]);
    expect(globBelow("/proj", "a\\*", "linux")).to.equal("a\\*");
  });

  it("a rule's path is as the CLI's docs want it", () =>
    expect([rulePath("C:\\Proj", "win32"), rulePath("/proj", "darwin")]).to.eql(["//c/Proj", "//proj"]));

  it("a rule for Bash holds for PowerShell too", () => {
    expect(forEachShell(["Bash(rm:*)", "BashOutput"], "win32")).to.eql([
      "Bash(rm:*)",
      "PowerShell(rm:*)",
      "BashOutput",
    ]);
    const covered = (command) => covers([parseRule("PowerShell(npm test:*)")], "PowerShell", { command }, {});
    expect([covered("npm test"), covered("npm test; Remove-Item x")]).to.eql([true, false]);
    expect(writtenBy("Set-Content -Path C:/Proj/a -Value x")).to.include("C:/Proj/a");
  });

  it("bash is looked for beside git, and gets the script untouched", () => {
    for (const git of ["cmd", "bin", "mingw64\\bin"])
      expect(bashesBeside(`C:\\Git\\${git}\\git.exe`)).to.include("C:\\Git\\bin\\bash.exe");
    const script = String.raw`echo 'a\\b *' >&2`;
    const { file, args, env } = shellCommand(script, { CLAUDE_CODE_GIT_BASH_PATH: "/bin/bash" }, "win32");
    expect(execFileSync(file, args, { env, encoding: "utf8" })).to.equal("a\\\\b *\n");
  });

  it("a hook's command names Node by its whole path", () =>
    expect(
      commandLine(["C:\\Program Files\\node.exe", "C:\\a b\\index.js", "cursor-hook"], "win32"),
    ).to.equal('"C:\\Program Files\\node.exe" "C:\\a b\\index.js" cursor-hook'));

  it("a rename outlasts a file that is open for a moment", () => {
    const triesOn = (platform, ...codes) => {
      let tries = 0;
      const rename = () => {
        const code = codes[tries++];
        if (code) throw Object.assign(new Error(code), { code });
      };
      renameFile("a", "b", platform, rename);
      return tries;
    };
    expect(triesOn("win32", "EPERM", "EBUSY")).to.equal(3);
    expect(() => triesOn("win32", "ENOENT")).to.throw("ENOENT");
    expect(() => triesOn("linux", "EPERM")).to.throw("EPERM");
  });
});

// In the columns and formats that macOS's ps(1) documents.
describe("on macOS", () => {
  const table = (...rows) =>
    parseTable(rows.map((row) => `${row}   Mon Jan  5 09:00:0${row.length % 2} 2026    `).join("\n"));
  const pids = (entries) => entries.map(({ pid }) => pid);

  it("the table leaves out zombies", () =>
    expect(table("  501     1   501 Ss", "  502   501   501 Z+")).to.eql([
      { pid: 501, parent: 1, group: 501, identity: "Mon-Jan-5-09:00:00-2026" },
    ]));

  it("a marker is found where ps shows an environment", () => {
    const output =
      "  501 /opt/homebrew/bin/node cli.js HOME=/Users/a TASK=ab.1.t1\n  502 /bin/bash -c npm test\n";
    expect([environmentArguments("darwin")[0], pidsWith("TASK=ab.", output)]).to.eql(["-axwwE", [501]]);
  });

  it("a shell that shows none is still known once its parent has died, with its group", () => {
    const before = table("501 9 501 Ss", "502 501 502 Ss", "700 1 700 Ss");
    const family = familyNow(before.slice(0, 1), before);
    expect(pids(familyNow(family, table("502 001 502 Ss", "503 1 502 S", "700 1 700 Ss")))).to.eql([
      502, 503,
    ]);
    expect(pids(familyNow(family, table("503 1 502 S")))).to.eql([503]);
    expect(pids(familyNow(family, table("502 1 502 S", "503 502 502 S"))), "a reused pid").to.eql([]);
  });

  it("an absolute glob may differ from the disk in case and accents", () =>
    expect(globBelow("/Users/a/Café", "/users/a/cafe\u0301/test/**", "darwin")).to.equal("./test/**"));
});
