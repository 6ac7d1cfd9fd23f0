import { expect } from "chai";
import { agent, withWorld, world } from "../support/each.js";
import {
  completed,
  discard,
  filesIn,
  LINES,
  pause,
  project,
  running,
  undo,
  warningsIn,
  workOn,
} from "../support/isolated.js";
import { until } from "../support/until.js";

const WIPE = "git checkout . && git clean -fd";
const COLLECT = "git reflog expire --expire=now --all; git gc -q --prune=now";
const inPlace = async (command) => completed(await agent.run(running(command)));
const refusal = async ({ task_id }) => (await agent.refusal("undo_merge", { task_id })).message;
const gitFiles = () => world.sh("find .git -type f -exec cksum {} + | sort");

function uncommittedWork() {
  project();
  world.sh("sed -i s/1/mine/ a.txt; mkdir notes; echo only-copy > notes/plan.md");
}

describe("undo_merge of a task in place", () => {
  withWorld({ standIn: true, prepare: uncommittedWork });

  it("brings back the uncommitted work that its result warns of, and keeps later edits", async () => {
    const task = await inPlace(`${WIPE}; echo new > new`);
    expect(warningsIn(task)).to.match(/uncommitted work in a\.txt, notes\/plan\.md\..*undo_merge/);
    world.sh(`sed -i s/7/later/ a.txt; echo later > later; ${COLLECT}`);
    const before = gitFiles();
    expect(await undo(task)).to.deep.include({ undone: true, files: ["a.txt", "new", "notes/plan.md"] });
    expect(["a.txt", "notes/plan.md", "new", "later"].map((name) => world.read(name))).to.eql([
      LINES.replace("1", "mine").replace("7", "later"),
      "only-copy\n",
      undefined,
      "later\n",
    ]);
    expect(gitFiles()).to.equal(before);
    expect(await refusal(task)).to.include("undone already");
    expect((await agent.call("get_report")).tasks[0]).to.include({ state: "done", why: "It was undone." });
  });

  it("changes nothing where the user has edited the same lines", async () => {
    const task = await inPlace(WIPE);
    world.sh("sed -i s/1/again/ a.txt");
    const before = filesIn();
    expect(await undo(task)).to.deep.include({ undone: false, conflicts: ["a.txt"] });
    expect(filesIn()).to.equal(before);
    world.sh("git checkout a.txt");
    expect((await undo(task)).files).to.eql(["a.txt", "notes/plan.md"]);
  });

  it("restores modes, links, CRLF, and staged work that the task had git throw away", async () => {
    world.sh(`echo '* text=auto' > .gitattributes; git add .gitattributes; git commit -qm attributes
      echo packed > packed; git add packed; git gc -q; echo staged > staged; git add staged
      printf 'k\\r\\ney\\r\\n' > key; chmod 600 key; ln -s a.txt link`);
    const before = filesIn();
    await undo(await inPlace(`git reset --hard; git clean -fd; ${COLLECT}`));
    expect(filesIn()).to.equal(before);
  });

  it("does not delete a file that only the uncommitted .gitignore hid", async () => {
    world.sh("echo /local >> .gitignore; mkdir local; echo KEY=1 > local/.env");
    const before = filesIn();
    await undo(await inPlace("git checkout .; touch new"));
    expect(filesIn()).to.equal(before);
  });

  it("restores edits that the user had told git not to look at", async () => {
    world.sh("echo local >> b.txt; git update-index --assume-unchanged b.txt");
    await undo(await inPlace("git show HEAD:b.txt > b.txt"));
    expect(world.read("b.txt")).to.equal(`${LINES}local\n`);
  });

  it("works before the first commit", async () => {
    world.sh("rm -rf .git; git init -q");
    const before = filesIn();
    await undo(await inPlace("git clean -fd"));
    expect(filesIn()).to.equal(before);
  });

  it("takes a conversation's tasks back one by one, newest first", async () => {
    const before = filesIn();
    const task = await inPlace(WIPE);
    await workOn(task, "echo second >> b.txt");
    await workOn(task, "true");
    const first = await undo(task);
    expect([first.files, warningsIn(first).includes(`${task.task_id}, earlier`)]).to.eql([["b.txt"], true]);
    await undo(task);
    expect(filesIn()).to.equal(before);
  });

  for (const [how, end] of [
    ["was stopped", (task_id) => agent.call("stop_task", { task_id })],
    ["went down with its daemon", () => world.killDaemon()],
  ])
    it(`takes back one that ${how}`, async () => {
      const [before, wait] = [filesIn(), pause()];
      const task_id = await agent.start(running(`${WIPE}; ${wait.command}`));
      await until(wait.isReached);
      expect(await refusal({ task_id })).to.include("has not ended");
      await end(task_id);
      await agent.statusWhen(task_id, ({ status }) => status !== "running");
      await agent.wait(task_id);
      await world.killDaemon();
      await agent.statusWhen(task_id, () => true);
      await undo({ task_id });
      expect(filesIn()).to.equal(before);
    });

  it("warns of nothing where it adds to the user's work, or commits it", async () => {
    const task = await inPlace("echo more | tee -a a.txt notes/plan.md; git add -A; git commit -m all");
    expect(warningsIn(task)).to.equal("");
  });

  it("says why there is nothing to go back to", async () => {
    expect(await refusal(await inPlace("true"))).to.include("changed no file");
    world.sh("rm -rf .git");
    expect(await refusal(await inPlace("touch new"))).to.include("no snapshot");
  });

  it("keeps one copy of a big file for all tasks that saw it go, until their records are removed", async () => {
    world.sh("head -c 4M /dev/urandom > big");
    const megabytes = () => Math.floor(parseInt(world.sh(`du -sk ${world.home}`)) / 4096) * 4;
    await inPlace("touch small");
    expect(megabytes()).to.equal(0);
    const wait = pause();
    const watcher = await agent.start(running(wait.command));
    await until(wait.isReached);
    const tasks = [await inPlace("rm big")];
    wait.open();
    tasks.push(await agent.wait(watcher));
    expect([tasks.map(({ files_changed }) => files_changed), megabytes()]).to.eql([[["big"], ["big"]], 4]);
    for (const task of tasks) await discard(task);
    expect(megabytes()).to.equal(0);
  });
});
