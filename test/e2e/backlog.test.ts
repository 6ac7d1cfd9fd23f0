import { expect } from "chai";
import { agent, model, script, withWorld, world } from "../support/each.js";
import { folderOf, land, NIGHT, pause, project, work, workOn } from "../support/isolated.js";
import { say, use } from "../support/model.js";
import { product } from "../support/programs.js";
import { until } from "../support/until.js";

const does = (command) => script(use("Bash", { command }), say("Done."));
const run = (...flags) => world.cli(["run", "--plan", "TODO.md", ...flags]);
const filesOn = (branch) => world.sh(`git diff --name-only main ${branch}`).split("\n");
const started = async () => (await agent.call("list_tasks")).tasks.flatMap(({ name }) => name ?? []).sort();

/** `answer` is typed at the first question. */
async function inTerminal(args, answer) {
  const line = [product().node, world.entry, ...args].join(" ");
  const running = world.launch("script", ["-qec", line, "/dev/null"], { input: null });
  await until(() => running.stdout.includes("[y/N]"));
  running.child.stdin.write(`${answer}\n`);
  return running.done;
}

describe("a backlog in Markdown", () => {
  withWorld({ prepare: project });

  it("lands in its order on a branch of its name, and is not paid for twice", async () => {
    const tasks = `## Add x\r\n\r\n${does("touch x")}\r\n\r\n## Add y\r\n\r\nAfter: Add x\r\n${does("cp x y")}\r\n`;
    world.write("TODO.md", `\ufeff# Shop\r\n\r\nPrices are in cents.\r\n\r\n${tasks}`);
    const first = await run("--verify", "true");
    expect(first.code, first.stdout + first.stderr).to.equal(0);
    expect(first.stderr).to.match(/add-y +Add y +after add-x\nLands on the branch TODO, from main/);
    expect(filesOn("TODO")).to.eql(["x", "y"]);
    expect(JSON.stringify(model.requests.at(-1))).to.include("Prices are in cents.");

    expect((await run()).stderr).to.include("Nothing is left to start");
    world.write("TODO.md", `# Shop\n\nOther words.\n\n${tasks}## Add z\nAfter: add-y\n${does("cp y z")}`);
    expect((await run()).stderr).to.match(/add-x .*skipped, since it is on the branch already/);
    expect([filesOn("TODO"), await started()]).to.eql([[..."xyz"], ["add-x", "add-y", "add-z"]]);

    world.sh("git branch -D TODO");
    expect((await run("--dry-run")).stdout).not.to.include("skipped");
  });

  it("starts only what is new while it still runs", async () => {
    const gate = pause();
    const first = `- Add x\n  ${does(`${gate.command}; touch x`)}\n`;
    world.write("TODO.md", first);
    await run("--detach");
    world.write("TODO.md", `${first}- Add y\n  After: Add x\n  ${does("cp x y")}`);
    const second = world.start(["run", "--plan", "TODO.md"]);
    await until(async () => (await started()).length === 2);
    gate.open();
    expect((await second.done).stderr).to.include("is under way already");
    await until(() => filesOn("TODO").includes("y"));
    expect(await started()).to.eql(["add-x", "add-y"]);
  });

  it("is not paid for again once its work is merged, or while that waits to land", async () => {
    world.write(
      "TODO.md",
      `- Add x\n  ${does("touch x")}\n- Add y\n  ${does(`cp ${world.project}/notes y`)}\n`,
    );
    world.write("notes", "Words that only the user has.\n");
    await run();
    world.sh("git merge -q --squash TODO; git commit -qm x; git branch -D TODO");
    const { stderr } = await run();
    expect(stderr).to.match(/add-x .*you have merged it already\n.*add-y .*has yet to land/);
    expect(await started()).to.eql(["add-x", "add-y"]);
  });

  it("skips merged work from any branch that has it, and says why a task runs again", async () => {
    const task = `- Add x\n  ${does("echo x > x")}\n`;
    world.write("TODO.md", task);
    await run();
    const plan = async (git) => (world.sh(git), (await run("--dry-run")).stdout);
    world.sh("git branch old; git merge -q --squash TODO; git commit -qm x");
    expect(await plan("git switch -q TODO")).to.match(
      /merged it already\nLands on the branch TODO, from main/,
    );
    expect(await plan("git switch -qc feature main")).to.include("merged it already");
    expect(await plan("git switch -q old; git branch -qD TODO")).not.to.include("skipped");
    world.write("TODO.md", `${task}  And test it.\n`);
    expect(await plan("git switch -q main")).to.include("runs again, since its words have changed");
    world.write("TODO.md", task);
    expect(await plan("git revert --no-edit HEAD")).not.to.include("skipped");
  });

  it("replaces the unlanded try of a reworded task, with those that build on it, and a try that changed nothing", async () => {
    const touches = [use("Bash", { command: "touch y" }), say("Done.")];
    const [y, idle] = [script(...touches, ...touches), script(say("Done."), say("Done."))];
    const backlog = (first) => `- Add y\n  After: Add x\n  ${y}\n- Add x\n  ${first}\n- Idle\n  ${idle}\n`;
    world.sh("git switch -qc TODO");
    world.write("TODO.md", backlog(does("touch old")));
    await run("--verify", "true");
    world.sh("git switch -q main");
    world.write("TODO.md", backlog(does("touch new")));
    expect((await run("--verify", "true")).stderr).not.to.include("skipped");
    const { tasks: rows } = await agent.call("get_report");
    expect(
      rows.filter(({ state }) => state !== "landed").map(({ name, state }) => `${name} ${state}`),
    ).to.have.members(["add-x done", "add-y done", "idle done", "idle look"]);
    await land({ branch: "TODO" });
    expect(filesOn("TODO")).to.eql(["new", "y"]);
  });

  it("says that the user's branch is behind its remote", async () => {
    world.write("TODO.md", "- Add x\n");
    world.sh(
      "git init -q --bare ../remote; git remote add origin ../remote; git commit -q --allow-empty -m theirs; git push -qu origin main",
    );
    expect((await run("--dry-run")).stdout).not.to.include("pull first");
    world.sh("git reset -q HEAD~");
    expect((await run("--dry-run")).stdout).to.include("main is behind origin/main: pull first");
  });

  it("starts a failed task anew with those that wait for it, and reports only the new try", async () => {
    const tasks = (first) => `- Add x\n  ${first}\n- Add y\n  After: Add x\n  ${y}\n`;
    const y = does("cp x y");
    world.write("TODO.md", tasks(script(say("CANNOT FINISH: no library."))));
    await run();
    world.write("TODO.md", tasks(does("touch x")));
    const { code, stdout } = await run("--verify", "true");
    expect([code, filesOn("TODO")], stdout).to.eql([0, ["x", "y"]]);
    const { tasks: rows } = await agent.call("get_report");
    expect(rows.map(({ state }) => state)).to.have.members(["landed", "landed", "landed", "done", "done"]);
    expect((await world.cli(["report", "--markdown"])).stdout).not.to.include("not here");
  });

  it("is shown by a dry run, with its flags as defaults, and refused as its dispatch would be", async () => {
    world.write("TODO.md", "- [ ] Add \x1b[2Jx\n- [x] Old\n");
    world.write("note", "");
    const { stdout, code } = await run("--dry-run", "--branch", "night", "--verify", "a", "--verify", "b");
    expect([code, ...stdout.trim().split("\n")]).to.eql([
      0,
      "1.  add-2jx  Add \\u001b[2Jx",
      "Lands on the branch night, from main.",
      "Checked by: a; b",
      "The tasks start without your 1 uncommitted file.",
      "Billed to an API key, and not a subscription.",
    ]);
    world.write("TODO.md", "- a\n  After: b\n- b\n  After: a");
    expect((await run("--dry-run")).stderr).to.include("cycle: a → b → a");
    world.write("TODO.md", "# Shop\n## Bugs\n- [ ] a");
    expect(await run())
      .to.include({ code: 2 })
      .and.property("stderr")
      .to.include("two ways");
    expect([await started(), model.requests]).to.eql([[], []]);
  });

  it("may be quoted by its tasks, but for its secrets and the other tasks' words", async () => {
    const passage = (word) =>
      Array.from({ length: 40 }, (_, n) => `${word}${"abcdefgh"[n % 8]}${n}`).join(" ");
    const copies = (pattern, file) => does(`grep '^ *${pattern}' ${world.project}/TODO.md > ${file}`);
    world.write(
      "TODO.md",
      `- Own\n  ${passage("one")}\n  ${copies("one", "own")}
- Other\n  ${copies("two", "other")}
- Key\n  API_KEY=Zk3pQ9vLx27TbW8mRd41\n  ${copies("API_KEY", "key")}
- [x] Old\n  ${passage("two")}`,
    );
    const { stdout } = await run();
    expect(filesOn("TODO"), stdout).to.eql(["own"]);
  });

  it("offers init in a terminal, and then runs with the project's checks", async () => {
    world.write("package.json", JSON.stringify({ scripts: { test: "test ! -e bad" } }));
    world.sh("git add -A; git commit -qm package");
    world.write("TODO.md", `- Add x\n  ${does("touch x")}`);
    const { stdout, code } = await inTerminal(["run", "--plan", "TODO.md"], "y");
    expect(stdout).to.match(/not set up[^]*Wrote it[^]*add-x[^]*Checked by: npm test/);
    expect(stdout).not.to.include("uncommitted file");
    expect([code, filesOn("TODO")]).to.eql([0, ["x"]]);
  });
});

describe("discard", () => {
  withWorld({ standIn: true, prepare: project });

  it("says what is lost, and removes the whole conversation only when told to", async () => {
    const first = await work("touch x", { name: "x" });
    await workOn(first, "touch y");
    const unasked = await world.cli(["discard", first.task_id]);
    expect(unasked.stderr).to.match(/Task x \(\w+\) has unmerged work\.\n.*pass --yes/);
    expect((await inTerminal(["discard", "x"], "n")).code).to.equal(1);
    expect(world.read(`${folderOf(first)}/x`)).to.equal("");

    expect((await world.cli(["discard", first.task_id, "--yes"])).code).to.equal(0);
    expect([await started(), world.read(`${folderOf(first)}/x`)]).to.eql([[], undefined]);
  });

  it("asks nothing where nothing is lost", async () => {
    await work("touch x", { name: "x" });
    await land(NIGHT);
    expect((await world.cli(["discard", "x"])).code).to.equal(0);
    expect([await started(), filesOn("night")]).to.eql([[], ["x"]]);
  });
});
