import { expect } from "chai";
import { existsSync, readdirSync, statSync } from "node:fs";
import { agent, withWorld, world } from "../support/each.js";
import { merge, project, work } from "../support/isolated.js";
import { procText } from "../support/world.js";

function peakMegabytes(pid) {
  try {
    return /VmHWM:\s*(\d+)/.exec(procText(pid, "status"))[1] / 1024;
  } catch {
    return 0;
  }
}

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

  it("holds a 200 MB file in memory at most once for one line, in git too", async function () {
    if (process.platform !== "linux") this.skip();
    world.sh(`yes ${"x".repeat(99)} | head -c 200000000 > big.txt; git add -A; git commit -qm big`);
    let peak = 0;
    const watch = setInterval(() => (peak = Math.max(peak, ...world.processes().map(peakMegabytes))), 50);
    try {
      expect((await merge(await work("echo more >> big.txt"))).files).to.eql(["big.txt"]);
    } finally {
      clearInterval(watch);
    }
    expect(statSync(world.path("big.txt")).size).to.equal(200_000_005);
    expect(peak).to.be.within(1, 250);
  });
});
