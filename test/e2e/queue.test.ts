import { expect } from "chai";
import { agent, withWorld, world } from "../support/each.js";
import {
  item,
  land,
  NIGHT,
  outcomeOf,
  pause,
  planned,
  project,
  running,
  warningsIn,
  whenAskedToFix,
  work,
} from "../support/isolated.js";
import { note, noted, trusted } from "../support/project-file.js";
import { until } from "../support/until.js";

const filesOn = (branch = "night") =>
  world.sh(`git ls-tree --name-only ${branch} 2>/dev/null || true`).split("\n");
const subjects = () => world.sh("git log --format=%s main..night").split("\n");
const dispatch = (tasks, land = NIGHT, defaults = undefined) =>
  agent.call("dispatch_parallel", { tasks, land, defaults });
const touches = (name, options) => item(name, `touch ${name}`, options);
const commit = (command, message = "mine") => world.sh(`${command}; git add -A; git commit -qm ${message}`);
const NOT_BOTH = "! { test -e x && test -e y; }";

describe("a plan's branch", () => {
  withWorld({ standIn: true, prepare: project });

  it("fills while a slow task still works", async () => {
    const slow = pause();
    const { landing } = await dispatch([item("slow", `${slow.command}; touch slow`), touches("quick")]);
    await until(() => filesOn().includes("quick"));
    slow.open();
    expect(outcomeOf(await agent.wait(landing.task_id))).to.eql([["quick", "slow"], {}]);
  });

  it("is what each task starts from, with the work of the one that freed its slot", async () => {
    world.configure({ max_concurrent: 1 });
    const tasks = [..."xyz"].map((name) => item(name, `echo ${name} >> list`));
    expect(outcomeOf(await planned(tasks, { ...NIGHT, on_failure: "hold" }))).to.eql([[..."xyz"], {}]);
    expect(world.sh("git show night:list")).to.equal("x\ny\nz");
  });

  it("hands a conflict back at once, unasked, while the others go on", async () => {
    const [slow, late] = [pause("slow"), pause("late")];
    whenAskedToFix("printf 'x\\ny\\n' > list");
    const tasks = [
      item("slow", slow.command),
      item("x", "echo x > list"),
      item("y", `${late.command}; echo y > list`),
    ];
    const { landing } = await dispatch(tasks.toReversed());
    await until(() => filesOn().includes("list"));
    late.open();
    await until(() => world.sh("git show night:list") === "x\ny");
    slow.open();
    expect(outcomeOf(await agent.wait(landing.task_id))).to.eql([["x", "y"], {}]);
  });

  it("has none of the user's uncommitted files, and the dispatch and the subagents are told what matters", async () => {
    world.sh("echo edit >> a.txt; touch note");
    const {
      landing,
      tasks,
      note: told,
    } = await dispatch([item("x", "test ! -e note; touch x"), touches("csv")]);
    expect(told).to.equal("The tasks start without your 2 uncommitted files.");
    expect(outcomeOf(await agent.wait(landing.task_id))[1]).to.eql({});
    expect((await agent.wait(tasks[0].task_id)).result).to.equal("done");
    expect(world.read(`${world.home}/files/${tasks[0].task_id}/system-prompt.txt`))
      .to.match(/same plan[^]*- csv: /)
      .and.not.match(/- x: /);
  });

  it("needs no more installs than it has slots, and one for the landing", async () => {
    world.configure({ max_concurrent: 2 });
    const defaults = { setup: note("setup"), setup_inputs: ["a.txt"], verify: "true" };
    const landing = await planned(
      [..."stuvwxyz"].map((name) => touches(name)),
      NIGHT,
      defaults,
    );
    expect([landing.landed.length, noted("setup").length]).to.satisfy(
      ([count, setups]) => count === 8 && setups <= 3,
    );
  });

  it("has its landing's worktree set up while the first task still works", async () => {
    const slow = pause();
    const defaults = { setup: note("setup"), setup_inputs: ["a.txt"], verify: "true" };
    const { landing } = await dispatch([item("slow", `${slow.command}; touch slow`)], NIGHT, defaults);
    await until(() => noted("setup").length === 2);
    slow.open();
    expect(outcomeOf(await agent.wait(landing.task_id))).to.eql([["slow"], {}]);
    expect(noted("setup")).to.have.length(2);
  });

  it("lands all the same if that early setup fails", async () => {
    const slow = pause();
    const setup = `${note("setup")}; test $(wc -l < ${world.root}/setup.list) != 2`;
    const defaults = { setup, setup_inputs: ["a.txt"], verify: "true" };
    const { landing } = await dispatch([item("slow", `${slow.command}; touch slow`)], NIGHT, defaults);
    await until(() => noted("setup").length === 2);
    slow.open();
    const ended = await agent.wait(landing.task_id);
    expect([ended.status, outcomeOf(ended)]).to.eql(["completed", [["slow"], {}]]);
  });

  it("is left alone while the user has it checked out, and an explicit landing then fast-forwards it", async () => {
    await planned([touches("x")], NIGHT);
    world.sh("git switch -q night; echo edit >> a.txt");
    const landing = await planned([touches("y"), item("z", "echo z >> b.txt")], NIGHT, { verify: "true" });
    expect([landing.error.message, filesOn().includes("y")]).to.satisfy(
      ([text, has]) => text.includes("night is checked out") && !has,
    );
    world.sh("echo mine >> b.txt");
    expect((await land(NIGHT)).error.message)
      .to.include("Commit or stash")
      .and.include("b.txt");
    world.sh("git checkout -q b.txt");
    expect(outcomeOf(await land(NIGHT))).to.eql([["y", "z"], {}]);
    expect([world.sh("git status --short"), world.read("y")]).to.eql([" M a.txt", ""]);
  });

  it("is not moved in the middle of a rebase", async () => {
    await planned([touches("x")], NIGHT);
    const slow = pause();
    const { landing } = await dispatch([item("y", `${slow.command}; touch y`)]);
    world.sh("git switch -q night; GIT_SEQUENCE_EDITOR='sed -i s/^pick/edit/' git rebase -qi main 2>&1");
    slow.open();
    expect((await agent.wait(landing.task_id)).error.message).to.include("night is being rebased");
    expect((await agent.refusal("land_tasks", NIGHT)).message).to.include("Finish or abort");
    world.sh("git rebase --abort; git switch -q main");
    expect(outcomeOf(await land(NIGHT))).to.eql([["y"], {}]);
  });
});

describe("a branch's checks", () => {
  withWorld({ standIn: true, prepare: project });
  const HOLD = { ...NIGHT, on_failure: "hold" };

  for (const [whose, x, landing] of [
    ["a task's own", { verify: NOT_BOTH }, HOLD],
    ["the plan's", {}, { ...HOLD, verify: NOT_BOTH }],
  ])
    it(`go on to hold work that breaks ${whose}`, async () => {
      await planned([touches("x", x)], landing);
      await work("touch y", { name: "y" });
      for (const attempt of [1, 2])
        expect(outcomeOf(await land(NIGHT)), `${attempt}`).to.eql([[], { y: "breaks_check" }]);
    });

  it("are the project's and the plan's together, and a later verify replaces only an earlier one", async () => {
    await trusted({ verify: note("ran", "project") });
    await planned(
      [touches("x")],
      { ...NIGHT, verify: note("ran", "first") },
      { verify: note("ran", "batch") },
    );
    await work("touch y", { verify: "" });
    world.write(`${world.root}/ran.list`, "");
    await land({ ...NIGHT, verify: note("ran", "second") });
    expect(noted("ran")).to.have.members(["project", "batch", "second"]);
  });

  it("lose a task's own once the user has dropped that work", async () => {
    await planned([touches("x", { verify: "test -e x" }), touches("y")], NIGHT);
    world.sh("git rebase -q --onto main night^ night; git switch -q main");
    expect(outcomeOf(await planned([touches("z")], NIGHT))).to.eql([["z"], {}]);
  });

  it("run again on a tip that the user has changed, with nothing to add", async () => {
    await planned([touches("x", { verify: NOT_BOTH })], NIGHT);
    commit("git switch -q night; touch z");
    expect((await land(NIGHT)).verification.passed).to.equal(true);
    commit("touch y");
    expect((await land(NIGHT)).error.message).to.match(/^night fails the check by itself/);
  });
});

describe("a branch follows the user's", () => {
  withWorld({ standIn: true, prepare: project });

  it("by starting afresh after a squash, with its old tip in the reflog", async () => {
    await planned([item("x", "echo x > list", { verify: "grep x list" })], NIGHT);
    const old = world.sh("git rev-parse night");
    commit("git merge -q --squash night");
    commit("echo mine > list");
    const { landing, note: told } = await dispatch([item("y", "echo y >> list")]);
    expect([told, outcomeOf(await agent.wait(landing.task_id))]).to.eql([
      "main has taken in the work of night, so that starts afresh.",
      [["y"], {}],
    ]);
    expect([subjects(), world.sh("git rev-parse night@{1}")]).to.eql([["y"], old]);
  });

  it("but is added to while it is unmerged, and the dispatch says how far behind it is", async () => {
    await planned([touches("x")], NIGHT);
    const old = world.sh("git rev-parse night");
    commit("touch mine");
    const { landing, note: told } = await dispatch([touches("y")]);
    await agent.wait(landing.task_id);
    expect([told, world.sh("git rev-parse night^")]).to.eql([
      "The work is added to night, which is 1 commit behind main.",
      old,
    ]);
  });

  for (const isPushed of [false, true])
    it(`when a secret is amended away in the night, ${isPushed ? "only by saying so if it was pushed" : "by being rebuilt"}`, async () => {
      commit("touch secret kept", "oops");
      const slow = pause();
      const { landing } = await dispatch([touches("x"), item("y", `${slow.command}; touch y`)], NIGHT, {
        verify: "true",
      });
      await until(() => filesOn().includes("x") && slow.isReached());
      if (isPushed) world.sh("git update-ref refs/remotes/origin/night night");
      world.sh("git rm -q secret; git commit -q --amend -m clean");
      slow.open();
      const result = await agent.wait(landing.task_id);
      expect(subjects()).to.eql(isPushed ? ["y", "x", "oops"] : ["y", "x"]);
      expect([filesOn().includes("secret"), warningsIn(result).includes("git rebase --onto main")]).to.eql([
        isPushed,
        isPushed,
      ]);
    });

  it("once the user has committed what held work needs", async () => {
    await planned([touches("x")], NIGHT);
    world.sh("sed -i s/1/mine/ a.txt");
    await work("sed -i s/mine/ours/ a.txt", { name: "y" });
    expect((await land(NIGHT)).held[0].detail).to.include("Commit that and land again");
    commit("true");
    expect(outcomeOf(await land(NIGHT))).to.eql([["y"], {}]);
    expect(subjects()).to.eql(["y", "x"]);
  });

  it("once the user has mended a red main", async () => {
    await work("touch x", { name: "x" });
    const landing = { ...NIGHT, verify: "test -e mended" };
    expect((await land(landing)).error.message).to.match(/^main fails the check by itself/);
    commit("touch mended");
    expect(outcomeOf(await land(landing))).to.eql([["x"], {}]);
  });

  it("and not the branch on which a task was made", async () => {
    commit("git switch -qc experiment; touch private");
    await work("touch x", { name: "x" });
    world.sh("git switch -q main");
    await land(NIGHT);
    expect([subjects(), filesOn().includes("private")]).to.eql([["x"], false]);
  });

  it("after a new clone, whatever records the old one left", async () => {
    await work("touch x", { name: "stale" });
    world.sh(
      `git clone -q --no-local . ../clone; rm -rf .git; mv ../clone/.git .; git config user.name user; git config user.email user@localhost`,
    );
    await work("touch y", { name: "y" });
    const result = await land(NIGHT);
    expect([outcomeOf(result), result.held[0].detail]).to.satisfy(
      ([outcome, detail]) => String(outcome[0]) === "y" && detail.includes("no longer has its work"),
    );
  });

  it("and lands dropped work again only when it is named, and only once", async () => {
    // Within one second, the landing would make the very commit that the subagent made.
    await planned([item("x", "touch x; git add x; git commit -qm 'Add x' --date 2020-01-01")], NIGHT);
    world.sh("git branch -qD night");
    await work("touch y", { name: "y" });
    expect(outcomeOf(await land(NIGHT))).to.eql([["y"], {}]);
    for (const landed of [["x"], []])
      expect(outcomeOf(await land({ ...NIGHT, task_ids: ["x"] }))).to.eql([landed, {}]);
    expect(subjects()).to.eql(["Add x", "y"]);
  });
});

describe("held work", () => {
  withWorld({ standIn: true, prepare: project });

  it("names the task that it conflicts with, and a message to it runs on top of the branch", async () => {
    await work("echo x > list", { name: "x" });
    await work("echo y > list", { name: "y" });
    expect((await land(NIGHT)).held[0].detail).to.match(/^It conflicts with x in list\./);
    expect(
      (await agent.followUp("y", running("grep -q '^x' list; printf 'x\\ny\\n' > list"))).result,
    ).to.equal("done");
    expect(outcomeOf(await land(NIGHT))).to.eql([["y"], {}]);
  });

  it("whose fix undid other work stays held, until that very fix is accepted", async () => {
    await work("touch x", { name: "x" });
    await work("touch y", { name: "y" });
    whenAskedToFix("rm x");
    const landing = { ...NIGHT, verify: NOT_BOTH };
    expect(outcomeOf(await land({ ...landing, on_failure: "fix", accept: ["suspect"] }))).to.eql([
      ["x"],
      { y: "suspect" },
    ]);
    expect(outcomeOf(await land(landing))).to.eql([[], { y: "suspect" }]);
    expect((await agent.refusal("merge_task", { task_id: "y", force: true })).message).to.include(
      "undid the other work in x",
    );
    expect(outcomeOf(await land({ ...landing, accept: ["suspect"] }))).to.eql([["y"], {}]);
  });
});
