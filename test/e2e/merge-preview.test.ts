import { expect } from "chai";
import { acts, agent, withWorld, world } from "../support/each.js";
import {
  diff,
  discard,
  filesIn,
  folderOf,
  gitStateOf,
  ISOLATED,
  LINES,
  merge,
  pathsIn,
  project,
  running,
  undo,
  warningsIn,
  work,
  workOn,
} from "../support/isolated.js";

const after = (...tasks) => ({ after: tasks.map(({ task_id }) => task_id) });
const refusal = async ({ task_id }, options = {}) =>
  (await agent.refusal("merge_task", { task_id, ...options })).message;

describe("what a merge would do", () => {
  withWorld({ standIn: true, prepare: project });

  it("is told by dry_run, which writes nothing and starts no resolver", async () => {
    const task = await work("sed -i s/1/theirs/ a.txt; touch new");
    const before = [filesIn(), gitStateOf()];
    expect(await merge(task, { dry_run: true })).to.eql({
      merged: false,
      dry_run: true,
      files: ["a.txt", "new"],
    });
    expect([filesIn(), gitStateOf()]).to.eql(before);
    world.sh("sed -i s/1/mine/ a.txt");
    expect(await merge(task, { dry_run: true, on_conflict: "resolve" })).to.deep.include({
      merged: false,
      conflicts: ["a.txt"],
    });
    expect(await diff(task, { scope: "merge" })).to.deep.include({ conflicts: ["a.txt"], patch: "" });
    expect((await agent.call("list_tasks")).total).to.equal(1);
  });

  it("counts earlier work and hand edits in also_merges, and shows them with the merge's scope", async () => {
    const first = await work("echo first >> a.txt");
    expect(await diff(first)).not.to.have.property("also_merges");
    const second = await work("echo second >> b.txt", after(first));
    world.write(`${folderOf(second)}/by-hand`, "hand\n");
    const own = await diff(second);
    expect([pathsIn(own), own.also_merges]).to.eql([["b.txt"], 2]);
    const shown = pathsIn(await diff(second, { scope: "merge" }));
    expect([shown, (await merge(second)).files]).to.eql([["a.txt", "b.txt", "by-hand"], shown]);
  });

  for (const [what, happen, said] of [
    ["discarded", discard, "was discarded"],
    ["corrected", (task) => workOn(task, "git checkout main -- a.txt"), "has changed since"],
  ])
    it(`names work that it started from and that was ${what} since`, async () => {
      const first = await work("echo wrong >> a.txt");
      const second = await work("echo second >> b.txt", after(first));
      await happen(first);
      const shown = await diff(second, { scope: "merge" });
      expect(shown.patch).to.include("+wrong");
      for (const answer of [await diff(second), shown, await merge(second)])
        expect(warningsIn(answer)).to.include(said).and.include(first.task_id);
    });

  it("says already_merged and the way back when the user has thrown the work out", async () => {
    const task = await work("echo theirs >> a.txt");
    await merge(task);
    world.sh("git checkout -- .");
    const again = await merge(task);
    expect(again).to.include({ merged: false, already_merged: true });
    expect(again.note).to.match(/a\.txt.*undo_merge/);
    expect((await undo(task)).undone).to.equal(true);
    expect((await merge(task)).files).to.eql(["a.txt"]);
    expect(world.read("a.txt")).to.equal(`${LINES}theirs\n`);
  });
});

describe("a merge's guards", () => {
  withWorld({ standIn: true, prepare: project });

  it("are each waived only by their own name in accept", async () => {
    const task = await agent.run(acts({ file: ["new", ""] }, { exit: 1 }), ISOLATED);
    world.sh("git switch -qc elsewhere; git commit -qm other --allow-empty");
    expect(await refusal(task, { accept: ["other_branch", "suspect"] })).to.include('accept ["unfinished"]');
    expect(await refusal(task, { accept: ["unfinished"] })).to.include('accept ["other_branch"]');
    expect((await merge(task, { accept: ["unfinished", "other_branch"] })).files).to.eql(["new"]);
  });

  it("take a new branch at the same commit for the same place", async () => {
    const task = await work("touch new");
    world.sh("git switch -qc feature");
    expect(await merge(task)).to.eql({ merged: true, files: ["new"] });
  });
});

describe("a conflict that nobody resolved", () => {
  withWorld({ standIn: true, prepare: () => project({ "logo.png": "\0old" }) });

  it("stays one in a binary file until someone chooses", async () => {
    const sides = [await work("printf '\\0left' > logo.png"), await work("printf '\\0right' > logo.png")];
    const third = await agent.run(running("touch new"), { ...ISOLATED, ...after(...sides) });
    expect(third.status).to.equal("failed");
    expect(third.error.message).to.include("logo.png");
    const before = filesIn();
    expect(await merge(third, { force: true })).to.deep.include({ merged: false, conflicts: ["logo.png"] });
    expect(filesIn()).to.equal(before);
    expect((await agent.call("list_tasks")).tasks.filter(({ unmerged }) => unmerged)).to.have.length(3);
    await workOn(third, "printf '\\0both' > logo.png");
    expect((await merge(third)).files).to.eql(["logo.png", "new"]);
    expect(world.read("logo.png")).to.equal("\0both");
  });

  it("reaches no file of the user's, by force or under another name", async () => {
    const task = await work("sed -i s/1/theirs/ a.txt");
    world.sh("sed -i s/1/mine/ a.txt");
    const before = filesIn();
    const resolver = await agent.wait((await merge(task, { on_conflict: "resolve" })).task_id);
    expect(resolver.status).to.equal("failed");
    expect(await merge(task, { force: true })).to.deep.include({ merged: false, conflicts: ["a.txt"] });
    const renamer = await agent.followUp(task.task_id, running("git mv a.txt moved.txt"));
    expect([renamer.status, renamer.result]).to.eql(["failed", "done"]);
    expect(renamer.error.message).to.include("moved.txt");
    expect(await merge(task, { force: true })).to.deep.include({ merged: false, conflicts: ["moved.txt"] });
    expect(filesIn()).to.equal(before);
  });
});
