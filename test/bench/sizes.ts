import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { acts } from "../support/each.js";
import { atMost, insist, listed, residentMegabytes } from "./measure.js";

export async function result(world) {
  const MEGABYTES = 60;
  const text = "A line of a very long report.\n".repeat((MEGABYTES * 2 ** 20) / 30);
  const file = world.write(
    `${world.root}/result`,
    `${JSON.stringify({ type: "result", subtype: "success", result: text })}\n`,
  );
  const cli = world.write(`${world.root}/cat`, `#!/bin/sh\nread prompt\ncat ${file}\n`, 0o755);
  const agent = await world.connect({ env: { CLAUDE_ORCHESTRATOR_CLAUDE: cli } });
  const { pid } = await world.daemon();
  await sleep(1000);
  const idle = residentMegabytes(pid, "VmRSS");
  const { task_id } = await agent.run("go");
  const last = await agent.call("get_task_result", { task_id, offset: text.length - 8 });
  insist(last.status === "completed" && last.result === "report.\n", last);
  const peak = residentMegabytes(pid, "VmHWM");
  return [
    atMost(
      "daemon memory above idle, against a 60 MB result",
      listed({ peak, idle }, "MB"),
      (peak - idle) / MEGABYTES,
      4,
    ),
  ];
}

export async function disk(world) {
  world.useStandIn();
  world.repo();
  world.write("large.bin", randomBytes(30e6));
  const agent = await world.connect();
  const prompt = acts({ say: "at work" }, { hang: true });
  const { tasks } = await agent.call("dispatch_parallel", { tasks: Array(6).fill({ prompt }) });
  for (const { task_id } of tasks) await agent.statusWhen(task_id, ({ activity }) => activity === "at work");
  const megabytes = parseInt(world.sh(`du -sb ${world.home}`), 10) / 1e6;
  const figures = listed({ "the home": megabytes }, "MB");
  return [
    {
      ...atMost("six tasks in place beside one untracked 30 MB file", figures, megabytes / 30, 1.1),
      goal: "one copy",
    },
  ];
}
