import { expect } from "chai";
import { model, withWorld, world } from "../support/each.js";
import { bash } from "../support/model.js";
import { openStoredHome } from "../support/stored-home.js";

describe("a home and a project that release 0.1.0 left", () => {
  withWorld({ connect: false, onDefaults: true, prepare: () => openStoredHome(world, "home-0.1.0") });

  it("reports each conversation as that release did", async () => {
    const { tasks } = await (await world.connect()).call("get_report", { since: "2000-01-01T00:00:00Z" });
    expect(Object.fromEntries(tasks.map(({ kind, name, state }) => [kind ?? name, state]))).to.eql({
      landing: "failed",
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

  it("still trusts the project file, and checks work in a worktree that it prepared", async () => {
    const client = await world.connect();
    const again = await client.wait((await client.call("verify_task", { task_id: "unmerged" })).task_id);
    expect(again.verification.passed).to.equal(true);
    const fresh = await client.run(model.script([bash("echo new > new.txt")]));
    expect([fresh.status, fresh.files_changed]).to.eql(["completed", ["new.txt"]]);
  });
});
