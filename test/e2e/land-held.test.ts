import { expect } from "chai";
import { agent, withWorld, world } from "../support/each.js";
import {
  discard,
  item,
  land,
  NIGHT,
  outcomeOf,
  planned,
  project,
  reportRows,
  warningsIn,
  whenAskedToFix,
  work,
  workOn,
} from "../support/isolated.js";

const NOT_BROKEN = "test ! -e broken";
const HOLD = { ...NIGHT, on_failure: "hold" };
const onBranch = () => world.sh("git diff --name-only main night").split("\n");

describe("landing held work again", () => {
  withWorld({ standIn: true, prepare: () => project() });
  const heldByThePlan = () =>
    planned(
      [item("good", "touch good"), item("bad", "touch bad broken")],
      { ...HOLD, verify: NOT_BROKEN },
      { verify: "true" },
    );

  it("by the report's own command runs the plan's check, and has the fix made", async () => {
    await heldByThePlan();
    whenAskedToFix("rm broken");
    const [, command] = /next: (land .*)/.exec((await world.cli(["report"])).stdout);
    expect((await world.cli(command.split(" "))).code).to.equal(0);
    expect(onBranch()).to.eql(["bad", "good"]);
  });

  it("keeps that check for any target and after a follow-up, until another is given", async () => {
    const { held } = await heldByThePlan();
    await workOn(held[0], "touch more");
    await work("touch ready", { name: "ready" });
    // The follow-up began from the branch.
    expect(outcomeOf(await land({ accept: ["other_branch"] }))).to.eql([["ready"], { bad: "breaks_check" }]);
    expect(outcomeOf(await land(NIGHT))).to.eql([[], { bad: "breaks_check" }]);
    expect(outcomeOf(await land({ ...NIGHT, verify: "true" }))).to.eql([["bad"], {}]);
  });

  it("keeps the check of another task that it broke", async () => {
    const tasks = [item("good", "touch good", { verify: NOT_BROKEN }), item("bad", "touch broken")];
    expect(outcomeOf(await planned(tasks, HOLD))).to.eql([["good"], { bad: "breaks_check" }]);
    expect(outcomeOf(await land(NIGHT))).to.eql([[], { bad: "breaks_check" }]);
  });

  it("is advised with its task and its branch, wherever the hold shows", async () => {
    const [{ task_id, detail }] = (await heldByThePlan()).held;
    const call = `land_tasks with task_ids ["${task_id}"], branch "night", on_failure "fix"`;
    const { note } = await agent.call("get_task_result", { task_id });
    for (const advice of [detail, note, (await reportRows()).bad.next]) expect(advice).to.include(call);

    const ready = await work("touch ready", { name: "ready" });
    expect((await reportRows()).ready.next).to.equal(`land_tasks with task_ids ["${ready.task_id}"]`);
  });
});

describe("a landing on a branch that was pushed, squashed and deleted", () => {
  withWorld({ standIn: true, prepare: () => project() });

  for (const remote of ["origin", "work"])
    it(`says that a push would be refused only if ${remote} has work that the new branch lacks`, async () => {
      await planned([item("one", "touch one")], NIGHT);
      world.sh(`git init -q --bare ../remote; git remote add ${remote} ../remote; git push -q ${remote} night
      git merge -q --squash night; git commit -qm night; git branch -qD night`);
      expect(warningsIn(await planned([item("two", "touch two")], NIGHT))).not.to.include("refused");
      expect((await reportRows()).landing.next).to.include("--force-with-lease");

      world.sh(`git push -qf ${remote} night; git branch -qD night`);
      expect(warningsIn(await planned([item("three", "touch three")], NIGHT))).to.include(
        "a push would be refused",
      );
    });
});

describe("a landing on a branch that others share", () => {
  withWorld({ standIn: true, prepare: () => project() });

  it("only adds to it, whatever the remote's name", async () => {
    world.sh(`git branch night; git init -q --bare ../remote; git remote add work ../remote; git push -q work night
      touch newer; git add newer; git commit -qm newer`);
    await planned([item("one", "touch one")], NIGHT);
    expect(world.sh("git diff --name-only work/night night")).to.equal("one");
  });
});

describe("work that builds on a discarded task", () => {
  withWorld({ standIn: true, prepare: project });

  it("is fixed without that task's work", async () => {
    const first = await work("touch first");
    await work("touch second", { name: "second", after: [first.task_id] });
    await discard(first);
    whenAskedToFix("touch mended");
    await land({ ...NIGHT, verify: "test ! -e second || test -e mended", on_failure: "fix" });
    expect(onBranch()).to.eql(["mended", "second"]);
  });
});
