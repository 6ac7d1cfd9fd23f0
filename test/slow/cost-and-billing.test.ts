import { existsSync } from "node:fs";
import { expect } from "chai";
import { agent, model, script, withWorld, world } from "../support/each.js";
import { warningsIn } from "../support/isolated.js";
import { asOverage, asOverageInUse, bash, gate, say, usageLimit, withPlanUsed } from "../support/model.js";
import { isCurrentCli } from "../support/programs.js";
import { until } from "../support/until.js";
import { World } from "../support/world.js";

// What the CLI charges for one scripted request, with a key and its default model.
const PRICE = 0.006;
const HOUR = 3600_000;
const paidFor = (requests) => Math.round(requests * PRICE * 1e9) / 1e9;
const SLEEP = bash("touch asleep; sleep 900");
const asleep = () => until(() => existsSync(world.path("asleep")));
const resultOf = (task_id) => agent.call("get_task_result", { task_id });
const current = isCurrentCli ? it : it.skip;

describe("cost", () => {
  withWorld({ ownDaemon: true });

  current("is live in status and lists, and counts toward the daily budget", async () => {
    world.configure({ daily_budget_usd: 0.01 });
    const id = await agent.start(script(bash("true"), SLEEP));
    await agent.statusWhen(id, ({ cost_usd }) => cost_usd === paidFor(2));
    expect((await agent.call("list_tasks")).cost_usd).to.equal(paidFor(2));
    expect((await agent.refusal("dispatch_task", { prompt: "x" })).code).to.equal("budget");
  });

  it("survives a stop, and is not counted again by a follow-up", async () => {
    const price = (await agent.run("hello")).cost_usd;
    const id = await agent.start(script(bash("true"), SLEEP));
    await asleep();
    await agent.call("stop_task", { task_id: id });
    const stopped = await agent.wait(id);
    expect([stopped.cost_usd, stopped.unpriced]).to.eql([2 * price, undefined]);
    expect((await agent.followUp(id, "more")).cost_usd).to.equal(price);
  });

  current("survives a timeout and a stall", async () => {
    const timedOut = await agent.run(script(bash("true"), SLEEP), { timeout_seconds: 6 });
    expect([timedOut.error.code, timedOut.cost_usd]).to.eql(["timeout", paidFor(model.served)]);
    const never = gate();
    const id = await agent.start(script(bash("true"), never));
    await never.reached;
    world.configure({ stall_seconds: 1 });
    const stalled = await agent.wait(id);
    expect([stalled.error.code, stalled.cost_usd, stalled.unpriced]).to.eql(["stalled", paidFor(1), true]);
  });

  current("is whole after a stop in a verify retry", async () => {
    const id = await agent.start(script(say("done"), bash("true"), bash("true"), SLEEP), { verify: "false" });
    await asleep();
    await agent.call("stop_task", { task_id: id });
    expect((await agent.wait(id)).cost_usd).to.equal(paidFor(4));
  });

  for (const victim of ["daemon", "CLI"])
    current(`survives the death of the ${victim}, and says that it may be short`, async () => {
      const id = await agent.start(script(bash("true"), SLEEP));
      const { pid } = await agent.statusWhen(id, ({ cost_usd }) => cost_usd === paidFor(2));
      if (victim === "daemon") await world.killDaemon();
      else process.kill(pid, "SIGKILL");
      await agent.statusWhen(id, ({ status }) => status !== "running");
      expect(await resultOf(id)).to.include({ cost_usd: paidFor(2), unpriced: true });
      expect((await world.cli(["list"])).stdout).to.include("at least $0.012");
      const next = (
        await agent.call("send_instruction", { task_id: id, message: script(bash("true"), SLEEP) })
      ).task_id;
      await agent.statusWhen(next, ({ cost_usd }) => cost_usd === paidFor(2));
    });
});

describe("billing", () => {
  withWorld({ ownDaemon: true });
  const subscriber = () => world.connect({ env: World.subscription() });

  it("names a cloud provider, also when only the CLI's settings choose it", async () => {
    const env = { CLAUDE_CODE_USE_BEDROCK: "1", CLAUDE_CODE_SKIP_BEDROCK_AUTH: "1", AWS_REGION: "us-east-1" };
    world.claudeSettings({
      env: { ...env, ANTHROPIC_BEDROCK_BASE_URL: model.url, AWS_EC2_METADATA_DISABLED: "true" },
    });
    const client = await world.connect({ env: { ANTHROPIC_API_KEY: undefined } });
    expect((await client.statusWhen(await client.start("hello"), ({ billing }) => billing)).billing).to.equal(
      "provider",
    );
  });

  it("is told at a plan's start", async () => {
    world.repo();
    const billingOf = async (env) => {
      const client = await world.connect({ env });
      return (await client.call("dispatch_parallel", { tasks: [{ prompt: "x" }], land: {} })).billing;
    };
    const gateway = { ANTHROPIC_API_KEY: undefined, ANTHROPIC_AUTH_TOKEN: "token" };
    expect([await billingOf({}), await billingOf(World.subscription()), await billingOf(gateway)]).to.eql([
      "api_key",
      "subscription",
      "provider",
    ]);
  });

  current("holds only Fable for the limit that is named after overage", async () => {
    const client = await subscriber();
    const limit = usageLimit(Date.now() + 72 * HOUR, "seven_day_overage_included");
    await client.statusWhen(
      await client.start(script(limit), { model: "fable" }),
      ({ resume_at }) => resume_at,
    );
    expect((await client.run("hello", { model: "sonnet" })).status).to.equal("completed");
  });

  it("waits out a limit in the queue, also if the user has the CLI wait by itself", async () => {
    world.claudeSettings({ env: { CLAUDE_CODE_RETRY_WATCHDOG: "1" } });
    const client = await subscriber();
    const id = await client.start(script(usageLimit(Date.now() + HOUR)));
    expect((await client.statusWhen(id, ({ resume_at }) => resume_at)).status).to.equal("queued");
  });

  for (const play of isCurrentCli ? [asOverage, asOverageInUse] : [asOverage])
    it(`labels overage, and warns of it (${play.name})`, async () => {
      const client = await subscriber();
      const task = await client.run(script(play(say("done"), Date.now() + HOUR)));
      expect([task.status, (await client.status(task.task_id)).billing]).to.eql(["completed", "overage"]);
      expect(warningsIn(task)).to.include("real money");
    });

  it("with allow_overage off, waits as for a usage limit", async () => {
    world.configure({ allow_overage: false });
    const client = await subscriber();
    const id = await client.start(
      script(asOverage(bash("sleep 900"), Date.now() + 8000), say("after the reset")),
    );
    await client.statusWhen(id, ({ status, resume_at }) => status === "queued" && resume_at);
    expect(await client.wait(id)).to.include({ status: "completed", result: "after the reset" });
  });

  it("holds a follow-up too, until overage is allowed", async () => {
    world.configure({ allow_overage: false });
    const client = await subscriber();
    const id = await client.start(script(asOverage(bash("sleep 900"), Date.now() + HOUR)));
    await client.statusWhen(id, ({ resume_at }) => resume_at);
    const { task_id } = await client.call("send_instruction", { task_id: id, message: "go on" });
    await client.statusWhen(task_id, ({ activity }) => activity.includes("allow_overage"));
    expect(model.served).to.equal(1);
    world.configure({});
    expect((await client.wait(task_id)).status).to.equal("completed");
  });

  it("holds only the model whose weekly limit is reached", async () => {
    const client = await subscriber();
    const id = await client.start(script(usageLimit(Date.now() + 48 * HOUR, "seven_day_opus")), {
      model: "opus",
    });
    const { activity } = await client.statusWhen(id, ({ resume_at }) => resume_at);
    expect(activity).to.match(/opus.*another model/);
    const held = await client.start("hello", { model: "claude-opus-4-5" });
    expect((await client.run("hello", { model: "sonnet" })).status).to.equal("completed");
    expect(await client.status(held)).to.include({ status: "queued", activity });
    expect((await client.followUp(id, "go on", { model: "sonnet" })).status).to.equal("completed");
  });

  current("shows what is left of the plan", async () => {
    const client = await subscriber();
    const { task_id } = await client.run(script(withPlanUsed(say("done"), 0.42, Date.now() + HOUR)));
    expect((await client.status(task_id)).allowance[0]).to.include({ limit: "five_hour", left_percent: 58 });
    expect((await world.cli(["report"])).stderr).to.include("58% left of five hour");
  });
});
