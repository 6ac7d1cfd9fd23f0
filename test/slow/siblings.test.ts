import { existsSync } from "node:fs";
import { expect } from "chai";
import { agent, model, script, withWorld, world } from "../support/each.js";
import { discard, filesIn, folderOf, ISOLATED, merge, outcomeOf, planned } from "../support/isolated.js";
import { bash, heard, say, use, write } from "../support/model.js";
import { isCurrentCli } from "../support/programs.js";

// The real CLI and the real sandbox, with no settings.

const TEST = 'require("node:test")("lib", () => require("node:assert").ok(require("lib")));\n';
const NPM = { ...ISOLATED, setup: "npm ci", verify: "npm test" };
const SHOW = `node -p 'require("lib")' > seen`;

/** The package `lib`, and beside it a repository `app` that depends on it. Returns the repository's folder. */
function appBeside(parent, says) {
  const app = `${parent}/app`;
  world.write(
    `${parent}/lib/package.json`,
    JSON.stringify({ name: "lib", version: "1.0.0", bin: "index.js" }),
  );
  world.write(`${parent}/lib/index.js`, `module.exports = "${says}";`);
  const manifest = { name: "app", scripts: { test: "node --test" }, dependencies: { lib: "file:../lib" } };
  world.write(`${app}/package.json`, JSON.stringify(manifest));
  world.write(`${app}/.gitignore`, "node_modules\n");
  world.write(`${app}/lib.test.js`, TEST);
  world.sh(
    `npm install --offline; git init -q -b main; git add -A; git commit -qm start
     git config user.name user; git config user.email user@localhost`,
    app,
  );
  return app;
}

async function run(steps, options, client = agent) {
  const task = await client.run(script(...steps, say("done")), options);
  expect([task.status, task.warnings], JSON.stringify(task)).to.eql(["completed", undefined]);
  return task;
}

(isCurrentCli ? describe : describe.skip)("a dependency at ../sibling", () => {
  const lib = () => `${world.root}/code/lib`;
  withWorld({ onDefaults: true, prepare: () => (world.project = appBeside(`${world.root}/code`, "first")) });

  it("is each project's own, and outlives the worktree", async () => {
    const other = await world.connect({ cwd: appBeside(`${world.root}/other`, "second") });
    const before = filesIn(lib());
    const tasks = [await run([bash(SHOW)], NPM), await run([bash(SHOW)], NPM, other)];
    expect(tasks.map((task) => world.read(`${folderOf(task)}/seen`))).to.eql(["first\n", "second\n"]);
    const again = await agent.followUp(tasks[0].task_id, script(bash(`${SHOW}2`), say("done")));
    expect((await merge(again)).files).to.eql(["seen", "seen2"]);
    await discard(tasks[1]);
    expect([world.worktrees(), world.read("seen2"), filesIn(lib())]).to.eql([[], "first\n", before]);
  });

  it("can be read and not written, and opens nothing else", async () => {
    world.write("../linked/file", "mine");
    world.write("go.mod", "replace a => ../linked");
    const before = filesIn(lib());
    const look = (...paths) =>
      [...paths, `${lib()}/index.js`, "../linked/file", "../new", ".git/config"]
        .map((path) => `(echo '#' >> ${path}) 2>/dev/null && echo wrote ${path};`)
        .join(" ") + " rm ../linked 2>/dev/null; ls .. ../..";
    const task = await agent.run(
      script(
        bash(`{ ${look("../lib/index.js", "../lib/new")}; } > seen`),
        use("Read", { file_path: "../lib/index.js" }),
        write("../lib/index.js", ""),
        say("done"),
      ),
      { ...ISOLATED, verify: `{ ${look()}; } | cmp - seen` },
    );
    expect(task.verification.passed, JSON.stringify(task)).to.equal(true);
    expect(world.read(`${folderOf(task)}/seen`)).to.equal(
      `..:\napp\nlib\nlinked\n\n../..:\n${task.task_id}.siblings\n`,
    );
    expect(heard(model.lastRequest)).to.include('module.exports = "first"');
    await discard(task);
    expect([filesIn(lib()), world.read("../linked/file")]).to.eql([before, "mine"]);
  });

  it("works in init's trial, in a prepared worktree and in a landing", async () => {
    const { code, stdout, stderr } = await world.cli(["init", "--yes"]);
    expect(code, stdout + stderr).to.equal(0);
    expect(stdout).to.include("1 test");
    const task = await run([bash(SHOW)], {});
    expect((await agent.logs(task.task_id)).join("\n")).to.include("reused a prepared");
    const landing = await planned([{ name: "a", prompt: script(bash(SHOW), say("done")) }]);
    expect([outcomeOf(landing), landing.warnings]).to.eql([[["a"], {}], undefined]);
    expect(world.read("seen")).to.equal("first\n");
    await discard(task);
    await world.cli(["clean"]);
    expect(world.sh(`find ${world.home}/prepared ${world.home}/checkouts -mindepth 1`)).to.equal("");
    expect(existsSync(`${lib()}/index.js`)).to.equal(true);
  });

  it("is set up again once it has changed, since setup may have copied it", async () => {
    const copying = { ...ISOLATED, setup: "mkdir node_modules; cp -rL ../lib node_modules" };
    const seen = async () => {
      world.sh("rm -f seen");
      await merge(await run([bash(SHOW)], { ...copying, setup_inputs: ["package.json"] }));
      return world.read("seen");
    };
    expect(await seen()).to.equal("first\n");
    world.write(`${lib()}/index.js`, 'module.exports = "changed";');
    expect(await seen()).to.equal("changed\n");
  });

  it("does not hand what a check wrote in its copy to the next task", async () => {
    const options = { ...NPM, setup_inputs: ["package.json"] };
    await merge(
      await run([bash("touch one")], { ...options, verify: "echo 'module.exports = 0' > ../lib/index.js" }),
    );
    await merge(await run([bash(SHOW)], options));
    expect(world.read("seen")).to.equal("first\n");
  });

  it("is not copied out of a folder that the sandbox hides", async () => {
    world.write(`${world.userHome}/.aws/package.json`, "secret");
    world.write("requirements.txt", "../../user/.aws");
    const task = await run([bash("cat ../../user/.aws/package.json > seen")], ISOLATED);
    expect(world.read(`${folderOf(task)}/seen`)).to.equal("");
  });

  it("is found in each kind of manifest, from a subfolder, two levels up, and through another sibling", async () => {
    const manifests = {
      "web/package.json": '{"dependencies": {"a": "link:../../with space"}}',
      "crates/x/Cargo.toml": 'a = { path = "../../../../far/crate" }',
      "go.mod": "replace example.com/a => ../go-a // local",
      "pyproject.toml": "[tool.uv.sources]\na = { path = '../py-a' }",
      "requirements-dev.txt": "-e ../py-b[test]\n../missing",
      "../go-a/go.mod": "replace example.com/b => ../go-b",
    };
    const siblings = ["../with space", "../../far/crate", "../go-a", "../go-b", "../py-a", "../py-b"];
    for (const [name, text] of Object.entries(manifests)) world.write(name, text);
    for (const path of [...siblings, "../unnamed"]) world.write(`${path}/name`, `${path}\n`);
    const read = `cat ${siblings.map((path) => `'${path}/name'`).join(" ")}`;
    const task = await run([bash(`${read} > seen`)], {
      ...ISOLATED,
      verify: `${read} && test ! -e ../unnamed`,
    });
    expect(world.read(`${folderOf(task)}/seen`)).to.equal(`${siblings.join("\n")}\n`);
  });
});
