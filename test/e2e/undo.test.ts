import { expect } from "chai";
import { agent, withWorld, world } from "../support/each.js";
import {
  discard,
  filesIn,
  gitStateOf,
  LINES,
  merge,
  project,
  undo,
  warningsIn,
  work,
  workOn,
} from "../support/isolated.js";

const refusal = async ({ task_id }) => (await agent.refusal("undo_merge", { task_id })).message;
const ourRefs = () => world.sh("git for-each-ref | grep claude-orchestrator || true");

describe("undo_merge", () => {
  withWorld({ standIn: true, prepare: project });

  it("keeps later edits to other lines, outlasts git gc, and leaves the work unmerged", async () => {
    world.sh("echo only-copy > notes.md");
    const task = await work("sed -i s/1/theirs/ a.txt; rm notes.md; mkdir dir; touch dir/new");
    await merge(task);
    world.sh("sed -i s/7/later/ a.txt; git reflog expire --expire=now --all; git gc -q --prune=now");
    const [merged, state] = [filesIn(), gitStateOf()];
    expect(await undo(task)).to.eql({ undone: true, files: ["a.txt", "dir/new", "notes.md"] });
    expect([world.read("a.txt"), world.read("notes.md"), world.read("dir"), gitStateOf()]).to.eql([
      LINES.replace("7", "later"),
      "only-copy\n",
      undefined,
      state,
    ]);
    expect((await agent.call("list_tasks")).tasks[0].unmerged).to.equal(true);
    expect(await refusal(task)).to.include("not merged");
    world.sh("git gc -q --prune=now");
    await merge(task);
    expect(filesIn()).to.equal(merged);
  });

  it("changes nothing where the user has edited the same lines", async () => {
    const task = await work("sed -i s/1/theirs/ a.txt; touch new");
    await merge(task);
    world.sh("sed -i s/theirs/mine/ a.txt");
    const before = filesIn();
    expect(await undo(task)).to.deep.include({ undone: false, conflicts: ["a.txt"] });
    expect(filesIn()).to.equal(before);
    expect((await agent.call("list_tasks")).tasks[0]).not.to.have.property("unmerged");
  });

  it("restores modes, links and CRLF that git does not record", async () => {
    world.sh(
      "echo '* text=auto' > .gitattributes; for f in edited deleted run; do printf '%s\\r\\nb\\r\\n' $f > $f; done; chmod 600 edited deleted; chmod 640 run; ln -s a.txt link",
    );
    const before = filesIn();
    const task = await work("echo c >> edited; rm deleted link; chmod +x run; echo file > link");
    await merge(task);
    await undo(task);
    expect(filesIn()).to.equal(before);
  });

  it("takes back a file that the merge added and git ignores", async () => {
    const before = filesIn();
    const task = await work("echo kept > kept.log; git add -f kept.log");
    expect((await merge(task)).files).to.eql(["kept.log"]);
    await undo(task);
    expect(filesIn()).to.equal(before);
  });

  it("gives a follow-up the work again", async () => {
    const task = await work("echo first >> a.txt");
    await merge(task);
    await undo(task);
    expect((await workOn(task, "grep first a.txt; echo second >> a.txt")).files_changed).to.eql(["a.txt"]);
    expect(world.read("a.txt")).to.equal(LINES);
    await merge(task);
    expect(world.read("a.txt")).to.equal(`${LINES}first\nsecond\n`);
  });

  it("takes a conversation's merges back one by one, newest first", async () => {
    const task = await work("echo first >> a.txt");
    await merge(task);
    const next = await workOn(task, "echo second >> a.txt");
    await merge(next);
    await undo(next);
    expect(world.read("a.txt")).to.equal(`${LINES}first\n`);
    await undo(next);
    expect(world.read("a.txt")).to.equal(LINES);
    expect(await merge(task)).to.eql({ merged: true, files: ["a.txt"] });
    expect(world.read("a.txt")).to.equal(`${LINES}first\nsecond\n`);
  });

  it("takes the last merge back whichever task of the conversation is named", async () => {
    const task = await work("echo first >> a.txt");
    await merge(task);
    await workOn(task, "echo second >> b.txt");
    await merge(task);
    expect((await undo(task)).files).to.eql(["b.txt"]);
  });

  it("says so when the merge was another task's, and unmerges both", async () => {
    const first = await work("echo first >> a.txt");
    const second = await work("echo second >> b.txt", { after: [first.task_id], name: "later" });
    await merge(second);
    const answer = await undo(first);
    expect(answer.files).to.eql(["a.txt", "b.txt"]);
    expect(warningsIn(answer)).to.include("later");
    expect([(await merge(first)).files, (await merge(second)).files]).to.eql([["a.txt"], ["b.txt"]]);
  });

  it("keeps no ref once the records are removed", async () => {
    const task = await work("echo aside >> b.txt; git stash; touch new");
    await merge(task);
    const next = await workOn(task, "touch newer");
    await merge(next);
    expect(ourRefs()).to.include("/merges/");
    for (const removed of [next, task]) await discard(removed);
    expect(ourRefs()).to.equal("");
    expect((await agent.refusal("undo_merge", { task_id: task.task_id })).code).to.equal("unknown_task");
  });

  it("is the undo command, which fails on a conflict", async () => {
    const task = await work("sed -i s/1/theirs/ a.txt");
    await merge(task);
    world.sh("sed -i s/theirs/mine/ a.txt");
    const refused = await world.cli(["undo", task.task_id]);
    expect([refused.code, refused.stdout.split("\n").slice(0, 2)]).to.eql([
      1,
      ["Conflicts in 1 file:", "  a.txt"],
    ]);
    world.sh("sed -i s/mine/theirs/ a.txt");
    expect(await world.cli(["undo", task.task_id])).to.include({
      code: 0,
      stdout: "Undid its changes to 1 file.\n  a.txt\n",
    });
    expect(world.read("a.txt")).to.equal(LINES);
  });
});
