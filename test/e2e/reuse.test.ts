import { expect } from "chai";
import { existsSync } from "node:fs";
import { agent, withWorld, world } from "../support/each.js";
import {
  completed,
  discard,
  ISOLATED,
  item,
  merge,
  outcomeOf,
  pause,
  planned,
  project,
  running,
  warningsIn,
  whenAskedToFix,
  work,
  workOn,
} from "../support/isolated.js";
import { note, noted } from "../support/project-file.js";
import { until } from "../support/until.js";

const INSTALL = "! grep broken lock && mkdir -p node_modules/dep && cp lock node_modules/dep/index.js";
const IS_CURRENT = "cmp lock node_modules/dep/index.js";

const prepare = () => project({ lock: "one\n", ".gitignore": "*.log\nnode_modules\n.env\n" });
const installing = (more = "true") => ({
  ...ISOLATED,
  setup: `${note("setups")}; ${INSTALL} && ${more}`,
  setup_inputs: ["lock"],
});
const use = (command = "true", options = {}) =>
  work(`${note("folders")}; ${command}`, { ...installing(), ...options });
const setups = () => noted("setups").length;
const kept = () => [...new Set(noted("folders"))].filter((folder) => existsSync(folder));

describe("a prepared worktree", () => {
  withWorld({ standIn: true, prepare });

  it("is reused with the user's present files, until setup or its inputs change", async () => {
    await use();
    world.sh("echo new > a.txt; git rm -q b.txt; echo c > c.txt");
    await use(`grep new a.txt; test ! -e b.txt; test -e c.txt; ${IS_CURRENT}`);
    expect(setups()).to.equal(1);
    world.write("lock", "two\n");
    await use(IS_CURRENT);
    expect(setups()).to.equal(2);
    await use("test -e other.log", installing("touch other.log"));
    expect(setups()).to.equal(3);
  });

  it("warns of a pass that may rest on an edit to what was installed", async () => {
    const checked = (command) => use(command, { verify: "true" });
    expect(warningsIn(await checked("touch x; mkdir node_modules/.cache"))).to.equal("");
    expect(warningsIn(await checked("touch x; echo fake > node_modules/dep/index.js"))).to.include(
      "node_modules/dep/index.js",
    );
    expect(warningsIn(await checked("echo two > lock"))).to.equal("");
  });

  it("is not reused if its inputs match no file", async () => {
    expect(warningsIn(await use("true", { setup_inputs: ["lokc"] }))).to.include("lokc");
    expect(kept()).to.eql([]);
  });

  it("shows a later task nothing that an earlier one added", async () => {
    const look = (name) =>
      `{ find . -path ./.git -prune -o -printf '%p %m\\n' | sort; cat a.txt; git status -s; git stash list
         git branch --format='%(refname)' | grep -v orchestrator; ls .git/hooks; git config left.over; true
       } > ${world.root}/${name} 2>&1 || true`;
    await discard(
      await use(`${look("first")}
        echo x >> a.txt; git -c user.name=a -c user.email=a@localhost stash; git branch left; git config left.over 1
        mkdir -p .git/hooks empty deep/er; touch .git/hooks/pre-commit untracked ignored.log deep/er/x.log
        touch node_modules/dep/new.js; echo y >> a.txt; chmod +x a.txt; rm b.txt`),
    );
    await use(look("second"));
    expect(world.read(`${world.root}/second`)).to.equal(world.read(`${world.root}/first`));
    expect(setups()).to.equal(1);
  });

  it("is made afresh after a task changed or deleted an installed file", async () => {
    const file = "node_modules/dep/index.js";
    await use(`cp -p ${file} was.log; echo two > ${file}; touch -r was.log ${file}`);
    await use(`${IS_CURRENT}; rm ${file}`);
    await use(IS_CURRENT);
    expect([setups(), kept().length]).to.eql([3, 1]);
  });

  it("undoes the changes to tracked files that git overlooks", async () => {
    world.write("src/c.txt", "c\n");
    world.sh("git config core.trustctime false");
    const modes = note("modes", "$(stat -c %a . src src/c.txt a.txt | xargs)");
    await use(`${modes}; chmod 700 src; chmod 600 src/c.txt a.txt; chmod 711 .`);
    await use(`${modes}; cp -p lock was.log; echo two > lock; touch -r was.log lock`).then(discard);
    await use("grep one lock");
    expect(noted("modes")[1]).to.equal(noted("modes")[0]);
  });

  it("does not write through a hard link to a shared store", async () => {
    const store = world.write(`${world.root}/store`, "shared\n");
    await use("echo edit >> node_modules/linked", installing(`ln ${store} node_modules/linked`));
    expect(world.read(store)).to.equal("shared\n");
  });

  it("has the user's present .env, whoever changed it", async () => {
    world.write(".worktreeinclude", ".env\n");
    world.write(".env", "old\n");
    await use("grep old .env");
    world.write(".env", "new\n");
    await use("grep new .env; echo mine > .env");
    await use("grep new .env");
  });

  it("keeps what setup changed in a tracked file, and leaves that out of the work", async () => {
    const options = installing("echo generated >> b.txt");
    await use("true", options);
    world.write("a.txt", "new\n");
    const task = await use("test $(grep -c generated b.txt) = 1; grep new a.txt; touch c.txt", options);
    expect([setups(), task.files_changed]).to.eql([1, ["c.txt"]]);
  });

  it("gets setup again before the check of a task that changed the inputs", async () => {
    const task = await use("echo two > lock", { verify: IS_CURRENT });
    expect([task.verification.passed, setups()]).to.eql([true, 2]);
    await discard(task);
    await use(`grep one lock; ${IS_CURRENT}`);
  });

  it("sends a setup that the task broke back to the subagent", async () => {
    whenAskedToFix("echo mended > lock");
    const { verification } = await use("echo broken > lock", { verify: IS_CURRENT, verify_retries: 1 });
    expect(verification).to.include({ passed: true, attempts: 2 });
    const failed = await agent.run(running("echo broken > lock"), {
      ...installing(),
      verify: "true",
      verify_retries: 0,
    });
    expect(failed.error.code).to.equal("setup_failed");
  });

  it("is set up for the landed inputs before a landing's check", async () => {
    const tasks = [item("a", "echo two > lock"), item("b", "touch c.txt")];
    const landing = await planned(tasks, {}, { ...installing(), verify: IS_CURRENT });
    expect(outcomeOf(landing)).to.eql([["a", "b"], {}]);
    await use(`grep two lock; ${IS_CURRENT}`);
  });

  it("is left to its new task by a follow-up and a cleanup of the one that had it before", async () => {
    const first = await use("echo work > c.txt");
    await merge(first);
    const held = pause();
    const command = `${note("folders")}; echo mine > d.txt; ${held.command}; test ! -e e.txt`;
    const second = await agent.start(running(command), installing());
    await until(held.isReached);
    const followUp = await workOn(first, `${note("folders")}; test ! -e d.txt; touch e.txt; ${IS_CURRENT}`);
    await discard(followUp);
    await discard(first);
    held.open();
    expect(completed(await agent.wait(second)).files_changed).to.eql(["d.txt"]);
    const [had, has, other] = noted("folders");
    expect(has).to.equal(had).and.not.equal(other);
  });
});

describe("a prepared worktree in a home of its own", () => {
  withWorld({ standIn: true, ownDaemon: true, prepare });

  it("is neither given away nor cleaned while it holds unmerged work", async () => {
    const first = await use("echo work > c.txt");
    await use("test ! -e c.txt");
    expect((await world.cli(["clean"])).stdout).to.include("Removed 1 ");
    expect(kept()).to.eql([noted("folders")[0]]);
    await workOn(first, `grep work c.txt; ${IS_CURRENT}`);
  });

  it("is kept up to kept_worktrees, shown by doctor and freed by clean", async () => {
    world.configure({ kept_worktrees: 2 });
    for (const lock of ["1", "2", "3"]) {
      world.write("lock", lock);
      await use();
    }
    expect(kept()).to.eql(noted("folders").slice(1));
    expect((await world.cli(["doctor"])).stdout).to.match(/MB in 2 of at most 2 kept/);
    await world.cli(["clean"]);
    expect(world.sh(`find ${world.home}/prepared ${world.home}/checkouts -mindepth 1`)).to.equal("");
  });

  it("is removed, and never reused, if the daemon died during its setup", async () => {
    const held = pause();
    const options = installing(`{ ${held.command}; touch whole.log; }`);
    const task_id = await agent.start(running("true"), options);
    await until(held.isReached);
    await world.killDaemon();
    await agent.statusWhen(task_id, ({ status }) => status !== "running");
    held.open();
    await use("test -e whole.log", options);
    expect(setups()).to.equal(2);
    await until(() => noted("setups").filter((folder) => existsSync(folder)).length === 1);
  });
});
