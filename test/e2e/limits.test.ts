import { expect } from "chai";
import { acts, agent, model, script, withWorld, world } from "../support/each.js";
import { bash, heard, say, usageLimit } from "../support/model.js";
import { World } from "../support/world.js";

const HOLD = acts({ waitFor: "/dev/null/never" });
const DONE = acts({ result: "done" });

describe("the queue", () => {
  withWorld({ standIn: true, ownDaemon: true, prepare: () => world.configure({ max_concurrent: 1 }) });
  const noting = (name) => acts({ append: [`${world.root}/order`, name] }, { result: name });

  it("starts tasks in order, with projects taking turns", async () => {
    const other = await world.connect({ cwd: world.mkdir(`${world.root}/other`) });
    const holder = await agent.start(HOLD);
    const { tasks } = await agent.call("dispatch_parallel", {
      tasks: [..."abc"].map((name) => ({ prompt: noting(name) })),
    });
    await other.call("dispatch_parallel", { tasks: [..."XY"].map((name) => ({ prompt: noting(name) })) });
    expect(tasks[0]).to.have.keys("task_id", "status");
    expect(await agent.status(tasks[0].task_id)).to.include({
      status: "queued",
      activity: "waiting for a free slot (max_concurrent)",
    });
    await agent.call("stop_task", { task_id: holder });
    await agent.wait(tasks[2].task_id);
    expect(world.read(`${world.root}/order`)).to.equal("XaYbc");
  });

  it("starts none of the tasks named in one stop", async () => {
    const task_ids = [
      await agent.start(HOLD),
      await agent.start(noting("a")),
      await agent.start(noting("b")),
    ];
    const last = await agent.start(noting("c"));
    expect((await agent.call("stop_task", { task_ids })).tasks).to.eql(
      task_ids.map((task_id) => ({ task_id, status: "stopped" })),
    );
    await agent.wait(last);
    expect(world.read(`${world.root}/order`)).to.equal("c");
  });

  it("takes 1,000 queued tasks and no more", async () => {
    await agent.start(HOLD);
    for (let batch = 0; batch < 10; batch++)
      await agent.call("dispatch_parallel", { tasks: Array(100).fill({ prompt: DONE }) });
    expect((await agent.refusal("dispatch_task", { prompt: DONE })).message).to.include("1,000");
    const { tasks, truncated } = await agent.call("wait_for_tasks", { timeout_seconds: 0 });
    expect(tasks.length).to.be.above(500);
    expect(JSON.parse(world.read(truncated.tasks))).to.have.length(1001);
  });

  it("follows a change of the settings", async () => {
    await agent.start(HOLD);
    const queued = await agent.start(DONE);
    world.configure('\uFEFF// mine\r\n{\r\n  "max_concurrent": 2, /* more */\r\n}\r\n');
    expect((await agent.wait(queued)).status).to.equal("completed");
  });

  for (const [text, words] of [
    ['{"max_concurrent": "lots"}', "max_concurrent must be a number"],
    ['{"maxPermission": "ask"}', 'unknown key "maxPermission": write "max_permission"'],
    ['{"defaults": {"permission": "none"}}', "defaults.permission must be one of"],
    ['{\n"daily_budget_usd": 1\n"x"', "line 3"],
    ['{"max_permission": "ask", "max_permission": "full"}', 'repeats the key "max_permission"'],
  ])
    it(`starts nothing under settings whose fault is: ${words}`, async () => {
      const holder = await agent.start(HOLD);
      const queued = await agent.start(DONE);
      const file = world.configure(text);
      expect((await agent.refusal("dispatch_task", { prompt: DONE })).message)
        .to.include(file)
        .and.include(words);
      await agent.call("stop_task", { task_id: holder });
      await agent.statusWhen(queued, ({ activity }) => activity.includes(words));
      world.configure({});
      expect((await agent.wait(queued)).status).to.equal("completed");
    });

  it("starts nothing once the day's budget is spent, whatever is cleaned up or restarted", async () => {
    world.configure({ max_concurrent: 1, daily_budget_usd: 0.01 });
    const [spender, waiter] = (
      await agent.call("dispatch_parallel", { tasks: [{ prompt: DONE }, { prompt: DONE }] })
    ).tasks;
    await agent.statusWhen(waiter.task_id, ({ activity }) => activity.includes("daily_budget_usd"));
    await agent.call("stop_task", { task_id: spender.task_id, cleanup: true });
    await world.cli(["daemon", "stop"]);
    expect((await agent.refusal("dispatch_task", { prompt: DONE })).code).to.equal("budget");
    expect((await agent.status(waiter.task_id)).status).to.equal("queued");
  });

  it("keeps queued tasks over a reboot for their project's next client, with their own CLI and no more permission", async () => {
    await agent.start(HOLD);
    const seen = acts({ shell: "echo $WHO > who" }, { result: "done" });
    const [free, strict] = [await agent.start(seen), await agent.start(DONE, { permission: "read_only" })];
    await agent.close();
    await world.cutPower();
    const stranger = await world.connect({ cwd: world.mkdir(`${world.root}/other`) });
    await stranger.statusWhen(free, ({ activity }) => activity.includes("claude-orchestrator resume"));

    const next = await world.connect({
      env: {
        WHO: "next",
        CLAUDE_ORCHESTRATOR_CLAUDE: "/bin/false",
        CLAUDE_ORCHESTRATOR_MAX_PERMISSION: "ask",
      },
    });
    await next.wait(strict);
    expect(await next.status(free)).to.include({ status: "completed", permission: "ask" });
    expect(await next.status(strict)).to.include({ status: "completed", permission: "read_only" });
    expect(world.read("who")).to.equal("next\n");
  });
});

describe("a subscription's usage limit", () => {
  withWorld({ ownDaemon: true, prepare: () => Object.assign(world.env, World.subscription()) });
  const limitFor = (ms) => () => usageLimit(Date.now() + ms);

  it("queues the task and its account's others, and no other account's", async () => {
    const task_id = await agent.start(script(limitFor(3600_000)));
    const limited = await agent.statusWhen(task_id, ({ resume_at }) => resume_at);
    expect(limited).to.include({ status: "queued", billing: "subscription" });
    expect(await agent.status(await agent.start("same account"))).to.include({
      status: "queued",
      resume_at: limited.resume_at,
    });
    const other = await world.connect({ env: World.subscription("another-token") });
    expect((await other.run("other account")).status).to.equal("completed");
    expect(model.requests.map(heard).join()).not.to.include("same account");
  });

  it("goes on at the reset in the same conversation, across a crash, and the wait is no running time", async () => {
    const task_id = await agent.start(`THE-WORK ${script(bash("true"), limitFor(12_000), say("finished"))}`, {
      timeout_seconds: 11,
    });
    const { session_id, resume_at } = await agent.statusWhen(task_id, (status) => status.resume_at);
    await world.killDaemon();
    await agent.statusWhen(task_id, ({ status }) => status !== "queued");
    expect(Date.now()).to.be.at.least(Date.parse(resume_at));
    expect(await agent.wait(task_id)).to.include({ status: "completed", result: "finished", session_id });
    expect(heard(model.lastRequest)).to.match(/THE-WORK.*limit has reset/s);
  });

  it("goes on toward a goal that the limit stopped at its first request", async () => {
    const result = await agent.pursue(`THE-GOAL ${script(limitFor(2000))}`);
    expect([result.status, result.goal.verdict]).to.eql(["completed", "met"]);
  });

  it("fails with the reset time when wait_out_limits is off", async () => {
    world.configure({ wait_out_limits: false });
    const resetsAt = Math.ceil(Date.now() / 1000 + 3600) * 1000;
    const { error } = await agent.run(script(usageLimit(resetsAt)));
    expect(error.code).to.equal("rate_limited");
    expect(error.message).to.include(new Date(resetsAt).toISOString());
  });
});
