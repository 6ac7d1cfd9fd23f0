import { expect } from "chai";
import { agent, withWorld, world } from "../support/each.js";
import {
  completed,
  diff,
  filesIn,
  folderOf,
  gitStateOf,
  ISOLATED,
  LINES,
  merge,
  pathsIn,
  pause,
  project,
  running,
  warningsIn,
  work,
  workOn,
} from "../support/isolated.js";
import { until } from "../support/until.js";

describe("a subagent's git", () => {
  withWorld({ standIn: true, prepare: project });

  it("names a task's work to git, and to a later subagent, by a ref that no push of branches or tags takes", async () => {
    world.sh("echo private > notes.md; git init -q --bare ../remote");
    const name = `claude-orchestrator/${(await work("echo new > new")).task_id}`;
    await work(`git show ${name}:new | grep new; git push --all ${world.root}/remote`);
    world.sh("git push -q --all ../remote; git push -q --tags ../remote");
    expect(world.sh("git -C ../remote for-each-ref --format='%(refname)'")).to.equal("refs/heads/main");
    expect(world.sh(`git diff --name-only main ${name}`)).to.equal("new\nnotes.md");
    expect(world.sh(`rm notes.md; git merge -q ${name}; cat new`)).to.equal("new");
  });

  for (const move of ["git checkout -b fix main", "git reset --hard main"])
    it(`does not revert the user's uncommitted work by ${move}`, async () => {
      world.sh("echo mine >> a.txt; echo notes > notes.md");
      const task = await work(`${move}; echo theirs >> b.txt`);
      expect(task.files_changed).to.eql(["b.txt"]);
      expect(warningsIn(task)).to.match(/another commit.*a\.txt.*notes\.md/);
      expect((await merge(task)).files).to.eql(["b.txt"]);
      expect(["a.txt", "notes.md", "b.txt"].map((name) => world.read(name))).to.eql([
        `${LINES}mine\n`,
        "notes\n",
        `${LINES}theirs\n`,
      ]);
    });

  it("keeps the user's edit in a file that it changes on another commit, and a follow-up sees both", async () => {
    world.sh("sed -i s/1/mine/ a.txt; echo notes > notes.md");
    const task = await work("git checkout -b fix main; sed -i s/7/theirs/ a.txt; git commit -am fix");
    await workOn(task, "grep mine a.txt; grep theirs a.txt; echo more >> notes.md");
    await merge(task);
    expect([world.read("a.txt"), world.read("notes.md")]).to.eql([
      "mine\n2\n3\n4\n5\n6\ntheirs\n",
      "notes\nmore\n",
    ]);
  });

  it("does not delete a file by untracking and ignoring it", async () => {
    world.write(".env", "KEY=1\n");
    const task = await work("git rm --cached .env; echo .env >> .gitignore; git commit -am untrack");
    expect((await merge(task)).files).to.eql([".gitignore"]);
    expect(world.read(".env")).to.equal("KEY=1\n");
  });

  it("leaves the user's stash, refs and config alone", async () => {
    world.sh("echo stashed >> a.txt; git stash -q; git branch topic; git tag v1; git config --global a.b c");
    const before = [filesIn(), gitStateOf()];
    await work(
      "git stash; git stash pop || true; git stash clear; git branch -D topic; git tag -d v1; git branch -f main HEAD; git config user.name other; git config --global a.b d; git gc --prune=now",
    );
    expect([filesIn(), gitStateOf()]).to.eql(before);
  });

  for (const [what, make] of [
    ["a linked worktree", "git worktree add -q inner"],
    ["a submodule", "git -c protocol.file.allow=always submodule -q add $PWD inner"],
  ])
    it(`stays in its own folder where the project is ${what}`, async () => {
      const working_directory = world.path("inner");
      world.sh(`${make}; echo mine >> inner/a.txt; echo notes > inner/notes.md`);
      const before = filesIn(working_directory);
      const task = await work("git reset --hard main; git clean -fd; touch new", { working_directory });
      expect(filesIn(working_directory)).to.equal(before);
      expect((await merge(task)).files).to.eql(["new"]);
    });

  it("gives two tasks that stash at once their own work back", async () => {
    const tasks = [];
    for (const name of ["a", "b"]) {
      const stashed = pause(name);
      const id = await agent.start(
        running(`echo ${name} >> ${name}.txt; git stash; ${stashed.command}; git stash pop`),
        ISOLATED,
      );
      await until(stashed.isReached);
      tasks.push({ id, stashed, name });
    }
    for (const { id, stashed, name } of tasks) {
      stashed.open();
      expect(completed(await agent.wait(id)).files_changed).to.eql([`${name}.txt`]);
    }
  });

  it("is named when it leaves work on a stash, which git gc does not take", async () => {
    const task = await work("echo aside >> a.txt; git stash");
    world.sh("git gc -q --prune=now");
    const [, commit] = /a stash.*git stash show -p -u (\w+)/.exec(warningsIn(task));
    expect(world.sh(`git show ${commit}:a.txt`)).to.include("aside");
  });

  it("keeps its work when it deletes its repository", async () => {
    const task = await work("echo theirs >> a.txt; rm -rf .git");
    expect((await merge(task)).files).to.eql(["a.txt"]);
  });

  it("can commit where husky keeps its hooks in an ignored folder", async () => {
    world.write(".husky/_/.gitignore", "*\n");
    world.write(".husky/_/husky.sh", "touch hook-ran\n");
    world.write(".husky/pre-commit", '#!/bin/sh\n. "$(dirname "$0")/_/husky.sh"\n', 0o755);
    world.sh("git add -A; git commit -qm husky; git config core.hooksPath .husky");
    const task = await work("echo theirs >> a.txt; git commit -am work");
    expect(task.files_changed).to.eql(["a.txt", "hook-ran"]);
  });
});

describe("a task's work", () => {
  withWorld({
    standIn: true,
    prepare: () => project({ "app/(auth)/page.tsx": "page\n", "real/spec.js": "spec\n" }),
  });

  for (const [when, then] of [
    ["", "true"],
    [", and made again by a write", 'mkdir "$here"; echo late > "$here/late"'],
  ])
    it(`is worktree_lost when the worktree is deleted in mid-task${when}`, async () => {
      const deleted = pause();
      const task_id = await agent.start(
        running(`here=$PWD; echo theirs >> a.txt; ${deleted.command}; ${then}`),
        ISOLATED,
      );
      await until(deleted.isReached);
      world.sh(`rm -rf ${folderOf({ task_id })}`);
      deleted.open();
      const task = await agent.wait(task_id);
      expect([task.status, task.error?.code]).to.eql(["failed", "worktree_lost"]);
      expect((await agent.refusal("get_task_diff", { task_id })).message).to.include("deleted");
      await workOn(task, "echo again >> b.txt");
      expect((await merge(task)).files).to.eql(["b.txt"]);
    });

  it("leaves out what verify wrote, also in a follow-up", async () => {
    const task = await work("echo theirs >> a.txt", { verify: "date +%N > junit.xml" });
    expect(task.files_changed).to.eql(["a.txt"]);
    expect((await workOn(task, "echo theirs >> b.txt")).files_changed).to.eql(["b.txt"]);
    expect((await merge(task)).files).to.eql(["a.txt", "b.txt"]);
  });

  it("names a file that cannot be read, and keeps the worktree for it", async () => {
    const task = await work("echo secret > closed; chmod 0 closed");
    expect(warningsIn(task)).to.match(/could not be read.*closed/);
    expect((await merge(task)).note).to.include(folderOf(task));
    expect(world.worktrees()).to.eql([task.task_id]);
  });

  it("is removed with an ignored read-only folder in it", async () => {
    await merge(await work("mkdir -p cache.log/mod; touch cache.log/mod/f new; chmod -R a-w cache.log"));
    expect(world.worktrees()).to.eql([]);
  });

  for (const [glob, file] of [
    ["app/(auth)/**", "app/(auth)/page.tsx"],
    ["linked/*.js", "linked/spec.js"],
  ]) {
    it(`is held to protect by ${glob}`, async () => {
      world.sh("ln -s real linked");
      const task = await agent.run(running(`echo weak > '${file}'`), { ...ISOLATED, protect: [glob] });
      expect(task.error).to.include({ code: "protected_path" });
      expect(task.error.message).to.include(file);
    });

    it(`is left out by exclude with ${glob}`, async () => {
      world.sh("ln -s real linked");
      const before = world.read(file);
      const answer = await merge(await work(`echo theirs > '${file}'; touch new`), { exclude: [glob] });
      expect([answer.files, answer.warnings, world.read(file)]).to.eql([["new"], undefined, before]);
    });
  }

  it("gets a warning for each glob that matches nothing, however hard that is to find out", async () => {
    const hard = `${"*?".repeat(12)}!`;
    world.write("n".repeat(200), "");
    const task = await work(`touch ${"m".repeat(200)}`, { protect: ["a.txt", "tset/**", hard] });
    const answers = [
      task,
      await diff(task, { paths: ["m*", "tset/**", hard] }),
      await merge(task, { exclude: ["tset/**", hard] }),
    ];
    for (const answer of answers)
      expect(warningsIn(answer))
        .to.include("tset/**")
        .and.include(hard)
        .and.not.match(/a\.txt|m\*/);
  });

  it("reports a protected file of the user's that changed meanwhile", async () => {
    const task = await work(`echo weak > ${world.path("real/spec.js")}`, { protect: ["real"] });
    expect(warningsIn(task)).to.include(world.project).and.include("real/spec.js");
  });

  it("is merged whole outside the cone of a sparse checkout", async () => {
    world.sh("git sparse-checkout set app");
    const task = await work(
      "mkdir -p real docs; echo new > real/new.js; echo doc > docs/new.md; echo theirs >> a.txt",
    );
    const files = ["a.txt", "docs/new.md", "real/new.js"];
    expect([
      task.files_changed,
      pathsIn(await diff(task, { scope: "merge" })),
      (await merge(task)).files,
    ]).to.eql([files, files, files]);
    expect(["docs/new.md", "real/new.js", "real/spec.js"].map((name) => world.read(name))).to.eql([
      "doc\n",
      "new\n",
      undefined,
    ]);
  });

  it("deletes nothing by narrowing a sparse checkout", async () => {
    const task = await work("git sparse-checkout set app; test ! -e real; touch new");
    expect((await merge(task)).files).to.eql(["new"]);
  });

  it("is merged and undone where a file's name is not UTF-8", async function () {
    if (process.platform !== "linux") this.skip();
    const [old, added] = ["caf\\351", "d\\377/n\\376"].map((name) => `"$(printf '${name}')"`);
    world.sh(`echo mine > ${old}`);
    const before = filesIn();
    const task = await work(`echo theirs >> ${old}; mkdir "$(dirname ${added})"; echo new > ${added}`);
    expect((await merge(task)).files).to.eql(["caf\ufffd", "d\ufffd/n\ufffd"]);
    expect(world.sh(`cat ${old} ${added}`)).to.equal("mine\ntheirs\nnew");
    await agent.call("undo_merge", { task_id: task.task_id });
    expect(filesIn()).to.equal(before);
  });
});
