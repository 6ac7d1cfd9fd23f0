import { expect } from "chai";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { agent, model, script, withWorld, world } from "../support/each.js";
import { bash, gate, heard } from "../support/model.js";
import { product } from "../support/programs.js";
import { until } from "../support/until.js";

const LINES = "1\n2\n3\n4\n5\n6\n7\n";
const tree = (folder = world.project) =>
  world.sh(
    "find . -path ./.git -prune -o -printf '%p %y %m %l\\n' -type f -exec cksum {} \\; | sort",
    folder,
  );
const working = async (command, options = {}) =>
  (await agent.run(script(bash(command)), { isolation: "worktree", ...options })).task_id;
const merge = (task_id, options = {}) => agent.call("merge_task", { task_id, ...options });

describe("merge_task", () => {
  withWorld({ prepare: () => world.repo({ "a.txt": LINES, "lock.json": "1\n", ".gitignore": "*.log\n" }) });

  it("merges three ways, leaves the index alone, and changes nothing the second time", async () => {
    const task_id = await working("sed -i s/1/one/ a.txt");
    world.sh("sed -i s/7/seven/ a.txt; git add a.txt");
    const index = world.sh("cksum .git/index; git rev-parse HEAD");
    expect(await merge(task_id)).to.eql({ merged: true, files: ["a.txt"] });
    expect(world.read("a.txt")).to.equal("one\n2\n3\n4\n5\n6\nseven\n");
    expect(world.sh("cksum .git/index; git rev-parse HEAD")).to.equal(index);
    expect(await merge(task_id)).to.deep.include({ merged: true, already_merged: true, files: [] });
    world.write("a.txt", LINES);
    expect(await merge(task_id)).to.deep.include({ merged: false, already_merged: true, files: [] });
    expect(world.read("a.txt")).to.equal(LINES);
    expect((await agent.call("list_tasks")).tasks[0]).not.to.have.property("unmerged");
  });

  it("carries renames, deletions, binaries, modes, links, CRLF and odd names", async () => {
    world.sh(
      "mkdir dir gone; echo x > dir/f; echo y > gone/g; echo z > flat; printf 'a\\r\\nb\\r\\n' > dos; echo s > run.sh",
    );
    const change = `mv a.txt '新 名.txt'; rm -r gone dir flat; echo file > dir; mkdir flat; echo in > flat/in; printf '\\0\\377\\n' > bin; chmod +x run.sh; ln -s run.sh link; printf 'c\\r\\n' >> dos; echo q > '-a "b"*'`;
    const task_id = await working(change);
    const wanted = tree(`${world.home}/worktrees/${task_id}`);
    await merge(task_id);
    expect(tree()).to.equal(wanted);
  });

  it("keeps the user's private mode, and CRLF that git would normalise", async () => {
    world.sh("echo '* text=auto' > .gitattributes; printf 'a\\r\\nb\\r\\n' > dos; chmod 600 dos");
    await merge(await working("echo c >> dos"));
    expect([world.read("dos"), world.sh("stat -c %a dos")]).to.eql(["a\r\nb\r\nc\r\n", "600"]);
  });

  for (const [what, userDoes, file] of [
    ["the user's edit", "sed -i s/1/mine/ a.txt", "a.txt"],
    [
      "an edit that git was told to overlook",
      "git update-index --assume-unchanged a.txt; sed -i s/1/mine/ a.txt",
      "a.txt",
    ],
    ["the user's deletion", "rm a.txt", "a.txt"],
    ["an untracked file", "echo mine > new", "new"],
    ["an ignored file", "echo mine > kept.log", "kept.log"],
  ])
    it(`changes no byte on a conflict with ${what}`, async () => {
      const task_id = await working(
        "sed -i s/1/theirs/ a.txt; echo theirs > new; echo theirs > kept.log; git add -f kept.log",
      );
      world.sh(userDoes);
      const before = tree();
      expect(await merge(task_id)).to.deep.include({ merged: false, conflicts: [file] });
      expect(tree()).to.equal(before);
    });

  it("hands a conflict with an earlier merge to the same conversation, verifies again, and then merges", async () => {
    const first = await working("sed -i s/1/first/ a.txt");
    const second = await working("sed -i s/1/second/ a.txt; touch extra", {
      verify: "grep second a.txt && test -e tool",
      setup: "touch tool",
    });
    await merge(first);
    model.scripts.at(-1).steps.push(bash("cp a.txt ../seen; sed -i '/^[<=>]/d' a.txt"));
    const conflict = await merge(second, { on_conflict: "resolve" });
    expect(conflict).to.deep.include({ merged: false, conflicts: ["a.txt"] });
    const resolved = await agent.wait(conflict.task_id);
    expect([resolved.status, resolved.verification.passed, resolved.session_id]).to.eql([
      "completed",
      true,
      (await agent.status(second)).session_id,
    ]);
    expect(heard(model.lastRequest)).to.match(/conflict.*a\.txt/);
    expect(world.read(`${world.home}/worktrees/seen`)).to.match(/^<{7}.*\nfirst\n={7}\nsecond\n>{7}/);
    expect((await merge(second)).files).to.eql(["a.txt", "extra"]);
    expect(world.read("a.txt")).to.match(/^first\nsecond\n2/);
    expect((await agent.call("list_tasks")).tasks.filter(({ unmerged }) => unmerged)).to.eql([]);
  });

  it("leaves out what exclude names, and keeps that as unmerged work", async () => {
    const task_id = await working("echo theirs > lock.json; touch new");
    world.write("lock.json", "mine\n");
    expect(await merge(task_id, { exclude: ["lock.*"] })).to.deep.include({
      merged: true,
      files: ["new"],
      excluded: ["lock.json"],
    });
    expect([
      world.read("lock.json"),
      world.sh(`git show ${(await agent.status(task_id)).branch}:lock.json`),
      (await agent.call("list_tasks")).tasks[0].unmerged,
    ]).to.eql(["mine\n", "theirs", true]);
  });

  it("takes edits that a person made in the worktree afterwards", async () => {
    const task_id = await working("touch new");
    world.write(`${world.home}/worktrees/${task_id}/by-hand`, "");
    expect((await merge(task_id)).files).to.eql(["by-hand", "new"]);
  });

  it("refuses a running task, and without force one that did not complete or another branch", async () => {
    const pause = gate();
    const task_id = await agent.start(script(bash("touch new"), pause), { isolation: "worktree" });
    await pause.reached;
    expect((await agent.refusal("merge_task", { task_id, force: true })).message).to.include("has not ended");
    await agent.call("stop_task", { task_id });
    await agent.wait(task_id);
    expect((await agent.refusal("merge_task", { task_id })).message).to.include("is stopped");
    await agent.followUp(task_id, "finish");
    world.sh("git switch -qc elsewhere; git commit -qm other --allow-empty");
    expect((await agent.refusal("merge_task", { task_id })).message).to.include("now on elsewhere");
    expect((await merge(task_id, { force: true })).files).to.eql(["new"]);
  });

  it("is undone when a file cannot be written", async () => {
    world.write("z/locked", "old\n");
    const task_id = await working("echo new > a.txt; echo new > z/locked");
    world.sh("chmod 555 z");
    const before = tree();
    expect((await agent.refusal("merge_task", { task_id })).message).to.include("was undone");
    expect(tree()).to.equal(before);
    world.sh("chmod 755 z");
    expect((await merge(task_id)).merged).to.equal(true);
  });
});

describe("merge_task, when the daemon dies", () => {
  withWorld({ connect: false, prepare: () => world.repo({ "a.txt": LINES }) });
  const notes = () => (existsSync(`${world.home}/merges`) ? readdirSync(`${world.home}/merges`) : []);

  async function daemonThatFreezesAt(file) {
    const source = readFileSync(new URL("../support/hold-rename.mjs", import.meta.url));
    const preload = world.write(`${world.root}/hold-rename.mjs`, source);
    const daemon = world.launch(product().node, ["--import", preload, world.entry, "daemon", "serve"], {
      env: { HOLD_RENAME_TO: world.path(file) },
    });
    await until(() => daemon.stdout.includes("ready"));
    return daemon;
  }

  it("is finished or undone after a crash in its midst", async () => {
    const daemon = await daemonThatFreezesAt("many/20");
    const editor = await world.connect();
    const change = "mkdir many; cd many; seq 10 29 | xargs touch; echo new > ../a.txt";
    const { task_id } = await editor.run(script(bash(change)), { isolation: "worktree" });
    const [before, after] = [tree(), tree(`${world.home}/worktrees/${task_id}`)];

    let answer;
    const merging = editor.raw("merge_task", { task_id }).then((reply) => (answer = reply.answer));
    await until(() => answer ?? (daemon.stdout.includes("held") && world.read("many/10") === ""));
    // Looked at while the daemon is frozen: once it is dead, the relay starts one that recovers.
    expect([before, after], "the files are half swapped").not.to.include(tree());
    expect(notes().join()).to.match(/\.begun$/);
    daemon.child.kill("SIGKILL");
    expect((await merging).error.code).to.equal("disconnected");

    await editor.statusWhen(task_id, () => true);
    expect([before, after]).to.include(tree());
    await editor.call("merge_task", { task_id });
    expect(tree()).to.equal(after);
    expect(readdirSync(world.path(".git")).filter((name) => name.includes("merge"))).to.eql([]);
    expect(notes()).to.eql([]);
  });
});
