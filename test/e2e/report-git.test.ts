import { expect } from "chai";
import { agent, withWorld, world } from "../support/each.js";
import {
  discard,
  item,
  land,
  NIGHT,
  pause,
  planned,
  project,
  reportRows,
  work,
} from "../support/isolated.js";
import { until } from "../support/until.js";

const MERGE = "git merge night";
const checkAgain = ({ task_id }) => `land_tasks with task_ids ["${task_id}"], branch "night"`;
const CHECKED = { ...NIGHT, verify: "test ! -e bad", on_failure: "hold" };

/** Lands a commit for each name, in that order. */
async function night(...names) {
  for (const name of names)
    await work(`echo ${name} > ${name}; git add -A; git commit -qm "Add ${name}"`, { name });
  return land({ ...CHECKED, task_ids: names });
}

const onNight = (command) => world.sh(`git switch -q night; ${command}; git switch -q main`);
const noteOf = async ({ task_id }) => (await agent.call("get_task_result", { task_id })).note;
const landings = async () => (await agent.call("get_report")).tasks.filter(({ kind }) => kind);

describe("the report asks git", () => {
  withWorld({ standIn: true, prepare: project });

  it("asks for a look at the work of a deleted branch, and offers no push", async () => {
    const landing = await night("x", "y");
    expect(landing.note).to.include(MERGE);
    world.sh("git branch -qD night");
    const rows = await reportRows();
    expect(rows.x).to.include({
      state: "look",
      why: "Its work is no longer on the branch night, which is gone.",
      next: `land_tasks with task_ids ["${rows.x.task_id}"], branch "night"`,
    });
    const gone = "Landed 2 tasks on night. The branch night is gone. The work of 2 tasks is no longer on it.";
    expect(rows.landing).to.include({ state: "done", why: gone }).and.not.have.any.keys("next", "checked");
    expect([await noteOf(landing), (await agent.wait(landing.task_id)).note]).to.eql([gone, gone]);
    expect((await world.cli(["report"])).stdout).to.include(`next: land ${rows.y.task_id} --branch night`);

    await discard(landing);
    expect((await reportRows()).y.state).to.equal("look");
    await discard(rows.x);
    expect(await reportRows()).to.have.keys("y");
  });

  it("tells a dropped commit from those that were rebased, and says that the tip has not passed", async () => {
    const landing = await night("x", "y", "z");
    onNight("git rebase -q --onto HEAD~2 HEAD~1; git commit -q --amend -m reworded");
    const { x, y, z, landing: row } = await reportRows();
    expect([x.state, y.state, z.state]).to.eql(["landed", "look", "landed"]);
    expect([y.why, z.why]).to.eql([
      "Its work is no longer on the branch night.",
      'It is on the branch night as "reworded".',
    ]);
    expect(row).to.include({ state: "look", checked: false, next: checkAgain(landing) });
    expect(row.why).to.match(/^Landed 2 tasks on night\. Its tip is not the one that passed\./);
    expect(await noteOf(landing))
      .to.include(checkAgain(landing))
      .and.not.include(MERGE);

    await land(NIGHT);
    expect((await reportRows()).landing).to.include({ state: "landed", checked: true, next: MERGE });
    await land({ ...NIGHT, task_ids: [y.task_id] });
    const after = await reportRows();
    expect([after.y.why, after.landing.why]).to.eql([
      'It is on the branch night as "Add y".',
      "Landed 3 tasks on night, which passed together.",
    ]);
  });

  it("finds work whose own lines the user amended, on the branch and after a squash", async () => {
    await night("x", "y");
    onNight("echo mine > y; git commit -qa --amend --no-edit");
    expect((await reportRows()).y.why).to.equal('It is on the branch night as "Add y".');
    world.sh("git merge -q --squash night; git commit -qm all");
    expect((await reportRows()).y.why).to.include("is now in main");
  });

  it("counts as dropped only what this branch had, and not an earlier one of its name", async () => {
    await night("x");
    world.sh("git branch -qD night");
    await night("y", "z");
    const { x, landing } = await reportRows();
    expect([x.state, landing.why]).to.eql(["look", "Landed 2 tasks on night, which passed together."]);
    onNight("git reset -q --hard HEAD~1");
    expect((await reportRows()).landing.why).to.include("The work of 1 task is no longer on it.");
  });

  const REVERTED = 'It landed on night as "Add x", and was reverted.';
  for (const [how, command] of [
    ["on the branch", "git switch -q night; git revert --no-edit HEAD~; git switch -q main"],
    ["after a merge", "git merge -q night; git revert --no-edit HEAD~"],
    [
      "after a rebase",
      "git commit -q --allow-empty -m mine; git rebase -q main night; git revert --no-edit HEAD~; git switch -q main",
    ],
  ])
    it(`says that work was reverted ${how}, and lands it again by name`, async () => {
      await night("x", "y");
      world.sh(command);
      const { x, y } = await reportRows();
      expect([x.state, x.why, y.state]).to.eql(["look", REVERTED, "landed"]);
      await land({ ...NIGHT, task_ids: ["x"] });
      expect(world.sh("git show night:x")).to.equal("x");
      expect((await reportRows()).x.why).to.equal('It is on the branch night as "Add x".');
    });

  it("follows the revert of a whole squash, and the revert of that revert", async () => {
    await planned([item("x", "echo 1 > x"), item("y", "echo 2 > x", { after: ["x"] })], NIGHT);
    world.sh("git merge -q --squash night; git commit -qm all; git revert --no-edit HEAD");
    const reverted = await reportRows();
    for (const { why } of [reverted.x, reverted.y]) expect(why).to.include("was reverted");
    world.sh("git revert --no-edit HEAD");
    expect((await reportRows()).y.why).to.include("is now in main");
  });

  it("does not take later changes to the work, or the revert of one, for its revert", async () => {
    await night("x");
    world.sh(`git merge -q night; echo more >> x; git commit -qam more; git revert --no-edit HEAD
      git rm -q x; git commit -qm gone`);
    expect((await reportRows()).x.why).to.include("is now in main");
  });

  it("adds nothing to a branch that is checked again as its row says", async () => {
    const landing = await night("x");
    await work("touch unchosen", { name: "unchosen" });
    onNight("git commit -q --allow-empty -m mine");
    expect((await land({ task_ids: [landing.task_id] })).note).to.match(/^Checked night\./);
    expect((await reportRows()).unchosen.state).to.equal("ready");
    for (const args of [
      { task_ids: [landing.task_id, "unchosen"] },
      { task_ids: [landing.task_id], branch: "other" },
    ])
      expect((await agent.refusal("land_tasks", args)).message).to.include("is a landing");
  });

  it("checks a branch again without taking the work that is meant for another", async () => {
    await night("x");
    world.sh("git switch -qc other");
    await planned([item("y", "touch y")], { branch: "other" });
    world.sh("git switch -q main");
    onNight("git commit -q --allow-empty -m mine");
    expect((await land(NIGHT)).note).to.match(/^Checked night\./);
    expect((await reportRows()).y.state).to.equal("ready");
    expect((await land({ branch: "new" })).landed).to.have.length(1);
  });

  for (const [how, command] of [
    ["merged", "git merge -q night"],
    ["squashed", "git merge -q --squash night; git commit -qm all"],
    [
      "squashed, edited and deleted",
      "git merge -q --squash night; git commit -qm all; echo mine > x; git commit -qam mine; git branch -qD night",
    ],
    [
      "picked and deleted",
      "git commit -q --allow-empty -m mine; git cherry-pick night night~1; git branch -qD night",
    ],
  ])
    it(`finds work in the user's branch once it is ${how}`, async () => {
      await night("x", "y");
      world.sh(command);
      const { x, y, landing } = await reportRows();
      for (const row of [x, y])
        expect(row).to.include({
          state: "landed",
          why: `It landed on night as "Add ${row.name}", and is now in main.`,
        });
      expect([landing.state, landing.next]).to.eql(["landed", undefined]);
      expect(landing.why).to.include("The work of 2 tasks is now in main.");
    });

  it("finds squashed work that other lines were put next to, and not work that was left out", async () => {
    world.sh("touch list; git add list; git commit -qm list");
    const appends = (name, after) => item(name, `echo ${name} >> list`, { after });
    await planned([appends("x"), appends("y", ["x"]), appends("z", ["y"])], NIGHT);
    world.sh("git merge -q --squash night~1; echo mine >> list; git commit -qam all; git branch -qD night");
    const { x, y, z } = await reportRows();
    expect([x.state, y.state, z.state]).to.eql(["landed", "landed", "look"]);
  });

  it("says plainly that the repository was cloned anew, or is gone", async () => {
    await night("x");
    world.sh("git clone -q --no-local --single-branch . ../clone; rm -rf .git; mv ../clone/.git .");
    expect((await reportRows()).x).to.include({
      state: "look",
      why: "It landed on night. The repository no longer has its commit, as after a new clone.",
    });
    world.sh("rm -rf .git");
    const { x, landing } = await reportRows();
    expect(x.why).to.equal(`It landed on night. The repository ${world.project} is gone.`);
    expect([x.next, landing.next]).to.eql([undefined, undefined]);
  });

  it("has one row for a branch, which is partial while some of its work is held", async () => {
    await night("x", "bad");
    const { task_id } = await night("y");
    world.sh("git commit -q --allow-empty -m mine");
    const [row, ...others] = await landings();
    expect(others).to.eql([]);
    expect(row).to.include({
      task_id,
      state: "partial",
      base: "main",
      behind: 1,
      checked: true,
      next: MERGE,
    });
    expect(row.why).to.equal(
      "Landed 2 tasks on night, which passed together; held bad. It is 1 commit behind main.",
    );
    await discard({ task_id: "bad" });
    world.sh("git init -q --bare ../remote; git remote add origin ../remote; git push -q origin night");
    expect((await landings()).map(({ state, next }) => [state, next])).to.eql([["landed", undefined]]);
  });

  it("says how much is on the branch while a landing runs", async () => {
    await night("x");
    await work("touch y");
    const check = pause();
    const landing = land({ ...NIGHT, verify: check.command });
    await until(check.isReached);
    const rows = await landings();
    check.open();
    await landing;
    expect(rows.map(({ state, why }) => [state, why.split(";")[0]])).to.eql([
      ["working", "1 on night so far"],
    ]);
  });

  it("needs nobody for what a dry run would hold", async () => {
    await night("x");
    await work("touch bad", { name: "bad" });
    await land({ ...CHECKED, dry_run: true });
    expect((await reportRows()).bad.state).to.equal("ready");
    expect((await landings()).map(({ state }) => state)).to.eql(["landed", "done"]);
  });

  it("names old failures only while the branch has the tip that showed them", async () => {
    const verify = "printf 'TAP version 13\\nok 1 - fine\\nnot ok 2 - old\\n1..2\\n'; false";
    await planned([item("x", "touch x")], { ...NIGHT, verify });
    expect((await agent.call("get_report")).still_failing).to.eql([
      "night is not green. Still failing, as before this work: old.",
    ]);
    world.sh("git branch -qD night");
    expect(await agent.call("get_report")).not.to.have.property("still_failing");
  });

  it("ends `run --plan` with the row of the whole branch", async () => {
    await night("x");
    const plan = { tasks: [item("y", "touch y"), item("bad", "touch bad")], land: CHECKED };
    const file = world.write(`${world.root}/plan.json`, JSON.stringify(plan));
    const { code, stdout } = await world.cli(["run", "--plan", file, "--json"]);
    expect(JSON.parse(stdout).tasks[0]).to.include({
      state: "partial",
      why: "Landed 2 tasks on night, which passed together; held bad.",
      next: MERGE,
    });
    expect(code).to.equal(1);
  });

  it("starts one git process for a branch that has not moved, and none before work lands on one", async () => {
    const calls = `${world.root}/git-calls`;
    const git = `#!/bin/sh\necho >> ${calls}\nexec ${world.sh("command -v git")} "$@"\n`;
    world.write(`${world.root}/bin/git`, git, 0o755);
    const client = await world.connect({ env: { PATH: `${world.root}/bin:${world.env.PATH}` } });
    const cost = async () => {
      world.write(calls, "");
      await client.call("get_report");
      return world.read(calls).length;
    };
    await work("true");
    expect(await cost()).to.equal(0);
    await night("p", "q", "r", "s", "t", "u");
    world.sh("git merge -q --squash night; git commit -qm all; git branch -qD night");
    expect(await cost()).to.be.within(2, 15);
    expect(await cost()).to.equal(1);
  });
});
