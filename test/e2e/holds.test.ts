import { expect } from "chai";
import { agent, withWorld, world } from "../support/each.js";
import {
  diff,
  discard,
  ISOLATED,
  item,
  land,
  merge,
  NIGHT,
  outcomeOf,
  pathsIn,
  planned,
  project,
  reportRows,
  running,
  undo,
  warningsIn,
  whenAskedToFix,
  work,
  workOn,
} from "../support/isolated.js";

const CHECKED = { ...NIGHT, verify: "test ! -e broken" };
/** A row's state, and the label of its reason. */
const standing = async (name) => {
  const { state, why } = (await reportRows())[name];
  return [state, /^(held, \w+|suspect):/.exec(why)?.[1]];
};
const sizeOf = async (name) => {
  const { files, added, removed } = (await reportRows())[name];
  return [files, added, removed];
};
const refusedCleanup = async ({ task_id }) =>
  (await agent.refusal("stop_task", { task_id, cleanup: true })).message;
const verify = async ({ task_id }) => agent.wait((await agent.call("verify_task", { task_id })).task_id);

describe("a hold", () => {
  withWorld({ standIn: true, prepare: () => project() });
  const BROKEN = ["look", "held, breaks_check"];
  const READY = ["ready", undefined];

  async function heldPair() {
    const bad = await work("touch bad broken", { name: "bad", verify: "true" });
    const above = await work("touch above", { name: "above", after: [bad.task_id] });
    const landing = await land(CHECKED);
    expect(outcomeOf(landing)).to.eql([[], { bad: "breaks_check", above: "depends_on_held" }]);
    return { bad, above, landing };
  }

  it("lasts through verify, an idle follow-up and a dry run, and ends for dependents too when the work changes", async () => {
    const { bad } = await heldPair();
    await verify(bad);
    await workOn(bad, "true");
    await land({ ...NIGHT, verify: "true", dry_run: true });
    expect([await standing("bad"), await standing("above")]).to.eql([
      BROKEN,
      ["look", "held, depends_on_held"],
    ]);
    await workOn(bad, "rm broken");
    expect([await standing("bad"), await standing("above")]).to.eql([READY, READY]);
  });

  it("leaves a dependent no step of its own until the work under it has landed, and does not count it then", async () => {
    const { bad } = await heldPair();
    expect((await reportRows()).above).not.to.have.property("next");
    await workOn(bad, "rm broken");
    await land({ ...NIGHT, task_ids: ["bad"] });
    const { above, landing } = await reportRows();
    expect(above.next).to.match(/^land_tasks/);
    expect(landing.why).to.match(/^Landed 1 task on night/);
  });

  it("is not made by a dry run, and does not come back when a later landing is undone", async () => {
    await work("touch broken", { name: "bad" });
    expect(outcomeOf(await land({ ...CHECKED, dry_run: true }))).to.eql([[], { bad: "breaks_check" }]);
    expect(await standing("bad")).to.eql(READY);
    await land({ verify: CHECKED.verify });
    expect(await standing("bad")).to.eql(BROKEN);
    await undo(await land({ verify: "true" }));
    expect(await standing("bad")).to.eql(READY);
  });

  it("on unfinished work ends when that completes", async () => {
    const gate = `${world.root}/mended`;
    const task = await agent.run(running("touch new"), {
      ...ISOLATED,
      name: "late",
      verify: `test -e ${gate}`,
    });
    expect(outcomeOf(await land({ ...NIGHT, task_ids: ["late"] }))).to.eql([[], { late: "unfinished" }]);
    world.write(gate, "");
    await verify(task);
    expect(await standing("late")).to.eql(READY);
  });

  it("on a chain of tasks points to the one that failed, and not to one that only waits", async () => {
    const tasks = [
      item("first", "touch first", { verify: "false", verify_retries: 0 }),
      item("second", "touch second", { after: ["first"] }),
      item("third", "touch third", { after: ["second"] }),
    ];
    await planned(tasks, NIGHT);
    const { first, second, third } = await reportRows();
    for (const { next } of [second, third]) expect(next).to.include(first.task_id);
  });

  it("keeps a merge from taking the work, or work that builds on it, until that is accepted", async () => {
    const { bad, above } = await heldPair();
    for (const { task_id } of [bad, above])
      expect((await agent.refusal("merge_task", { task_id, force: true })).message)
        .to.include(`A landing held bad (${bad.task_id})`)
        .and.include('merge_task with accept ["held"]');
    expect(world.sh("git status --short")).to.equal("");
    const answer = await merge(above, { accept: ["held"] });
    expect(answer.files).to.eql(["above", "bad", "broken"]);
    expect(warningsIn(answer)).to.include("A landing held bad");
  });

  it("is not lost with its landing, unless that is forced", async () => {
    const { landing } = await heldPair();
    expect(await refusedCleanup(landing)).to.include("records why it held bad, above");
    expect((await discard(landing)).removed).to.equal(true);
  });
});

describe("what landed", () => {
  withWorld({ standIn: true, prepare: () => project() });

  it("is what the counts and the diff show after a fix, and the landing's diff", async () => {
    await work("echo first >> a.txt", { name: "first" });
    await work("echo second >> a.txt; echo new > new", { name: "second" });
    whenAskedToFix("sed -i '/^[<=>]/d' a.txt");
    const landing = await land({ ...NIGHT, on_failure: "fix" });
    expect(outcomeOf(landing)).to.eql([["first", "second"], {}]);
    expect(await sizeOf("second")).to.eql([2, 2, 0]);
    expect((await diff({ task_id: "second" })).patch.trim()).to.equal(world.sh("git diff night^ night"));
    expect((await diff(landing)).patch.trim()).to.equal(world.sh("git diff main night"));

    await work("touch later");
    expect(pathsIn(await diff(await land(NIGHT)))).to.eql(["later"]);
  });

  it("is counted once, however many follow-ups rewrote it", async () => {
    const task = await work("echo one > new; touch gone", { name: "task" });
    await workOn(task, "echo two > new; rm gone");
    expect(await sizeOf("task")).to.eql([1, 1, 0]);
  });

  it("in the user's files has a diff, and an undo that only force discards", async () => {
    await work("touch new");
    world.write("mine", "");
    const landing = await land();
    expect(pathsIn(await diff(landing))).to.eql(["new"]);
    expect(await refusedCleanup(landing)).to.include("can no longer be undone");
    expect((await undo(landing)).files).to.eql(["new"]);
    expect((await agent.call("stop_task", { task_id: landing.task_id, cleanup: true })).removed).to.equal(
      true,
    );
  });
});

describe("what a merge excludes", () => {
  withWorld({ standIn: true, prepare: () => project() });

  it("stays unmerged, and a later merge brings only that", async () => {
    const task = await work("echo one > taken; echo one > left", { name: "task" });
    const last = await workOn(task, "echo two > left");
    expect((await merge(task, { exclude: ["*"] })).files).to.eql([]);
    expect((await merge(task, { exclude: ["left"] })).files).to.eql(["taken"]);
    expect((await reportRows()).task).to.include({
      state: "ready",
      why: "What a merge left out is still unmerged. It has no check.",
    });
    expect(await refusedCleanup(last)).to.include("has unmerged work");
    world.sh("echo mine > taken; git gc -q --prune=now");
    expect((await merge(task)).files).to.eql(["left"]);
    expect([world.sh("cat taken left"), (await reportRows()).task.state]).to.eql(["mine\ntwo", "landed"]);
  });

  it("stays with the task that made it, and can be landed", async () => {
    const under = await work("touch taken left", { name: "under" });
    const above = await work("touch above", { name: "above", after: [under.task_id] });
    await merge(above, { exclude: ["left"] });
    await discard(above);
    world.sh("git gc -q --prune=now");
    expect(outcomeOf(await land(NIGHT))).to.eql([["under"], {}]);
    expect(world.sh("git diff --name-only main night")).to.equal("left");
  });

  it("is whole again after an undo, with what a follow-up added", async () => {
    const task = await work("echo one > taken; echo one > left");
    await merge(task, { exclude: ["left"] });
    await workOn(task, "echo two > left");
    expect((await undo(task)).files).to.eql(["taken"]);
    expect((await merge(task)).files).to.eql(["left", "taken"]);
    expect(world.sh("cat taken left")).to.equal("one\ntwo");
  });
});
