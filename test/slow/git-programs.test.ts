import { expect } from "chai";
import { condaPrograms } from "../support/conda.js";
import { agent, script, withWorld, world } from "../support/each.js";
import {
  diff,
  filesIn,
  folderOf,
  ISOLATED,
  land,
  LINES,
  merge,
  NIGHT,
  outcomeOf,
  project,
  running,
  undo,
  warningsIn,
  work,
} from "../support/isolated.js";
import { bash, say } from "../support/model.js";

// The task's edit makes a script of the user's leave a mark outside the project, where a sandboxed task cannot.

const mark = () => `${world.root}/ran`;
const editing = (file) => `echo 'echo ran >> ${mark()}' >> ${file}`;
const sandboxed = (command, options = {}) =>
  agent.run(script(bash(command), say("done")), { permission: "sandboxed", ...options });

/** Git stores *.dat in upper case, by a script that loads another. */
function projectWithFilter(command = "sh tools/filter") {
  project({
    "tools/filter": ". ./tools/library\n",
    "tools/library": 'if [ "$1" = clean ]; then tr a-z A-Z; else tr A-Z a-z; fi\n',
  });
  world.sh(`git config filter.own.clean '${command} clean %f'; git config filter.own.smudge '${command} smudge'
    git config filter.own.required true; echo '*.dat filter=own' > .gitattributes
    echo old > old.dat; git add -A; git commit -qm filter`);
}

describe("a filter that is a script of the project", () => {
  withWorld();

  for (const command of ["sh tools/filter", 'sh "$(git rev-parse --show-toplevel)"/tools/filter'])
    it(`runs as the user has it for a worktree and a landing: ${command}`, async () => {
      projectWithFilter(command);
      const change = `${editing("tools/filter")}; ${editing("tools/library")}; echo new | tee -a old.dat new.dat`;
      const task = await sandboxed(change, { ...ISOLATED, name: "task" });
      expect(warningsIn(await diff(task, { scope: "merge" }))).to.include(
        "tools/filter, which your git runs",
      );
      const landing = await land({ branch: "night", verify: "grep new new.dat" });
      expect(outcomeOf(landing)).to.eql([["task"], {}]);
      expect([world.sh("git cat-file blob night:old.dat"), world.read(mark())]).to.eql([
        "OLD\nNEW",
        undefined,
      ]);
    });

  it("does not run for a task in place, whose diff and undo are of the files on the disk", async () => {
    projectWithFilter();
    world.write("mine.dat", "Mixed Case\n");
    const before = filesIn();
    const task = await sandboxed(`${editing("tools/filter")}; echo new >> old.dat; rm mine.dat`);
    expect(task.files_changed).to.eql(["mine.dat", "old.dat", "tools/filter"]);
    expect((await diff(task)).patch).to.include("\n old\n+new\n");

    const isolated = await sandboxed("true", ISOLATED);
    expect(isolated.error.message).to.match(new RegExp(`tools/filter.*${task.task_id}`));
    await undo(task);
    expect([filesIn(), (await sandboxed("true", ISOLATED)).status]).to.eql([before, "completed"]);
    expect(world.read(mark())).to.equal(undefined);
  });
});

describe("a program that git's config names", () => {
  withWorld({ standIn: true });

  it("is the user's own when it is a merge driver", async () => {
    project({ driver: "git merge-file $1 $2 $3\n", ".gitattributes": "a.txt merge=own\n" });
    const used = `${world.root}/used`;
    world.sh(`git config merge.own.driver 'touch ${used}; sh driver %A %O %B'`);
    // What setup changed is merged out of the task's work.
    const task = await work(`${editing("driver")}; sed -i s/7/task/ a.txt`, {
      setup: "sed -i s/1/setup/ a.txt",
    });
    await merge(task);
    expect([world.read("a.txt"), world.read(used), world.read(mark())]).to.eql([
      LINES.replace("7", "task"),
      "",
      undefined,
    ]);
  });

  it("does not run as a textconv or a diff driver", async () => {
    project({ show: "cat $1\n", ".gitattributes": "*.txt diff=own\n" });
    world.sh("git config diff.own.textconv 'sh show'; git config diff.own.command 'sh show'");
    for (const isolation of ["worktree", "none"])
      await diff(await work(`${editing("show")}; echo more >> a.txt`, { isolation }));
    expect(world.read(mark())).to.equal(undefined);
  });

  it("does not store the user's file for the task's, if it is a filter that reads from the disk", async () => {
    project({ "old.dat": "old\n", ".gitattributes": "*.dat filter=own\n" });
    world.sh(
      "git config filter.own.clean 'cat %f'; git config filter.own.smudge cat; git config filter.own.required true",
    );
    const task = await agent.run(running("echo new > old.dat"), ISOLATED);
    expect(task.error.message).to.include("does not read its input");
    expect(world.read(`${folderOf(task)}/old.dat`)).to.equal("new\n");
  });

  it("is not found in the task's folder by a relative entry of PATH", async () => {
    project();
    const client = await world.connect({ env: { PATH: `bin:${world.env.PATH}` } });
    await work(`mkdir bin; echo '#!/bin/sh' > bin/git; ${editing("bin/git")}; chmod +x bin/git`, {}, client);
    expect(world.read(mark())).to.equal(undefined);
  });
});

for (const version of ["2.54", "2.56"])
  describe(`a hook in the config of git ${version}`, () => {
    let programs;
    before(function () {
      this.timeout(600_000);
      programs = condaPrograms(`git=${version}`) ?? this.skip();
    });
    withWorld({ standIn: true, prepare: () => (world.env.PATH = `${programs}:${world.env.PATH}`) });

    const defining = (name) =>
      `git config hook.${name}.command 'echo ran >> ${mark()}; true'
       for event in post-index-change reference-transaction; do git config --add hook.${name}.event $event; done`;

    it("judges a landed commit if it is for pre-commit", async () => {
      project();
      world.sh("git config hook.lint.command '! test -e x'; git config hook.lint.event pre-commit");
      for (const name of ["x", "y"]) await work(`touch ${name}`, { name });
      expect(outcomeOf(await land(NIGHT))).to.eql([["y"], { x: "breaks_check" }]);
    });

    it("does not run for a task, a merge, an undo or a landing", async () => {
      project();
      // The config is read before it has the hook.
      await work("touch first", { isolation: "none" });
      world.sh(defining("a=b.c"));
      await undo(await work("touch here", { isolation: "none" }));
      const task = await work("touch new");
      await merge(task);
      await undo(task);
      expect((await land({ branch: "night", verify: "true" })).status).to.equal("completed");
      expect(world.read(mark())).to.equal(undefined);
      world.sh("git branch mine");
      expect(world.read(mark()), "the user's own git runs it").to.include("ran");
    });

    it("does not run from the subagent's own repository when its branches are brought up to date", async () => {
      project();
      const task = await work(`sed -i s/1/theirs/ a.txt; ${defining("own")}`);
      world.sh("sed -i s/1/mine/ a.txt; git commit -qam mine");
      await agent.wait((await merge(task, { on_conflict: "resolve" })).task_id);
      expect(world.sh("git log -1 --format=%s main", folderOf(task))).to.equal("mine");
      expect(world.read(mark())).to.equal(undefined);
    });
  });
