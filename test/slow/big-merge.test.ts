import { expect } from "chai";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { agent, withWorld, world } from "../support/each.js";
import { merge, project, work } from "../support/isolated.js";

describe("a big merge", function () {
  this.timeout(600_000);
  withWorld({ standIn: true, ownDaemon: true, prepare: project });

  it("lets other calls be answered while 50,000 files are swapped in", async () => {
    const task = await work("mkdir many; cd many; seq 10000 59999 | xargs touch");
    const isMidway = () => existsSync(world.path("many/10000")) && !existsSync(world.path("many/59999"));
    let [isMerging, answeredMidway] = [true, 0];
    const merging = agent
      .call("merge_task", { task_id: task.task_id }, { timeout: 600_000 })
      .finally(() => (isMerging = false));
    while (isMerging) {
      const wasMidway = isMidway();
      await agent.call("list_tasks");
      if (wasMidway && isMidway()) answeredMidway++;
    }
    expect((await merging).merged).to.equal(true);
    expect(readdirSync(world.path("many"))).to.have.length(50_000);
    expect(answeredMidway).to.be.above(0);
  });

  it("does not read a 200 MB file into the daemon for one line", async function () {
    if (process.platform !== "linux") this.skip();
    const peakMegabytes = () =>
      /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${world.lockHolder()}/status`, "utf8"))[1] / 1024;
    world.sh(`yes ${"x".repeat(99)} | head -c 200000000 > big.txt; git add -A; git commit -qm big`);
    const before = peakMegabytes();
    expect((await merge(await work("echo more >> big.txt"))).files).to.eql(["big.txt"]);
    expect(statSync(world.path("big.txt")).size).to.equal(200_000_005);
    expect(peakMegabytes() - before).to.be.below(100);
  });
});
