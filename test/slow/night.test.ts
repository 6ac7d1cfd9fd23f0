import { existsSync } from "node:fs";
import { expect } from "chai";
import { agent, model, script, withWorld, world } from "../support/each.js";
import { ask, bash, reject, say } from "../support/model.js";
import { noted } from "../support/project-file.js";
import { until } from "../support/until.js";

describe("api_retries", () => {
  withWorld({ prepare: () => (world.env.CLAUDE_CODE_MAX_RETRIES = "0") });
  const overloaded = reject(529, "overloaded_error");

  it("carries a chain over a passing 529, and holds up no other task", async () => {
    const { tasks } = await agent.call("dispatch_parallel", {
      tasks: [
        { name: "a", prompt: script(bash("true"), overloaded, say("recovered")) },
        { prompt: "b", after: ["a"] },
      ],
    });
    await agent.statusWhen(tasks[0].task_id, ({ activity }) => activity?.includes("api_retries"));
    expect((await agent.call("dispatch_task", { prompt: "other" })).status).not.to.equal("queued");
    expect((await agent.wait(tasks[1].task_id)).status).to.equal("completed");
    expect((await agent.wait(tasks[0].task_id)).result).to.equal("recovered");
  });

  it("covers a plain 429", async () => {
    const task = await agent.run(script(reject(429, "rate_limit_error"), say("recovered")));
    expect(task).to.include({ status: "completed", result: "recovered" });
  });

  it("is not needed while fallback_model answers", async () => {
    const step = (request) => (request.model.includes("haiku") ? say("from the fallback") : overloaded);
    const client = await world.connect({ env: { CLAUDE_CODE_MAX_RETRIES: undefined } });
    const task = await client.run(script(...Array(20).fill(step)), {
      fallback_model: "haiku",
      api_retries: 0,
    });
    expect(task).to.include({ status: "completed", result: "from the fallback" });
  });

  it("gives up when they are used up, and spends none on a fault that stays", async () => {
    const failing = async (step, options) =>
      (await agent.run(script(...Array(50).fill(step)), options)).error;
    expect((await failing(reject(400, "invalid_request_error"), { api_retries: 3 })).message).not.to.include(
      "tried",
    );
    expect((await failing(overloaded, { api_retries: 0 })).code).to.equal("api_error");
    model.close();
    expect((await agent.run("hello", { api_retries: 1 })).error.message).to.include("tried 2 times");
  });
});

describe("notify", () => {
  withWorld({ ownDaemon: true });
  const notices = () =>
    noted("notices")
      .filter(Boolean)
      .map((line) => JSON.parse(line));
  const keep = () => `cat >> ${world.root}/notices.list`;

  it("runs when a task needs input, and once when the project's last task ends", async () => {
    world.configure({ notify: keep() });
    const name = "$(touch owned) `touch owned`";
    const { tasks } = await agent.call("dispatch_parallel", {
      tasks: [{ name, prompt: script(ask("Which?", "a", "b"), say("done")) }, { prompt: "hello" }],
    });
    await agent.wait(tasks[1].task_id);
    const [asking] = await until(() => notices().length > 0 && notices());
    expect(asking).to.include({ event: "needs_input", task_id: tasks[0].task_id, project: world.project });
    expect(asking.tasks[0]).to.include({ name, state: "needs_input" });
    const { request } = await agent.status(asking.task_id);
    await agent.call("answer_task", {
      task_id: asking.task_id,
      request_id: request.id,
      answers: { "Which?": "a" },
    });
    await until(() => notices().length > 1);
    expect(notices().slice(1)).to.have.length(1);
    expect(notices()[1]).to.include({ event: "finished", text: "project: 2 done" });
    expect(notices()[1].tasks).to.eql((await agent.call("get_report")).tasks);
    expect(existsSync(`${world.home}/owned`)).to.equal(false);
  });

  it("harms nothing when it fails or hangs", async () => {
    world.configure({ notify: "echo broken; exit 7" });
    await agent.run("hello");
    await until(() => world.read(`${world.home}/daemon.log`).includes("notify ended with 7: broken"));
    world.configure({ notify: `${keep()}; sleep 900` });
    for (const count of [1, 2]) {
      expect((await agent.run("hello")).status).to.equal("completed");
      await until(() => notices().length === count);
    }
    expect((await world.cli(["daemon", "stop"])).code).to.equal(0);
  });
});
