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

const FIXING = { ...NIGHT, on_failure: "fix" };
const TODAY = "echo today > today; git add -A; git commit -qm today";
const PRUNE = "git reflog expire --expire=now --all; git gc -q --prune=now";
const secondNight = (defaults = undefined) =>
  planned(
    [item("edit", "echo more >> today"), item("use", "touch use"), item("free", "touch free")],
    { ...FIXING, verify: "test ! -e use || cat today" },
    defaults,
  );

describe("a branch that has had a landing", () => {
  withWorld({ standIn: true, prepare: project });
  let first;
  beforeEach(async () => {
    first = await work("echo first > x", { name: "x" });
    await land(NIGHT);
  });

  it("catches up with the work's commit once it is merged", async () => {
    world.sh(`git merge -q night; ${TODAY}`);
    expect(outcomeOf(await secondNight())).to.eql([["edit", "use", "free"], {}]);
    expect(world.sh("git log --format=%s night")).to.equal("free\nuse\nedit\ntoday\nx\nstart");
  });

  it("catches up after a squash and later edits", async () => {
    world.sh(`git merge -q --squash night; git commit -qm squash; echo edited > x; ${TODAY}`);
    expect(outcomeOf(await secondNight())).to.eql([["edit", "use", "free"], {}]);
    expect(world.sh("git log --format=%s main..night")).to.equal("free\nuse\nedit");
  });

  it("is rebuilt on the commits that work needs, while it holds only ours", async () => {
    world.sh(TODAY);
    expect(outcomeOf(await secondNight({ base: "dispatch" }))).to.eql([["edit", "use", "free"], {}]);
    expect(world.sh("git log --format=%s night")).to.equal("free\nuse\nedit\nx\ntoday\nstart");
  });

  it("is blamed for the commits that it lacks once it is pushed, and no fix is paid for", async () => {
    world.sh(`${TODAY}; git update-ref refs/remotes/origin/night night`);
    const landing = await secondNight({ base: "dispatch" });
    expect(outcomeOf(landing)).to.eql([["free"], { edit: "branch_behind", use: "branch_behind" }]);
    expect(landing.held[1].detail).to.include("which change today. Merge main into night");
    expect((await reportRows()).use.next).not.to.include("fix");
    expect((await agent.call("list_tasks")).total).to.equal(6);
    world.sh("git switch -q night; git merge -q --no-edit main; git switch -q main");
    expect(outcomeOf(await land({ ...NIGHT, task_ids: ["edit", "use"] }))).to.eql([["edit", "use"], {}]);
  });

  it("is not blamed for a break that the missing commits would not mend", async () => {
    world.sh(TODAY);
    whenAskedToFix("mv bad good");
    const landing = await planned([item("y", "touch bad")], { ...FIXING, verify: "test ! -e bad" });
    expect(outcomeOf(landing)).to.eql([["y"], {}]);
  });

  for (const merging of ["git merge -q night", "git merge -q --squash night; git commit -qm squash"])
    it(`starts from the user's branch when it is deleted after ${merging}`, async () => {
      await work("touch late", { name: "late" });
      world.sh(`${merging}; git branch -D night`);
      const landing = await land({ ...NIGHT, task_ids: ["late"], verify: "test -e x" });
      expect([outcomeOf(landing)[0], world.sh("git log --format=%s main..night")]).to.eql([["late"], "late"]);
    });

  it("does not get back a commit that the user dropped from it", async () => {
    await workOn(first, "touch more");
    world.sh("git branch -f night main");
    await land(NIGHT);
    expect(world.sh("git diff --name-only main night")).to.equal("more");
  });

  it("can be deleted and pruned without losing the work, until the task is discarded", async () => {
    world.sh(`git branch -D night; ${PRUNE}`);
    expect(outcomeOf(await land({ ...NIGHT, task_ids: ["x"] }))).to.eql([["x"], {}]);
    const second = await workOn(first, "echo second >> x");
    await land(NIGHT);
    expect(world.sh("git show night:x")).to.equal("first\nsecond");
    for (const task of [second, first]) await discard(task).catch(() => undefined);
    expect(world.sh("git for-each-ref refs/claude-orchestrator")).to.equal("");
  });

  it("is reported as lost if nothing kept its commit", async () => {
    world.sh(
      "git for-each-ref --format='delete %(refname)' refs/claude-orchestrator | git update-ref --stdin",
    );
    world.sh(`git branch -D night; ${PRUNE}`);
    const { error } = await land({ ...NIGHT, task_ids: ["x"] });
    expect(error.message).to.include("no longer has its commit").and.not.include("git branch");
    expect(warningsIn(await workOn(first, "echo second >> x"))).to.include("started without that commit");
  });
});
