import { expect } from "chai";
import { agent, model, script, withWorld, world } from "../support/each.js";
import { project } from "../support/isolated.js";
import { bash, gate, say } from "../support/model.js";
import { isCurrentCli } from "../support/programs.js";
import { until } from "../support/until.js";

// What the CLI charges for one scripted request, with a key and its default model.
const PRICE = 0.006;
const steps = (count) => Array(count).fill(bash("true"));

(isCurrentCli ? describe : describe.skip)("budgets", () => {
  withWorld({ ownDaemon: true, prepare: () => project() });

  it("max_budget_usd covers a crash and resume together, and send_instruction begins anew", async () => {
    const cut = gate();
    const first = await agent.start(script(...steps(3), cut, ...steps(20)), { max_budget_usd: 5 * PRICE });
    await cut.reached;
    await agent.statusWhen(first, ({ cost_usd }) => cost_usd === 0.018);
    await world.killDaemon();
    const [{ task_id }] = JSON.parse((await world.cli(["resume", "--json"])).stdout).tasks;
    await agent.statusWhen(task_id, ({ status }) => status === "failed");
    expect([(await agent.wait(task_id)).error.code, model.served]).to.eql(["budget", 5]);
    expect((await world.cli(["resume", task_id])).stderr).to.include("used up max_budget_usd");
    await agent.followUp(task_id, "more");
    expect(model.served).to.equal(10);
  });

  it("max_budget_usd covers a landing's fix", async () => {
    const bStarted = gate(bash("echo b > same"));
    const { landing } = await agent.call("dispatch_parallel", {
      tasks: [
        {
          name: "a",
          prompt: script(async () => (await bStarted.reached, bash("echo a > same")), say("Done.")),
        },
        { name: "b", prompt: script(bStarted, say("Done."), ...steps(20)) },
      ],
      defaults: { max_budget_usd: 4 * PRICE },
      land: { branch: "night", on_failure: "fix" },
    });
    await until(() => world.sh("git branch --list night"));
    bStarted.open();
    const { held } = await agent.wait(landing.task_id);
    expect([held.map(({ name }) => name), model.served]).to.eql([["b"], 2 + 4]);
  });

  it("daily_budget_usd makes running tasks wait from their next step, and they go on when it has room", async () => {
    const hold = gate(bash("sleep 900"));
    const second = await agent.start(script(hold, say("Done.")));
    await hold.reached;
    world.configure({ daily_budget_usd: 2 * PRICE });
    const first = await agent.start(script(bash("true"), bash("sleep 900"), say("Done.")));
    const waits = ({ status, activity }) => status === "queued" && activity.includes("daily_budget_usd");
    await agent.statusWhen(first, waits);
    hold.open();
    await agent.statusWhen(second, waits);
    expect(model.served).to.equal(3);
    world.configure({ daily_budget_usd: 1 });
    for (const id of [first, second])
      expect(await agent.wait(id)).to.include({ status: "completed", result: "Done." });
  });
});
