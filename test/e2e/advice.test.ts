import { expect } from "chai";
import { TOOLS } from "../../src/api/tools/index.js";
import { acts, agent, withWorld, world } from "../support/each.js";
import { ISOLATED, item, planned, project, running, work } from "../support/isolated.js";

const TOOL_NAME = new RegExp(TOOLS.map(({ name }) => name).join("|"));
const said = async (...args) => {
  const { stdout, stderr } = await world.cli(args);
  return stdout + stderr;
};

describe("what to do next", () => {
  withWorld({ standIn: true, prepare: () => project() });

  it("is a tool for the agent and a command in the terminal", async () => {
    const { task_id } = await agent.run(running("echo 1 > one"), {
      ...ISOLATED,
      verify: "false",
      verify_retries: 0,
    });
    const { message } = await agent.refusal("merge_task", { task_id });
    expect(message).to.include('merge_task with accept ["unfinished"]');
    const advice = await said("merge", task_id);
    expect(advice).not.to.match(TOOL_NAME);
    const [, command] = /then claude-orchestrator (.*)/.exec(advice);
    expect(await said(...command.split(" "))).to.include("Merged 1 file");
  });

  it("names no tool in the terminal, whatever became of a task", async () => {
    const failed = await agent.run("never sent", { ...ISOLATED, setup: "false" });
    const merged = await work("echo 1 > one");
    await said("merge", merged.task_id);
    world.write("mine", "mine\n");
    const careless = await agent.run(running("git clean -fd"));
    const landing = await planned([item("a", "echo a > a.txt"), item("b", "echo b > a.txt")], {
      branch: "night",
    });
    const texts = [await said("report"), await said("merge", merged.task_id), await said("merge", "b")];
    for (const { task_id } of [failed, careless, landing]) texts.push(await said("show", task_id));
    expect(texts.join("\n")).not.to.match(TOOL_NAME);
    expect(texts[0]).to.include(`undo ${careless.task_id}`);
  });

  it("leaves a subagent's and a command's own words as they are", async () => {
    const reason = "Use get_task_diff or pass force. Call send_instruction first.";
    const gaveUp = await agent.run(acts({ result: `CANNOT FINISH: ${reason}` }));
    expect(await said("show", gaveUp.task_id)).to.include(`gave up: ${reason}`);
  });
});

describe("the terminal", () => {
  withWorld({ connect: false, standIn: true });

  it("names no tool in any command's help", async () => {
    const commands = [...(await said("--help")).matchAll(/^ {2}([a-z]+) .* {2}\S/gm)].map(([, name]) => name);
    expect(commands).to.include.members(["run", "merge", "land", "stop"]);
    for (const name of commands) expect(await said(name, "--help"), name).not.to.match(TOOL_NAME);
  });

  it("gives a refusal's own code under --json, also for what is no tool", async () => {
    const { code, stdout } = await world.cli(["resume", "nosuch", "--json"]);
    expect([code, JSON.parse(stdout).error.code]).to.eql([2, "unknown_task"]);
  });
});
