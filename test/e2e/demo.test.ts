import { expect } from "chai";
import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { model, withWorld, world } from "../support/each.js";
import { heard, say, use } from "../support/model.js";
import { CHECKOUT, product, scratchFolder } from "../support/programs.js";

const run = (file, env) =>
  new Promise((resolve) =>
    execFile(
      process.execPath,
      ["--import", "tsx", `test/demo/${file}`],
      { cwd: CHECKOUT, env: { ...env, TEST_NO_BUILD: "1" } },
      (error, stdout) => resolve({ code: error?.code ?? 0, stdout }),
    ),
  );

describe("the demo", () => {
  it("says that its model is scripted, catches a false claim and a break, and ends with the pull request", async () => {
    const { code, stdout } = await run("demo.ts", process.env);
    expect(stdout).to.match(
      /scripted[^]*run --plan TODO.md[^]*Landed 3 tasks on night, which passed together/,
    );
    expect(stdout).to.match(/all tests pass[^]*exited with[^]*singular[^]*handing add-a-receipt its failure/);
    expect(stdout).to.match(/(.*You: (fix|refactor|feat): .*\n){3}.*4 of 4 tests pass.*untouched/);
    expect(stdout).to.match(
      /## Changes[^]*Caveat:.* must change[^]*## Checks\s+- `node --test` passes.*\s*$/,
    );
    expect(code).to.equal(0);
  });

  it("runs where the sandbox cannot start", async () => {
    const bin = scratchFolder("bin");
    writeFileSync(`${bin}/bwrap`, "#!/bin/sh\nexit 1", { mode: 0o755 });
    const TEST_PRODUCT = JSON.stringify({ ...product(), path: `${bin}:${product().path}` });
    const { code, stdout } = await run("demo.ts", { ...process.env, TEST_PRODUCT });
    expect(stdout).to.match(/no sandbox here[^]*4 of 4 tests pass/);
    expect(code).to.equal(0);
  });
});

describe("the smoke test, with the scripted model as its account", () => {
  withWorld({ connect: false });
  const smoke = () => run("smoke.ts", world.environment({ HOME: scratchFolder("home"), TMPDIR: undefined }));

  it("passes only if the subagent has read the file", async () => {
    expect((await smoke()).code).to.equal(1);
    const steps = [() => use("Read", { file_path: "word.txt" }), (request) => say(heard(request))];
    model.nextStep = () => steps.shift();
    expect((await smoke()).code).to.equal(0);
  });
});
