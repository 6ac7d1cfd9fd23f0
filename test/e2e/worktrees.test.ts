import { expect } from "chai";
import { agent, model, script, withWorld, world } from "../support/each.js";
import { bash, gate, heard, say } from "../support/model.js";
import { until } from "../support/until.js";
import { isAlive } from "../support/world.js";

const ISOLATED = { isolation: "worktree" };
const userState = () =>
  world.sh(
    "git status --porcelain; git rev-parse HEAD; git branch --show-current; git stash list; cksum .git/index; git diff",
  );
const branches = () => world.sh("git for-each-ref --format='%(refname:short)' 'refs/claude-orchestrator/*'");

describe("a worktree", () => {
  withWorld({
    prepare: () => world.repo({ "a.txt": "one\n", "pkg/b.txt": "two\n", ".gitignore": ".env\nbuild/\n" }),
  });

  it("starts from what the user sees, and leaves the user's state alone", async () => {
    world.sh(
      "echo stashed >> a.txt; git stash -q; echo staged >> a.txt; git add a.txt; echo edited >> a.txt; echo new > untracked; rm pkg/b.txt",
    );
    const before = userState();
    const result = await agent.run(
      script(
        bash(
          "cat a.txt untracked pkg/b.txt > seen; git add -A; git -c user.name=x -c user.email=x@localhost commit -qm work; echo more > later",
        ),
      ),
      ISOLATED,
    );
    const { working_directory, branch } = await agent.status(result.task_id);
    expect(working_directory).to.equal(`${world.home}/worktrees/${result.task_id}`);
    expect(result).to.deep.include({ status: "completed", files_changed: ["later", "seen"], unmerged: true });
    expect(world.sh(`git show ${branch}:seen`)).to.equal("one\nstaged\nedited\nnew");
    expect(userState()).to.equal(before);
  });

  it("maps a directory below the root, and follow-ups use the same place", async () => {
    const first = await agent.run(script(bash("pwd > first")), { ...ISOLATED, working_directory: "pkg" });
    const second = await agent.followUp(first.task_id, script(bash("cp first second")));
    expect([first.files_changed, second.files_changed]).to.eql([["pkg/first"], ["pkg/second"]]);
    expect((await agent.call("merge_task", { task_id: first.task_id })).files).to.eql([
      "pkg/first",
      "pkg/second",
    ]);
    expect(world.read("pkg/second")).to.equal(`${world.home}/worktrees/${first.task_id}/pkg\n`);
  });

  it("copies what .worktreeinclude names, which enters no diff however it is added", async () => {
    world.write(".worktreeinclude", "\uFEFF# secrets\r\n.env \r\n");
    world.write(".env", "KEY=1\n");
    world.write("build/out", "ignored");
    const result = await agent.run(
      script(bash("ls -A > seen; echo KEY=2 > .env; git add -f .env; : > .gitignore")),
      ISOLATED,
    );
    expect(result.files_changed).to.eql([".gitignore", "seen"]);
    await agent.call("merge_task", { task_id: result.task_id });
    expect(world.read("seen")).to.include(".env\n").and.not.include("build");
    expect(world.read(".env")).to.equal("KEY=1\n");
  });

  it("runs setup first, whose changes are not the task's even in the same file", async () => {
    world.write("list", "1\n2\n3\n4\n5\n");
    const result = await agent.run(script(bash("cat generated > copy; sed -i s/5/five/ list")), {
      ...ISOLATED,
      setup: "echo made > generated; sed -i s/1/one/ list",
    });
    expect((await agent.call("get_task_diff", { task_id: result.task_id })).patch)
      .to.include("+five")
      .and.not.include("+one");
    expect((await agent.call("merge_task", { task_id: result.task_id })).files).to.eql(["copy", "list"]);
    expect([world.read("copy"), world.read("list")]).to.eql(["made\n", "1\n2\n3\n4\nfive\n"]);
  });

  it("fails on a bad setup at no cost, and a follow-up with a good one does the work", async () => {
    const failed = await agent.run(script(bash("touch work")), { ...ISOLATED, setup: "echo broken; exit 3" });
    expect(failed.error.code).to.equal("setup_failed");
    expect(failed.error.message).to.include("exited with 3").and.include("broken");
    expect([model.requests, world.worktrees(), branches()]).to.eql([[], [], ""]);
    expect((await agent.followUp(failed.task_id, "again", { setup: "true" })).files_changed).to.eql(["work"]);
  });

  it("does not make the dispatch wait, and a stop ends its setup", async () => {
    const started = await agent.call("dispatch_task", {
      prompt: "x",
      ...ISOLATED,
      setup: `echo $$ > ${world.root}/setup; sleep 600`,
    });
    expect(started).to.have.keys("task_id", "status");
    await until(() => world.read(`${world.root}/setup`));
    await agent.call("stop_task", { task_id: started.task_id });
    await agent.wait(started.task_id);
    expect([isAlive(world.read(`${world.root}/setup`)), world.worktrees()]).to.eql([false, []]);
  });

  it("is removed when empty or merged, and made again with setup for a follow-up", async () => {
    const first = await agent.run("look only", { ...ISOLATED, setup: "mkdir build; echo tool > build/tool" });
    expect([world.worktrees(), branches()]).to.eql([[], ""]);
    world.write("a.txt", "newer\n");
    const second = await agent.followUp(first.task_id, script(bash("cat a.txt build/tool > seen")));
    await agent.call("merge_task", { task_id: second.task_id });
    expect([world.read("seen"), world.worktrees(), branches(), world.sh("git worktree list | wc -l")]).to.eql(
      ["newer\ntool\n", [], "", "1"],
    );
    expect((await agent.call("get_task_diff", { task_id: second.task_id })).files).to.eql([
      { path: "seen", change: "added", added: 2, removed: 0 },
    ]);
  });

  it("keeps unmerged work through retention, cleanup, git gc and a deleted folder", async () => {
    const { task_id } = await agent.run(script(bash("echo precious > work")), ISOLATED);
    const plain = await agent.run("hello");
    world.configure({ retention_days: 0 });
    await until(async () => (await agent.raw("get_task_status", { task_id: plain.task_id })).isError);
    world.configure({});
    expect((await agent.refusal("stop_task", { task_id, cleanup: true })).message).to.include(
      "unmerged work",
    );
    world.sh(
      `rm -rf ${world.home}/worktrees/*; git worktree prune; git reflog expire --expire=now --all; git gc -q --prune=now`,
    );
    await agent.followUp(task_id, script(bash("cp work again")));
    await agent.call("merge_task", { task_id });
    expect(world.read("again")).to.equal("precious\n");
  });

  it("is discarded by cleanup with force, and by no cleanup while it is being worked in", async () => {
    const task_id = await agent.start(script(bash("touch work"), gate()), ISOLATED);
    await until(async () => (await agent.call("get_task_diff", { task_id })).files.length > 0);
    await agent.refusal("stop_task", { task_id, cleanup: true });
    expect((await agent.status(task_id)).status).to.equal("running");
    await agent.call("stop_task", { task_id, cleanup: true, force: true });
    expect([world.worktrees(), branches()]).to.eql([[], ""]);
  });

  it("keeps the work of a task that a crash interrupted", async () => {
    const pause = gate();
    const task_id = await agent.start(script(bash("echo half > work"), pause), ISOLATED);
    await pause.reached;
    await world.killDaemon();
    const { branch } = await agent.statusWhen(task_id, ({ status }) => status === "interrupted");
    expect(world.sh(`git show ${branch}:work`)).to.equal("half");
  });

  it("stays when it holds a nested repository, which no commit can keep", async () => {
    const { task_id, unmerged } = await agent.run(
      script(bash("git init -q inner; echo work > inner/file; touch outer")),
      ISOLATED,
    );
    expect(unmerged).to.equal(true);
    expect((await agent.call("merge_task", { task_id })).note).to.include("stays in");
    expect([world.read("outer"), world.read(`${world.home}/worktrees/${task_id}/inner/file`)]).to.eql([
      "",
      "work\n",
    ]);
  });

  it("shows a diff by path and by page", async () => {
    const { task_id } = await agent.run(
      script(bash("seq 20000 > long; git mv a.txt 'b 中.txt'; printf '\\0\\1' > bin; rm pkg/b.txt")),
      ISOLATED,
    );
    let page = await agent.call("get_task_diff", { task_id });
    expect(page.files).to.eql([
      { path: "b 中.txt", change: "renamed", from: "a.txt", added: 0, removed: 0 },
      { path: "bin", change: "added" },
      { path: "long", change: "added", added: 20000, removed: 0 },
      { path: "pkg/b.txt", change: "deleted", added: 0, removed: 1 },
    ]);
    let { patch } = page;
    while (page.next_offset)
      patch += (page = await agent.call("get_task_diff", { task_id, offset: page.next_offset })).patch;
    expect(patch.trimEnd()).to.equal(
      world.sh(`git -c core.quotePath=false diff main ${(await agent.status(task_id)).branch}`),
    );
    expect((await agent.call("get_task_diff", { task_id, paths: ["pkg"] })).patch).to.match(
      /^diff --git a\/pkg\/b.txt[^]*-two\n$/,
    );
  });

  it("is not needed for git to tell what shell commands changed, and .git stays as it was", async () => {
    world.write("mine", "not the task's");
    const before = world.sh("find .git -type f -exec cksum {} + | sort");
    const result = await agent.run(script(bash("echo more >> a.txt; touch made")));
    world.write("afterwards", "");
    const diff = await agent.call("get_task_diff", { task_id: result.task_id });
    expect([result.files_changed, diff.files.map(({ path }) => path)]).to.eql([
      ["a.txt", "made"],
      ["a.txt", "made"],
    ]);
    expect(diff.note).to.include("others' edits");
    expect(world.sh("find .git -type f -exec cksum {} + | sort")).to.equal(before);
  });
});

describe("a worktree's repository", () => {
  withWorld();

  it("must exist", async () => {
    expect((await agent.refusal("dispatch_task", { prompt: "x", ...ISOLATED })).message).to.include(
      "git init",
    );
  });

  it("needs no commit and no identity, and runs none of its hooks", async () => {
    world.sh("git init -q; git config user.useConfigOnly true; echo draft > a.txt");
    for (const hook of ["post-checkout", "reference-transaction"])
      world.write(`.git/hooks/${hook}`, "#!/bin/sh\nexit 1\n", 0o755);
    const { task_id } = await agent.run(script(bash("echo more >> a.txt")), ISOLATED);
    await agent.call("merge_task", { task_id });
    expect(world.read("a.txt")).to.equal("draft\nmore\n");
  });

  it("takes twenty at once, and their merges take turns", async () => {
    world.repo();
    world.configure({ max_concurrent: 20 });
    const names = Array.from({ length: 20 }, (_, n) => `file-${n}`);
    const { tasks } = await agent.call("dispatch_parallel", {
      tasks: names.map((name) => ({ prompt: script(bash(`touch ${name}`)), ...ISOLATED })),
    });
    for (const [index, { task_id }] of tasks.entries())
      expect((await agent.wait(task_id)).files_changed).to.eql([names[index]]);
    await Promise.all(tasks.map(({ task_id }) => agent.call("merge_task", { task_id })));
    expect(world.sh("ls").split("\n")).to.have.members([...names, "a.txt"]);
    expect(world.worktrees()).to.eql([]);
  });
});

describe("after", () => {
  withWorld({ prepare: () => world.repo() });
  const batch = async (...tasks) =>
    (await agent.call("dispatch_parallel", { tasks })).tasks.map(({ task_id }) => task_id);

  it("holds no slot, and starts from the others' results and changes", async () => {
    world.configure({ max_concurrent: 1 });
    const [last, , right] = await batch(
      { prompt: script(bash("cat left right > both")), after: ["left", "right"], ...ISOLATED },
      { name: "left", prompt: script(bash("echo L > left"), say("LEFT-RESULT")), ...ISOLATED },
      { name: "right", prompt: script(bash("echo R > right"), say("RIGHT-RESULT")), ...ISOLATED },
    );
    expect((await agent.wait(last)).files_changed).to.eql(["both"]);
    expect(heard(model.lastRequest)).to.include("LEFT-RESULT").and.include("RIGHT-RESULT");
    await agent.call("merge_task", { task_id: right });
    world.write("right", "the user's own\n");
    expect((await agent.call("merge_task", { task_id: last })).files).to.eql(["both", "left"]);
    expect([world.read("both"), world.read("right"), world.worktrees(), branches()]).to.eql([
      "L\nR\n",
      "the user's own\n",
      [],
      "",
    ]);
  });

  it("blocks at no cost behind a failure, and goes on when a follow-up completes", async () => {
    const [first, second, third] = await batch(
      { name: "first", prompt: "x", verify: "test -e fixed", verify_retries: 0 },
      { name: "second", prompt: "SECOND", after: ["first"] },
      { goal: "THIRD", after: ["second"] },
    );
    expect((await agent.wait(third)).status).to.equal("blocked");
    expect((await agent.status(second)).activity)
      .to.include("first")
      .and.include("failed");
    expect(model.requests).to.have.length(1);
    expect((await agent.refusal("stop_task", { task_id: first, cleanup: true })).message).to.include(second);
    expect(
      (await agent.refusal("send_instruction", { task_id: first, message: "x", after: [third] })).message,
    ).to.include("cycle");
    await agent.call("send_instruction", {
      task_id: first,
      message: script(bash("touch fixed"), say("FIXED-IT")),
    });
    expect((await agent.wait(third)).status).to.equal("completed");
    expect(model.requests.map(heard).find((text) => text.includes("SECOND"))).to.include("FIXED-IT");
  });

  it("hands a conflict between the others to the task, and fails if it leaves the markers", async () => {
    const [, , last] = await batch(
      ...["L", "R"].map((name) => ({ name, prompt: script(bash(`echo ${name} > a.txt`)), ...ISOLATED })),
      { prompt: "combine", after: ["L", "R"], ...ISOLATED },
    );
    expect((await agent.wait(last)).error.message).to.include("markers remain in a.txt");
    await agent.followUp(last, script(bash("echo LR > a.txt")));
    await agent.call("merge_task", { task_id: last });
    expect([world.read("a.txt"), world.worktrees()]).to.eql(["LR\n", []]);
  });

  it("refuses unknown names and cycles", async () => {
    const refused = async (...tasks) => (await agent.refusal("dispatch_parallel", { tasks })).message;
    expect(await refused({ prompt: "x" }, { prompt: "x", after: ["ghost"] }))
      .to.include("tasks[1]")
      .and.include("ghost");
    expect(
      await refused({ name: "a", prompt: "x", after: ["b"] }, { name: "b", prompt: "x", after: ["a"] }),
    ).to.include("a → b → a");
    expect((await agent.call("list_tasks")).total).to.equal(0);
  });
});
