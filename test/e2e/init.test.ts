import { expect } from "chai";
import { agent, model, withWorld, world } from "../support/each.js";
import { project } from "../support/isolated.js";
import { FILE, trusted } from "../support/project-file.js";

const testing = (body) => ({ "a.test.js": `require("node:test")("a", () => { ${body} });\n` });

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

  it("says that the check is red", async () => {
    nodeProject(testing("throw new Error('broken')"));
    await expectTrial(1, /red on your files[^]*doctor --trial/);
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
