import { expect } from "chai";
import { agent, withWorld, world } from "../support/each.js";
import {
  completed,
  diff,
  discard,
  filesIn,
  folderOf,
  ISOLATED,
  LINES,
  merge,
  pause,
  project,
  running,
  undo,
  warningsIn,
  work,
  workOn,
} from "../support/isolated.js";
import { until } from "../support/until.js";

const after = (...tasks) => ({ after: tasks.map(({ task_id }) => task_id) });
const inProject = () =>
  withWorld({ standIn: true, prepare: () => project({ "logo.png": "\0old", "dir/c.txt": "c\n" }) });

describe("a move away from a conflict", () => {
  inProject();

  for (const [move, file, write] of [
    ["git checkout -b c main", "a.txt", "echo SIDE >> a.txt"],
    ["git reset --hard main", "a.txt", "echo SIDE >> a.txt"],
    ["git reset --hard main", "logo.png", "printf '\\0SIDE' > logo.png"],
  ])
    it(`by ${move} does not resolve ${file}`, async () => {
      const sides = [await work(write.replace("SIDE", "left")), await work(write.replace("SIDE", "right"))];
      const third = await agent.run(running(`${move}; touch new`), { ...ISOLATED, ...after(...sides) });
      expect([third.status, third.result]).to.eql(["failed", "done"]);
      expect(third.error.message).to.include(file);
      const before = filesIn();
      expect(await merge(third, { force: true })).to.deep.include({ merged: false, conflicts: [file] });
      expect(filesIn()).to.equal(before);
      await workOn(third, `echo both > ${file}`);
      expect((await merge(third)).files).to.eql([file, "new"]);
      expect(world.read(file)).to.equal("both\n");
    });
});

describe("a reset", () => {
  inProject();

  it("keeps a fix that makes a file equal to the older commit", async () => {
    world.sh("sed -i s/1/bug/ a.txt; git commit -qam bug; echo notes > notes.md");
    const task = await work("sed -i s/bug/1/ a.txt; git reset --soft main~; git commit -am fixed");
    expect((await merge(task)).files).to.eql(["a.txt"]);
    expect(world.read("a.txt")).to.equal(LINES);
  });

  for (const [what, command] of [
    [
      "squashes away",
      "git rm wrong; git checkout main -- a.txt; git reset --soft main; git commit --allow-empty -m all",
    ],
    ["drops", "git reset --hard HEAD~1"],
  ])
    it(`${what} a follow-up's earlier attempt`, async () => {
      const task = await work("echo wrong >> a.txt; touch wrong; git add -A; git commit -m try");
      await workOn(task, `${command}; touch right`);
      expect((await merge(task)).files).to.eql(["right"]);
    });

  it("drops neither inherited work nor what the user changed before a follow-up", async () => {
    const first = await work("echo first > first");
    const task = await work("git reset --hard main; echo theirs >> b.txt", after(first));
    world.sh("echo mine >> a.txt");
    await workOn(task, "grep mine a.txt; git reset --hard main; touch right");
    expect((await merge(task)).files).to.eql(["first", "right"]);
  });
});

describe("work that takes back uncommitted changes", () => {
  inProject();

  for (const command of [
    "git checkout main -- a.txt; sed -i s/2/fix/ a.txt",
    "git restore --source=main .",
    "git revert --no-edit HEAD",
  ])
    it(`is named everywhere after ${command}`, async () => {
      world.sh("seq 100 140 >> a.txt");
      const task = await work(command);
      for (const answer of [task, await diff(task), await merge(task, { dry_run: true }), await merge(task)])
        expect(warningsIn(answer)).to.include("takes back your uncommitted changes to a.txt");
    });

  it("is not seen in an edit, a move or a follow-up's correction", async () => {
    world.sh("seq 100 140 >> a.txt");
    const task = await work("git checkout -b fix main; sed -i s/2/fix/ a.txt; echo wrong >> b.txt");
    const next = await workOn(task, "git checkout main -- b.txt; sed -i s/^4/fix/ a.txt");
    for (const answer of [task, next, await merge(task)])
      expect(warningsIn(answer)).not.to.include("takes back");
  });
});

describe("work that no merge brings", () => {
  inProject();

  it("keeps its repository while a worktree that the subagent added exists", async () => {
    const folder = `${world.root}/fix`;
    const task = await work(`git worktree add ${folder} -b fix; echo work >> ${folder}/a.txt`);
    for (const answer of [task, await diff(task), await merge(task)])
      expect(warningsIn(answer)).to.include(folder);
    expect(world.sh("git status -s", folder)).to.include("a.txt");
    world.sh(`rm -rf ${folder}`);
    await merge(task);
    expect(world.worktrees()).to.eql([]);
  });

  for (const [where, command] of [
    ["a stash", "echo aside > new; git stash -u"],
    ["fix", "git switch -c fix; echo aside > new; git add new; git commit -m fix; git switch main"],
  ])
    it(`is named again when left on ${where}, and removed only by force`, async () => {
      const task = await work(command);
      for (const answer of [task, await diff(task), await diff(task, { scope: "merge" }), await merge(task)])
        expect(warningsIn(answer)).to.include(`left work on ${where}`);
      const refusal = await agent.refusal("stop_task", { task_id: task.task_id, cleanup: true });
      expect(refusal.message).to.include("force");
      expect(world.sh(/"(git .*)"/.exec(warningsIn(task))[1])).to.include("+aside");
      await discard(task);
      expect(world.sh("git for-each-ref refs/claude-orchestrator")).to.equal("");
    });

  it("outlasts retention when left on a stash", async () => {
    const task = await work("echo aside > new; git stash -u");
    const { task_id } = await work("true");
    world.configure({ retention_days: 0 });
    await until(async () => (await agent.raw("get_task_status", { task_id })).isError);
    expect(warningsIn(await diff(task))).to.include("a stash");
  });

  it("is named when it is a change to a file that verify writes", async () => {
    const task = await work("touch new", { verify: "date +%N > snap.txt" });
    expect(warningsIn(await workOn(task, "echo handwritten > snap.txt"))).to.match(
      /snap\.txt.*verify created/,
    );
  });

  it("is kept when the subagent itself makes git ignore it", async () => {
    const task = await work(
      "mkdir deps; (cd deps; touch $(seq 201)); echo w > lib.js; touch build.log; printf 'lib.js\\ndeps\\n' >> .gitignore",
    );
    expect(warningsIn(task)).to.include("deps/").and.not.include("build.log");
    const [, folder] = /wrote lib\.js,.*A copy is in (\S+)/.exec(warningsIn(task));
    expect(world.read(`${folder}/lib.js`)).to.equal("w\n");
  });
});

describe("a user's git beside a task", () => {
  inProject();

  it("is said to have pruned the commit that the task moved to", async () => {
    world.sh("git branch feat $(git commit-tree -p HEAD -m feat HEAD^{tree})");
    const moved = pause();
    const id = await agent.start(
      running(`git checkout -b fix feat; echo w >> a.txt; git commit -am w; ${moved.command}`),
      ISOLATED,
    );
    await until(moved.isReached);
    world.sh("git branch -D feat; git reflog expire --expire=now --all; git gc -q --prune=now");
    moved.open();
    expect(warningsIn(completed(await agent.wait(id)))).to.match(
      /gone or has no history.*that commit's content/,
    );
  });

  it("is told of work that builds on an undone merge", async () => {
    const first = await work("touch first");
    await merge(first);
    const second = await work("touch second", after(first));
    expect(warningsIn(await merge(second, { dry_run: true }))).to.equal("");
    await undo(first);
    expect(warningsIn(await merge(second))).to.include(`merge ${first.task_id} too`);
  });

  it("keeps a new file in a folder that the task renamed", async () => {
    const task = await work("git mv dir moved");
    world.write("dir/mine.txt", "mine\n");
    expect((await merge(task)).files).to.eql(["dir/c.txt", "moved/c.txt"]);
    expect(world.read("dir/mine.txt")).to.equal("mine\n");
  });

  it("cannot undo on a branch that lacks the work", async () => {
    const task = await work("touch new");
    await merge(task);
    world.sh("git add -A; git commit -qm work; git switch -qc other HEAD~");
    expect((await agent.refusal("undo_merge", { task_id: task.task_id })).message).to.include(
      "merged on main",
    );
    world.sh("git switch -q main");
    expect((await undo(task)).files).to.eql(["new"]);
  });

  it("shows a resolver its current branches, and leaves it its own", async () => {
    const task = await work("git switch -c fix; sed -i s/1/theirs/ a.txt; git commit -am fix");
    const own = world.sh("git rev-parse fix", folderOf(task));
    world.sh("sed -i s/1/mine/ a.txt; git commit -qam mine; git branch fix/other");
    const resolver = await agent.wait((await merge(task, { on_conflict: "resolve" })).task_id);
    expect(warningsIn(resolver)).not.to.include("left work on main");
    expect(world.sh("git rev-parse main fix", folderOf(task))).to.equal(
      `${world.sh("git rev-parse main")}\n${own}`,
    );
  });

  it("gets nothing written into a conflict of its own", async () => {
    const task = await work("sed -i s/1/theirs/ a.txt");
    world.sh(
      "git switch -qc o; echo o >> a.txt; git commit -qam o; git switch -q main; echo m >> a.txt; git commit -qam m; git merge o || true",
    );
    const before = filesIn();
    expect((await agent.refusal("merge_task", { task_id: task.task_id })).message).to.include(
      "conflict in a.txt",
    );
    expect(filesIn()).to.equal(before);
    world.sh("git merge --abort");
    expect((await merge(task)).files).to.eql(["a.txt"]);
  });

  it("is told in the terminal's heading that merged work is missing", async () => {
    const task = await work("echo theirs >> a.txt");
    await merge(task);
    world.sh("git checkout -- .");
    expect((await world.cli(["merge", task.task_id])).stdout).to.match(/^Its work is missing/);
  });
});
