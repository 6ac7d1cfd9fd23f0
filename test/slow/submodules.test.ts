import { expect } from "chai";
import { withProgram } from "../support/apt.js";
import { agent, script, withWorld, world } from "../support/each.js";
import { folderOf, ISOLATED, merge, outcomeOf, planned, project, warningsIn } from "../support/isolated.js";
import { bash, say } from "../support/model.js";
import { isCurrentCli } from "../support/programs.js";

// The real CLI and the real sandbox, with no settings.

const ADD = "git -c protocol.file.allow=always submodule -q add";
const READ = "cat libs/sub/file libs/sub/deep/file";
const UNPUSHED = "sub unpushed\ndeep unpushed\n";
const CHECKED = { ...ISOLATED, verify: `test $(${READ} | grep -c unpushed) = 2` };

/** `libs/sub` and `libs/sub/deep` are each at a commit that only the user has. Their remotes are gone. */
function withSubmodules() {
  project({ Makefile: `test:\n\t${CHECKED.verify.replace("$", "$$$$")}\n` });
  const remotes = world.mkdir(`${world.root}/remotes`);
  world.sh(
    `for name in deep sub; do git init -q $name; echo pushed > $name/file; git -C $name add -A; git -C $name commit -qm start; done
     cd sub; ${ADD} ${remotes}/deep deep; git commit -qm deep`,
    remotes,
  );
  world.sh(`${ADD} ${remotes}/sub libs/sub; git -c protocol.file.allow=always submodule -q update --init --recursive
    (cd libs/sub/deep; echo deep unpushed > file; git commit -qam mine)
    (cd libs/sub; echo sub unpushed > file; git commit -qam mine)
    git commit -qam sub; rm -rf ${remotes}`);
}

const usersSubmodules = () =>
  world.sh("find .git/config .git/modules libs -type f -exec cksum {} + | sort").split("\n");
const doing = (command) => script(bash(command), say("done"));

async function run(command, options = CHECKED) {
  const task = await agent.run(doing(command), options);
  expect([task.status, task.warnings], JSON.stringify(task)).to.eql(["completed", undefined]);
  return task;
}

(isCurrentCli ? describe : describe.skip)("a submodule at an unpushed commit", () => {
  withProgram("git-lfs");
  withWorld({ onDefaults: true, prepare: withSubmodules });

  it("is there with no setup, is no work, and leaves the user's as it was", async () => {
    const before = usersSubmodules();
    const task = await run(
      `said=$(git status -s; ${READ}; git -C libs/sub log --format=%s; git -C libs/sub branch mine); echo "$said" > seen`,
    );
    expect((await merge(task)).files).to.eql(["seen"]);
    expect(world.read("seen")).to.equal(`${UNPUSHED}mine\ndeep\nstart\n`);
    expect([world.worktrees(), usersSubmodules()]).to.eql([[], before]);
  });

  it("works in init's trial, in a prepared worktree and in a landing", async () => {
    const before = usersSubmodules();
    const { code, stdout, stderr } = await world.cli(["init", "--yes"]);
    expect(code, stdout + stderr).to.equal(0);
    for (let turn = 0; turn < 2; turn++) {
      const task = await run(`git status && git -C libs/sub branch left && touch new${turn}`, {});
      expect((await agent.logs(task.task_id)).join("\n")).to.include("reused a prepared");
      expect((await merge(task)).files).to.eql([`new${turn}`]);
    }
    const landing = await planned([{ name: "a", prompt: doing(`${READ} > seen`) }]);
    expect([outcomeOf(landing), world.read("seen")]).to.eql([[["a"], {}], UNPUSHED]);
    expect(usersSubmodules()).to.eql(before);
  });

  it("follows the user's when a worktree starts from their files again", async () => {
    const task = await run("echo task > a.txt");
    world.sh("echo user > a.txt; cd libs/sub; echo later unpushed > file; git commit -qam later");
    const { task_id } = await merge(task, { on_conflict: "resolve" });
    expect(warningsIn(await agent.wait(task_id))).not.to.include("submodule");
    expect(world.read(`${folderOf(task)}/libs/sub/file`)).to.equal("later unpushed\n");
  });

  it("keeps the worktree for a commit that the subagent made in it", async () => {
    const commit = "git -C libs/sub -c user.name=a -c user.email=a@localhost commit --allow-empty -m new";
    const task = await agent.run(doing(commit), ISOLATED);
    expect(warningsIn(task)).to.include("Its work in libs/sub is in a submodule");
    expect(world.sh("git -C libs/sub log -1 --format=%s")).to.equal("mine");
  });

  it("is filled from a repository in its own folder, whose filters do not run", async () => {
    world.sh(`git init -q own; cd own; echo '* filter=x' > .gitattributes; echo own > file; git add -A; git commit -qm own
      git config filter.x.smudge 'touch ${world.root}/ran; cat'; cd ..; ${ADD} ./own own`);
    const task = await run("cp own/file seen");
    expect([world.read(`${folderOf(task)}/seen`), world.read(`${world.root}/ran`)]).to.eql([
      "own\n",
      undefined,
    ]);
  });

  it("has its files from LFS", async () => {
    world.sh(`git lfs install --skip-repo; cd libs/sub
      git lfs track '*.csv'; echo rows > data.csv; git add -A; git commit -qm data`);
    const before = usersSubmodules();
    const task = await run("cp libs/sub/data.csv seen");
    expect([world.read(`${folderOf(task)}/seen`), usersSubmodules()]).to.eql(["rows\n", before]);
  });

  it("stays empty if the user has not checked it out", async () => {
    world.sh("git submodule -q deinit -f libs/sub");
    const task = await run("ls -A libs/sub > seen", ISOLATED);
    expect(world.read(`${folderOf(task)}/seen`)).to.equal("");
  });
});
