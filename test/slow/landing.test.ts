import { expect } from "chai";
import { acts, agent, withWorld, world } from "../support/each.js";
import {
  filesIn,
  folderOf,
  inOrder,
  item,
  land,
  NIGHT,
  merge,
  outcomeOf,
  pause,
  planned,
  project,
  reportRows,
  warningsIn,
  whenAskedToFix,
  work,
  workOn,
} from "../support/isolated.js";
import { until } from "../support/until.js";

const FIX = { on_failure: "fix" };
const AS_THEY_ARE = { base: "dispatch" };
const NOT_BOTH = "! { test -e x && test -e y; }";
const subjects = (range = "main..night") => world.sh(`git log --reverse --format=%s ${range}`).split("\n");
const reachable = () =>
  world.sh("git rev-list --objects --branches=night* | cut -d' ' -f1 | git cat-file --batch");

/** Lands while `act` happens during the first check. */
async function landDuring(act, options = {}) {
  const check = pause();
  const { task_id } = await agent.call("land_tasks", { ...options, verify: check.command });
  await until(check.isReached);
  await act();
  check.open();
  await agent.statusWhen(task_id, ({ status }) => status !== "running");
  return agent.wait(task_id);
}

describe("a landing", () => {
  withWorld({ standIn: true, prepare: project });

  it("runs setup in a worktree of its own, lands nothing of it, and runs the project's check", async () => {
    await work("touch x", { setup: "touch installed" });
    world.configure({ defaults: { verify: "test -e installed && pwd" } });
    const landing = await land(NIGHT);
    expect([landing.verification.output, landing.cost_usd]).to.eql([folderOf(landing), undefined]);
    expect([world.sh("git diff --name-only main night"), world.worktrees()]).to.eql(["x", []]);
    expect((await agent.logs(landing.task_id)).join()).to.include("checking");
  });

  it("leaves its work under the conversation's later tasks, however many", async () => {
    const task = await work("touch x", { name: "x", verify: "test -e x" });
    await land(NIGHT);
    await agent.wait((await agent.call("verify_task", { task_id: "x" })).task_id);
    expect((await reportRows()).x).to.include({ state: "landed", branch: "night" });
    await workOn(task, "touch more");
    await land(NIGHT);
    expect(world.sh("git diff --name-only main night")).to.equal("more\nx");
  });

  it("says how to get back work whose branch was deleted, if it is wanted in the user's files", async () => {
    await work("touch x", { name: "x" });
    await land(NIGHT);
    world.sh("git branch -D night");
    const { error } = await land({ task_ids: ["x"] });
    world.sh(/`(git branch .*)`/.exec(error.message)[1]);
    expect(world.sh("git diff --name-only main night")).to.equal("x");
  });

  it("says that it was undone", async () => {
    await work("touch x");
    const { task_id } = await land();
    await agent.call("undo_merge", { task_id });
    expect((await agent.refusal("undo_merge", { task_id })).message).to.include("nothing to undo");
    expect((await reportRows()).landing.why).to.include("undone");
  });

  it("blames no task for a red target, and writes nothing in a dry run", async () => {
    await work("touch x", { name: "x" });
    const red = await land({ ...NIGHT, verify: "false" });
    expect([red.error.code, ...outcomeOf(red)]).to.eql(["not_landed", [], {}]);
    const dry = await land({ ...NIGHT, verify: "true", dry_run: true });
    expect([dry.note, world.sh("git branch --list night")]).to.eql(["Would land 1 task on night.", ""]);
    const { tasks } = await agent.call("get_report");
    expect(tasks.find(({ task_id }) => task_id === red.task_id).state, "a dry run repairs nothing").to.equal(
      "failed",
    );
  });

  describe("on a branch", () => {
    it("starts a new one at the user's branch, and only adds to one that exists or moves", async () => {
      await work("touch x", { name: "x" });
      world.sh("git commit -q --allow-empty -m later");
      await land(NIGHT);
      expect(subjects("night")).to.eql(["start", "later", "x"]);
      await work("touch y", { name: "y" });
      await landDuring(
        () => world.sh("git branch -f night $(git commit-tree -p night -m mine night^{tree})"),
        NIGHT,
      );
      expect(subjects("night")).to.eql(["start", "later", "x", "mine", "y"]);
    });

    it("refuses one that cannot be, before any task starts", async () => {
      world.sh("git branch old/one");
      for (const [branch, said] of Object.entries({
        old: "beside",
        "a..b": "not a name",
        "-f": "not a name",
      })) {
        const plan = { tasks: [item("x", "touch x")], land: { branch } };
        expect((await agent.refusal("dispatch_parallel", plan)).message).to.include(said);
      }
      expect((await agent.call("list_tasks")).total).to.equal(0);
    });

    it("takes the user's files along if it was checked out during the check, in whichever working tree", async () => {
      world.sh("git branch night");
      await work("touch x", { name: "x" });
      await landDuring(() => world.sh("git worktree add -q ../other night"), NIGHT);
      expect([subjects(), world.sh("git status --short; ls x", `${world.project}/../other`)]).to.eql([
        ["x"],
        "x",
      ]);
    });

    it("holds work that needs or carries uncommitted content, and asks for no fix of it", async () => {
      world.sh(
        'seq 40 > a.txt; git commit -qam long; sed -i 1s/1/private/ a.txt; for f in note draft memo; do seq -f "private $f %g" 20 > $f; done',
      );
      whenAskedToFix("true");
      const tasks = [
        item("line", "sed -i s/private/private-too/ a.txt"),
        item("append", "echo more >> note"),
        item("copy", "cp note copy"),
        item("move", "mv draft moved; echo more >> moved"),
        item("extend", "cp memo extended; echo more >> extended"),
        item("fork", "cp a.txt fork; echo more >> fork"),
        item("rename", "mv a.txt renamed"),
        item("commit", "touch x; git add -A; git commit -qm all"),
      ];
      const landing = await planned(tasks, { ...NIGHT, ...FIX }, AS_THEY_ARE);
      expect(reachable()).not.to.include("private");
      expect(outcomeOf(landing)[0]).to.eql(["rename", "commit"]);
      expect(outcomeOf(landing)[1]).to.eql({
        line: "conflict",
        append: "conflict",
        copy: "private",
        move: "private",
        extend: "private",
        fork: "private",
      });
      expect((await agent.call("list_tasks")).total).to.equal(tasks.length + 1);
    });

    it("asks for no fix of work on an uncommitted line, in a file that the branch has renamed", async () => {
      world.sh("seq 40 > a.txt; git commit -qam long; sed -i 1s/1/private/ a.txt");
      const tasks = [item("rename", "mv a.txt renamed"), item("line", "sed -i s/private/other/ a.txt")];
      const landing = await planned(tasks, { ...NIGHT, ...FIX }, AS_THEY_ARE);
      expect(outcomeOf(landing)).to.eql([["rename"], { line: "conflict" }]);
      expect(landing.held[0].detail).to.include("your uncommitted changes to a.txt");
      expect((await agent.call("list_tasks")).total).to.equal(tasks.length + 1);
    });

    it("lands a new file that shares only a committed header with an untracked one", async () => {
      world.sh(
        "seq -f 'licence line %g' 30 > header; git add -A; git commit -qm header; { cat header; echo private; } > draft",
      );
      const tasks = [
        item("own", "{ cat header; echo privata; } > own"),
        item("copy", "{ cat draft; echo more; } > copy"),
      ];
      expect(outcomeOf(await planned(tasks, NIGHT, AS_THEY_ARE))).to.eql([["own"], { copy: "private" }]);
    });

    it("lets a cleanup by name remove the whole of a landed conversation", async () => {
      const task = await agent.run(acts({ exit: 1 }), { isolation: "worktree", name: "pdf" });
      await workOn(task, "touch x");
      await land(NIGHT);
      expect((await agent.call("stop_task", { task_id: "pdf", cleanup: true })).removed).to.equal(true);
      expect((await agent.call("list_tasks")).tasks.map(({ kind }) => kind)).to.eql(["landing"]);
    });

    it("holds work that cannot pass without uncommitted content", async () => {
      world.write("helper", "");
      const landing = await planned(
        [item("x", "touch x")],
        { ...NIGHT, on_failure: "hold" },
        {
          ...AS_THEY_ARE,
          verify: "test ! -e x || test -e helper",
        },
      );
      expect(outcomeOf(landing)).to.eql([[], { x: "breaks_check" }]);
    });

    it("points to git for an undo or a merge, and goes on from the branch in a follow-up", async () => {
      const task = await work("touch x", { name: "x" });
      const landing = await land(NIGHT);
      for (const { task_id } of [task, landing])
        expect((await agent.refusal("undo_merge", { task_id })).message).to.match(/branch night.*git/);
      expect((await merge(task)).note).to.include("branch night");
      await workOn(task, "echo more >> x; test $(git ls-files x)");
      expect((await land(NIGHT)).status).to.equal("completed");
      expect([world.sh("git show night:x"), subjects().length]).to.eql(["more", 2]);
    });
  });

  it("checks again when an edit during the check conflicts with the work", async () => {
    await work("sed -i s/1/theirs/ a.txt", { name: "a" });
    await work("touch x", { name: "x" });
    const landing = await landDuring(() => world.sh("sed -i s/1/mine/ a.txt"));
    expect(outcomeOf(landing)).to.eql([["x"], { a: "conflict" }]);
    expect(world.read("a.txt")).to.match(/^mine\n2/);
  });

  describe("that fixes", () => {
    for (const [where, options, read] of [
      ["on a branch", NIGHT, "git show night:a.txt"],
      ["in the user's files", {}, "cat a.txt"],
    ])
      it(`has conflicts resolved one after another, ${where}`, async () => {
        whenAskedToFix("sed -i '/^[<=>|]/d' a.txt");
        const tasks = ["p", "q", "r"].map((name) => item(name, `echo ${name} >> a.txt`));
        const landing = await planned(tasks, { ...options, ...FIX, verify: "true" });
        expect(outcomeOf(landing)).to.eql([["p", "q", "r"], {}]);
        expect(world.sh(`${read} | tail -n +8 | sort`)).to.equal("p\nq\nr");
        expect(Object.values(await reportRows()).map(({ state }) => state)).to.eql(Array(4).fill("landed"));
      });

    for (const [dropped, detail] of [
      ["y", "nothing of its own work"],
      ["x", "undid the other work in x"],
    ])
      it(`holds a fix that passes by dropping ${dropped}`, async () => {
        whenAskedToFix(`rm ${dropped}`);
        const landing = await planned([item("x", "touch x"), item("y", "touch y")], {
          ...NIGHT,
          ...FIX,
          verify: NOT_BOTH,
        });
        expect(outcomeOf(landing)).to.eql([["x"], { y: "suspect" }]);
        expect([landing.held[0].detail.includes(detail), world.sh("git diff --name-only main night")]).to.eql(
          [true, "x"],
        );
      });

    it("pays for no fix of work that needs an untracked file", async () => {
      world.write("helper.sh", "");
      const landing = await planned(
        [item("x", "touch x")],
        {
          ...NIGHT,
          ...FIX,
          verify: "test ! -e x || cat helper.sh",
        },
        AS_THEY_ARE,
      );
      expect(landing.held[0].detail).to.include("your untracked helper.sh");
      expect((await agent.call("list_tasks")).total).to.equal(2);
    });

    it("stops the fix when it is stopped, and keeps what had landed", async () => {
      const fix = pause();
      whenAskedToFix(fix.command);
      const tasks = [item("x", "touch x"), item("y", "touch y")];
      const landing = { task_id: await inOrder(tasks, { ...NIGHT, ...FIX, verify: NOT_BOTH }) };
      await until(fix.isReached);
      await agent.call("stop_task", { task_id: landing.task_id });
      expect(outcomeOf(await agent.wait(landing.task_id))).to.eql([["x"], { y: "breaks_check" }]);
      expect([(await agent.wait("y")).status, subjects()]).to.eql(["stopped", ["x"]]);
    });

    it("leaves a task's own check, and none of its own commits, for a later landing", async () => {
      whenAskedToFix("true");
      const tasks = [
        item("x", "touch x", { verify: NOT_BOTH }),
        item("y", "touch y", { verify: "echo own" }),
      ];
      const first = await planned(tasks, { ...NIGHT, ...FIX }, { verify_retries: 0 });
      expect(first.held[0].detail).to.include("The fix failed");
      const later = await land({ task_ids: ["y"], branch: "night2", accept: ["unfinished"] });
      expect([later.verification.output, subjects("main..night2")]).to.eql(["own", ["y"]]);
    });
  });

  it("goes on with a fix that a crash cut short, and lands nothing twice", async () => {
    const fix = pause();
    whenAskedToFix(fix.command);
    const tasks = [item("x", "touch x"), item("y", "touch y")];
    const landing = { task_id: await inOrder(tasks, { ...NIGHT, ...FIX, verify: NOT_BOTH }) };
    await until(fix.isReached);
    whenAskedToFix("mv y z");
    await world.killDaemon();
    await agent.statusWhen(landing.task_id, ({ status }) => status === "completed");
    expect([...outcomeOf(await agent.wait(landing.task_id)), subjects().sort()]).to.eql([
      ["x", "y"],
      {},
      ["x", "y"],
    ]);
  });

  it("starts again by itself after the daemon is killed", async () => {
    await work("touch x", { name: "x" });
    const before = filesIn();
    const landing = await landDuring(() => world.killDaemon(), NIGHT);
    expect([landing.status, subjects(), warningsIn(landing), filesIn()]).to.eql([
      "completed",
      ["x"],
      "",
      before,
    ]);
  });
});
