import { expect } from "chai";
import { withProgram } from "../support/apt.js";
import { agent, withWorld, world } from "../support/each.js";
import { diff, ISOLATED, merge, project, running, undo, work } from "../support/isolated.js";
import { until } from "../support/until.js";
import { isAlive } from "../support/world.js";

describe("an unlocked git-crypt repository", () => {
  withProgram("git-crypt");
  withWorld({ standIn: true, prepare: project });

  it("gives a task the plain text, merges it back, and stores none of it", async () => {
    world.sh(
      "git-crypt init; echo 'secret filter=git-crypt diff=git-crypt' > .gitattributes; echo KEY=1 > secret; git add -A; git commit -qm secret",
    );
    const task = await work("grep KEY=1 secret; echo KEY=2 >> secret; git commit -am more");
    expect(world.sh(`git cat-file blob claude-orchestrator/${task.task_id}:secret`))
      .to.include("GITCRYPT")
      .and.not.include("KEY");
    expect((await merge(task)).files).to.eql(["secret"]);
    expect(world.read("secret")).to.equal("KEY=1\nKEY=2\n");
    await undo(task);
    expect(world.read("secret")).to.equal("KEY=1\n");
  });
});

describe("a file in LFS", () => {
  withProgram("git-lfs");
  withWorld({ standIn: true, prepare: project });

  for (const [how, then] of [
    ["uncommitted", "true"],
    ["committed", "git commit -am lf"],
  ])
    it(`is turned from CRLF to LF, ${how}, and back by an undo`, async () => {
      world.sh(
        "git lfs install --local; git lfs track '*.csv'; printf 'a\\r\\nb\\r\\n' > data.csv; git add -A; git commit -qm data",
      );
      const task = await work(`sed -i 's/\\r//' data.csv; ${then}`);
      expect((await diff(task, { scope: "merge" })).patch).to.include("+oid sha256:");
      expect((await merge(task)).files).to.eql(["data.csv"]);
      expect(world.read("data.csv")).to.equal("a\nb\n");
      await undo(task);
      expect(world.read("data.csv")).to.equal("a\r\nb\r\n");
    });

  it("is there for the subagent's own git to check out", async () => {
    world.sh(
      "git lfs install --local; git lfs track '*.csv'; echo rows > data.csv; git add -A; git commit -qm data",
    );
    await work("rm data.csv; git checkout data.csv; grep rows data.csv");
  });
});

describe("a git filter", () => {
  withWorld({ standIn: true, ownDaemon: true, prepare: project });
  const useFilter = (command) =>
    world.sh(
      `echo '*.dat filter=own' > .gitattributes; git config filter.own.clean ${command}; git config filter.own.smudge cat; git config filter.own.required true`,
    );

  it("is found on the login shell's PATH", async () => {
    world.write(`${world.userHome}/tools/own-filter`, "#!/bin/sh\nexec cat\n", 0o755);
    world.write(`${world.userHome}/.bash_profile`, 'PATH="$HOME/tools:$PATH"\n');
    useFilter("own-filter");
    expect((await merge(await work("echo new > new.dat"))).files).to.eql(["new.dat"]);
  });

  const ENDINGS = {
    "a stop": (task_id) => agent.call("stop_task", { task_id }).then(() => agent.wait(task_id)),
    "the timeout": (task_id) => agent.wait(task_id),
    "daemon stop --force": async () => {
      await agent.close();
      expect((await world.cli(["daemon", "stop", "--force"])).code).to.equal(0);
    },
  };
  for (const [when, userDoes] of [
    ["the worktree is made", "echo old > old.dat"],
    ["the work is saved", "true"],
  ])
    for (const [what, end] of Object.entries(ENDINGS))
      // Left alone, git would be given ten minutes, and the test's own limit would end it first.
      it(`that hangs while ${when} is ended by ${what}`, async () => {
        const pids = `${world.root}/filters`;
        useFilter(
          world.write(
            `${world.root}/hang`,
            `#!/bin/sh\ntrap '' TERM\necho $$ >> ${pids}\nexec sleep 1000\n`,
            0o755,
          ),
        );
        world.sh(userDoes);
        const timeout_seconds = what === "the timeout" ? 4 : undefined;
        const task_id = await agent.start(running("echo new > new.dat"), { ...ISOLATED, timeout_seconds });
        await until(() => world.read(pids));
        const ended = await end(task_id);
        if (ended) expect(ended.status).to.be.oneOf(["stopped", "failed"]);
        await until(() => !world.read(pids).trim().split("\n").some(isAlive));
        if (userDoes === "true")
          expect(world.read(`${world.home}/worktrees/${task_id}/new.dat`)).to.equal("new\n");
      });
});
