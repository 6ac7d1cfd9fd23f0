import { expect } from "chai";
import { model, withWorld, world } from "../support/each.js";
import { bash } from "../support/model.js";
import { openStoredHome } from "../support/stored-home.js";
import { until } from "../support/until.js";

describe("a home and a project that release 0.1.0 left", () => {
  withWorld({ connect: false, onDefaults: true, prepare: () => openStoredHome(world, "home-0.1.0") });

  it("reports each conversation as that release did", async () => {
    const { tasks } = await (await world.connect()).call("get_report", { since: "2000-01-01T00:00:00Z" });
    expect(Object.fromEntries(tasks.map(({ kind, name, state }) => [kind ?? name, state]))).to.eql({
      landing: "partial",
      failed: "failed",
      unmerged: "ready",
      landed: "landed",
      merged: "landed",
      "in-place": "look",
    });
  });

  it("adds its unmerged work to its branch, and undoes its merge", async () => {
    const client = await world.connect();
    const landing = await client.call("land_tasks", { task_ids: ["unmerged"], branch: "night" });
    expect((await client.wait(landing.task_id)).status).to.equal("completed");
    expect(world.sh("git diff --name-only main night")).to.equal("landed.txt\nunmerged.txt");
    await client.call("undo_merge", { task_id: "merged" });
    expect(world.read("a.txt")).to.equal("one\n");
  });

  describe("whose work was on branches", () => {
    const OLD = ["claude-orchestrator/t33c9745", "claude-orchestrator/t4309e3a"];
    const branches = () => world.sh("git branch --list 'claude-*' --format='%(refname:lstrip=2)'");
    const commits = () => world.sh(`git rev-parse ${OLD.join(" ")}`);
    const isMoved = () => world.read(`${world.home}/old-refs.json`) === "[]";
    const restart = async (client) => {
      await client.close();
      await world.cli(["daemon", "stop"]);
      return world.connect();
    };

    it("has them moved at the daemon's start, with the same names and nothing left to git gc", async () => {
      const objects = () => world.sh("git rev-list --all | sort");
      const before = [commits(), objects()];
      expect(branches()).to.equal(OLD.join("\n"));
      await world.connect();
      await until(isMoved);
      expect([branches(), commits(), objects()]).to.eql(["", ...before]);
    });

    for (const [when, comeBack] of [
      ["at the next start", restart],
      ["when it is next used", (client) => client.call("merge_task", { task_id: "unmerged" })],
    ])
      it(`has those of a repository that was missing moved ${when}`, async () => {
        world.sh("mv .git ../away");
        const client = await world.connect();
        await until(() => world.read(`${world.home}/old-refs.json`));
        world.sh("mv ../away .git");
        await comeBack(client);
        await until(isMoved);
        expect(branches()).to.equal("");
      });

    it("keeps one that the user committed to, and one that is checked out until it no longer is", async () => {
      world.sh(`git branch -f ${OLD[0]} $(git commit-tree -p ${OLD[0]} -m mine main^{tree})
        git worktree add -q ../look ${OLD[1]}`);
      const before = commits();
      const client = await world.connect();
      await until(() => world.read(`${world.home}/daemon.log`)?.includes(`left the branch ${OLD[1]}`));
      expect([branches(), commits()]).to.eql([OLD.join("\n"), before]);
      world.sh("git worktree remove ../look");
      await restart(client);
      await until(isMoved);
      expect([branches(), commits()]).to.eql([OLD[0], before]);
    });
  });

  it("still trusts the project file, and checks work in a worktree that it prepared", async () => {
    const client = await world.connect();
    const again = await client.wait((await client.call("verify_task", { task_id: "unmerged" })).task_id);
    expect(again.verification.passed).to.equal(true);
    const fresh = await client.run(model.script([bash("echo new > new.txt")]));
    expect([fresh.status, fresh.files_changed]).to.eql(["completed", ["new.txt"]]);
  });
});
