import { expect } from "chai";
import { acts, withWorld, world } from "../support/each.js";
import { item, pause, project, whenAskedToFix } from "../support/isolated.js";
import { until } from "../support/until.js";

const landed = () => world.sh("git diff --name-only main night").split("\n");
const report = async () => JSON.parse((await world.cli(["report", "--json"])).stdout).tasks;
const ENDINGS = {
  "a reboot": () => world.cutPower(),
  "a deliberate stop": () => world.cli(["daemon", "stop", "--force"]),
};

describe("resume", () => {
  withWorld({ connect: false, standIn: true, prepare: () => project() });

  async function dispatchPlan(tasks, land = {}) {
    const client = await world.connect();
    const started = await client.call("dispatch_parallel", { tasks, land: { branch: "night", ...land } });
    await client.close();
    return started;
  }

  for (const [ending, bringDown] of Object.entries(ENDINGS))
    it(`after ${ending} a plan waits for it, and then all goes on, from any folder`, async () => {
      world.configure({ max_concurrent: 2 });
      const [working, checking] = [pause("working"), pause("checking")];
      await dispatchPlan([
        item("done", "echo 1 > done"),
        item("working", `echo 1 > half; ${working.command}`),
        item("checking", "echo 1 > checked", { verify: checking.command }),
        item("queued", "echo 1 > queued"),
        item("later", "cat half rest > later", { after: ["working"] }),
      ]);
      await until(() => working.isReached() && checking.isReached());
      await bringDown();
      checking.open();
      whenAskedToFix("echo 2 > rest");

      const waiting = (await report()).filter(({ kind, name }) => kind === "landing" || name === "queued");
      expect(waiting.map(({ state, next }) => [state, next])).to.eql(
        Array(2).fill(["waiting", "`claude-orchestrator resume` in a terminal"]),
      );
      const { code, stdout } = await world.cli(["resume", "--json"], { cwd: world.userHome });
      expect([
        code,
        JSON.parse(stdout)
          .tasks.map(({ name }) => name)
          .sort(),
      ]).to.eql([0, ["checking", "working"]]);
      expect((await world.cli(["wait"])).code).to.equal(0);
      expect(landed()).to.eql(["checked", "done", "half", "later", "queued", "rest"]);
      expect((await report()).filter(({ state }) => state !== "landed")).to.eql([]);
      expect((await world.cli(["resume"])).stderr).to.include("Nothing");
      expect((await world.cli(["resume", "done"])).code).to.equal(1);
    });

  it("repeats a landing that a stop cut short, once", async () => {
    const checking = pause();
    await dispatchPlan([item("one", "echo 1 > one")], { verify: checking.command });
    await until(checking.isReached);
    await world.cli(["daemon", "stop", "--force"]);
    checking.open();
    expect((await world.cli(["report"])).stdout).to.include("next: resume");
    expect((await world.cli(["resume"])).code).to.equal(0);
    expect([(await world.cli(["wait"])).code, landed()]).to.eql([0, ["one"]]);
    expect((await world.cli(["resume"])).stderr).to.include("Nothing");
  });

  for (const [ending, bringDown] of Object.entries({ ...ENDINGS, "a crash": () => world.killDaemon() }))
    it(`finishes a fix that ${ending} cut short`, async () => {
      const fixing = pause();
      whenAskedToFix(`${fixing.command}; printf 'a\\nb\\n' > same`);
      await dispatchPlan([item("a", "echo a > same"), item("b", "echo b > same")], { on_failure: "fix" });
      await until(fixing.isReached);
      await bringDown();
      fixing.open();
      if (ending !== "a crash") expect((await world.cli(["resume"])).code).to.equal(0);
      await until(() => world.sh("git show night:same") === "a\nb");
    });

  it("is not needed when the agent continues the plan's task itself", async () => {
    world.configure({ max_concurrent: 1 });
    const working = pause();
    const { landing } = await dispatchPlan([item("one", working.command), item("two", "echo 1 > two")]);
    await until(working.isReached);
    await world.cutPower();
    const client = await world.connect();
    await client.call("send_instruction", { task_id: "one", message: item("", "echo 1 > one").prompt });
    expect([(await client.wait(landing.task_id)).status, landed()]).to.eql(["completed", ["one", "two"]]);
  });

  it("is what a waiting task needs if the next client would bill someone else", async () => {
    world.configure({ max_concurrent: 1 });
    const first = await world.connect();
    await first.start(acts({ hang: true }));
    const task_id = await first.start(
      acts({ shell: "echo $ANTHROPIC_API_KEY > billed" }, { result: "done" }),
    );
    await first.close();
    await world.cli(["daemon", "stop", "--force"]);
    const env = { ANTHROPIC_API_KEY: "another-key" };
    const other = await world.connect({ env });
    expect((await other.run(acts({ result: "it has the free slot" }))).status).to.equal("completed");
    expect((await other.status(task_id)).activity).to.include("claude-orchestrator resume");
    expect((await world.cli(["resume", task_id], { env })).code).to.equal(0);
    expect([(await other.wait(task_id)).status, world.read("billed")]).to.eql(["completed", "another-key\n"]);
  });
});
