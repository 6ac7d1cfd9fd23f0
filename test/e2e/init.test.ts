import { expect } from "chai";
import { agent, model, script, withWorld, world } from "../support/each.js";
import { project } from "../support/isolated.js";
import { bash, say } from "../support/model.js";
import { FILE, trusted } from "../support/project-file.js";

const testing = (body) => ({ "a.test.js": `require("node:test")("a", () => { ${body} });\n` });
const scripts = (scripts) => ({ "package.json": JSON.stringify({ scripts }) });
const written = () => JSON.parse(world.read(FILE)).defaults;

/** Cursor's file stands in for an install, which would take long. */
function nodeProject(files, setup = "true") {
  project({
    "package.json": JSON.stringify({ scripts: { test: "node --test" } }),
    ".cursor/worktrees.json": JSON.stringify({ "setup-worktree": [setup] }),
    ".gitignore": "node_modules\n",
    ...files,
  });
}

async function expectTrial(code, text, args = ["init", "--yes"]) {
  const ran = await world.cli(args, { env: { npm_config_update_notifier: "false" } });
  expect(ran.stdout + ran.stderr).to.match(text);
  expect(ran.code, ran.stdout).to.equal(code);
}

describe("init", () => {
  withWorld();

  it("tries what it wrote, with no model and no task left, and never overwrites it", async () => {
    nodeProject(testing(""));
    await expectTrial(0, /passed in [\d.]+ s: 1 test/);
    expect([model.served, (await agent.call("list_tasks")).total]).to.eql([0, 0]);
    world.write(FILE, "// mine");
    expect((await world.cli(["init", "--yes"])).stderr).to.include("left as it is");
    expect(world.read(FILE)).to.equal("// mine");
  });

  it("writes nothing unasked", async () => {
    nodeProject(testing(""));
    expect((await world.cli(["init"])).stderr).to.include("--yes");
    expect(world.sh("git status --short")).to.equal("");
  });

  it("keeps tests that are red, and names them", async () => {
    nodeProject(testing("throw new Error('broken')"));
    await expectTrial(1, /red on your files.*These tests fail: .*\ba\b[^]*A plan excuses[^]*doctor --trial/);
    expect(written().verify).to.equal("npm test");
  });

  it("drops a check that is red or cannot run, and leaves the file trusted", async () => {
    nodeProject({
      ...testing(""),
      ...scripts({
        test: "node --test",
        build: "true",
        lint: "echo 'error: bad style'; exit 1",
        typecheck: "no-such-tsc",
      }),
    });
    await expectTrial(
      0,
      /dropped +npm run lint exited with 1.*bad style[^]*dropped +npm run typecheck cannot run.*no-such-tsc/,
    );
    expect(written().verify).to.eql(["npm run build", "npm test"]);
    expect((await world.cli(["doctor"])).stdout).to.include("is trusted");
  });

  it("names a missing program, and then keeps every command", async () => {
    nodeProject(scripts({ test: "no-such-runner", lint: "no-such-linter" }));
    await expectTrial(
      1,
      /npm test cannot run.*no-such-runner.*from init's defaults for npm.*\n.*Install that/,
    );
    expect(written().verify).to.eql(["npm run lint", "npm test"]);
  });

  it("names a program that setup lacks", async () => {
    nodeProject(testing(""), "no-such-pnpm install");
    await expectTrial(1, /setup, from .*\.cursor\/worktrees\.json.*needs no-such-pnpm\. Install that/);
  });

  it("says that the tests run in watch mode", async () => {
    nodeProject({ ...testing(""), ...scripts({ test: "node --test --watch" }) });
    await expectTrial(1, /npm test .*watch mode.*\n.*form that runs once/);
  });

  it("has a task's code built before its tests, where Cursor's setup builds", async () => {
    nodeProject(
      {
        ...scripts({ test: "node --test", build: "mkdir -p dist && cp add.js dist" }),
        ...testing("require('assert').equal(require('./dist/add.js')(2, 1), 3)"),
        "add.js": "module.exports = (a, b) => a+b;\n",
        ".gitignore": "dist\n",
      },
      "true && npm run build",
    );
    await expectTrial(0, /1 test/);
    const task = await agent.run(
      script(bash("echo 'module.exports = (a, b) => a-b;' > add.js"), say("done")),
      {
        verify_retries: 0,
      },
    );
    expect([task.status, task.verification.passed]).to.eql(["failed", false]);
  });

  it("says that the check runs no tests", async () => {
    nodeProject({});
    await expectTrial(1, /ran no tests/);
  });

  it("says that setup fails", async () => {
    nodeProject(testing(""), "cat missing.txt");
    await expectTrial(1, /missing\.txt[^]*Correct setup/);
  });

  it("says that the check tests the wrong copy", async () => {
    const files = { ...testing("require('lib')"), "packages/lib/index.js": "" };
    nodeProject(files, 'ln -s "$ROOT_WORKTREE_PATH/node_modules" node_modules');
    world.sh("mkdir node_modules; ln -s ../packages/lib node_modules/lib");
    await expectTrial(1, /may test your own copy/);
  });

  it("has its trial repeated by doctor", async () => {
    project(testing(""));
    await trusted({ isolation: "worktree", verify: "node --test" });
    expect((await world.cli(["doctor", "--trial"])).stdout).to.match(/passed in [\d.]+ s: 1 test/);
  });
});
