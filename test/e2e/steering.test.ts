import { expect } from "chai";
import { agent, model, script, withWorld, world } from "../support/each.js";
import { bash, gate, heard, say } from "../support/model.js";
import { until } from "../support/until.js";
import { isAlive } from "../support/world.js";

describe("steering", () => {
  withWorld();

  it("reaches the model at its next step, from the same process", async () => {
    const steps = script(
      bash("echo $PPID > before; until [ -e go ]; do sleep 0.05; done"),
      bash("sleep 0.2"),
      bash("echo $PPID > after"),
    );
    const { task_id, pid } = await agent.call("dispatch_task", { prompt: steps });
    await until(() => world.read("before"));
    expect(await agent.call("steer_task", { task_id, message: "/TURN-LEFT" })).to.eql({
      task_id,
      status: "running",
    });
    world.write("go", "");
    expect((await agent.wait(task_id)).status).to.equal("completed");
    expect([world.read("before"), world.read("after")].map(Number)).to.eql([pid, pid]);
    expect(JSON.stringify(model.lastRequest.messages)).to.include("/TURN-LEFT");
    expect(await agent.logs(task_id)).to.include("steering delivered: /TURN-LEFT");
  });

  it("with interrupt ends the running tool, and the task goes on", async () => {
    const task_id = await agent.start(script(bash("echo $$ > tool; sleep 600")));
    await until(() => world.read("tool"));
    await agent.call("steer_task", { task_id, message: script(say("changed course")), interrupt: true });
    expect(await agent.wait(task_id)).to.include({ status: "completed", result: "changed course" });
    expect(isAlive(world.read("tool"))).to.equal(false);
  });

  it("starts a second turn when it comes during the final answer", async () => {
    const last = gate(say("first answer"));
    const task_id = await agent.start(script(last));
    await last.reached;
    await agent.call("steer_task", { task_id, message: script(say("second answer")) });
    last.open();
    expect(await agent.wait(task_id)).to.include({
      status: "completed",
      result: "second answer",
      num_turns: 2,
    });
  });

  it("goes with the prompt of a queued task or goal, also across a crash", async () => {
    world.configure({ max_concurrent: 1 });
    await agent.start(script(gate()));
    const ids = [await agent.start("PLAIN"), (await agent.call("dispatch_goal", { goal: "GOAL" })).task_id];
    for (const task_id of ids)
      expect((await agent.call("steer_task", { task_id, message: `NOTE-${task_id}` })).status).to.equal(
        "queued",
      );
    await world.killDaemon();
    for (const task_id of ids) {
      await agent.statusWhen(task_id, ({ status }) => status === "completed");
      expect(model.requests.filter((request) => heard(request).includes(`NOTE-${task_id}`))).to.have.length(
        1,
      );
    }
  });

  it("hands a message that a crash kept from the model to the follow-up", async () => {
    const task_id = await agent.start(script(bash("touch begun; sleep 600")));
    await until(() => world.read("begun") === "");
    await agent.call("steer_task", { task_id, message: "DO-NOT-LOSE" });
    process.kill((await agent.status(task_id)).pid, "SIGKILL");
    expect((await agent.wait(task_id)).undelivered).to.eql(["DO-NOT-LOSE"]);
    await agent.followUp(task_id, "go on");
    expect(heard(model.lastRequest)).to.include("DO-NOT-LOSE");
  });
});
