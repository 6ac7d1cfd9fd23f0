import { expect } from "chai";
import { agent, withWorld, world } from "../support/each.js";
import {
  completed,
  ISOLATED,
  item,
  outcomeOf,
  pause,
  planned,
  project,
  running,
  work,
  workOn,
} from "../support/isolated.js";
import { product } from "../support/programs.js";
import { FILE, note, noted, trust, trusted, writeDefaults } from "../support/project-file.js";
import { until } from "../support/until.js";

const dispatch = (options = {}) => agent.call("dispatch_task", { prompt: running("true"), ...options });
const refusal = (client = agent, options = {}) =>
  client.refusal("dispatch_task", { prompt: "hi", ...options });
const taskCount = async () => (await agent.call("list_tasks")).total;

describe("the project file", () => {
  withWorld({ standIn: true, prepare: project });

  it("beats config.json, and gives way to a batch's defaults and to the call", async () => {
    world.configure({ defaults: { verify: note("ran", "config") } });
    await work("true");
    await trusted({ verify: note("ran", "file"), max_turns: 7 });
    const first = await dispatch();
    expect(first.defaults).to.eql({ verify: note("ran", "file"), max_turns: 7 });
    await agent.wait(first.task_id);
    const batch = await agent.call("dispatch_parallel", {
      defaults: { verify: note("ran", "batch") },
      tasks: [item("a", "true"), item("b", "true", { verify: note("ran", "call"), after: ["a"] })],
    });
    expect(batch.defaults).to.eql({ max_turns: 7 });
    completed(await agent.wait(batch.tasks[1].task_id));
    expect(noted("ran")).to.eql(["config", "file", "batch", "call"]);
  });

  it("can tighten the user's permission, budget and tools, and cannot loosen them", async () => {
    world.configure({ defaults: { permission: "ask", max_budget_usd: 2, allowed_tools: ["Read", "Bash"] } });
    await trusted({ permission: "full", max_budget_usd: 50, allowed_tools: ["Write", "Bash(ls)"] });
    expect((await dispatch()).defaults).to.eql({
      permission: "ask",
      max_budget_usd: 2,
      allowed_tools: ["Bash(ls)"],
    });
    await trusted({ max_budget_usd: 1 });
    expect((await dispatch()).defaults).to.eql({ max_budget_usd: 1 });
  });

  it("starts nothing while it has a fault, and names the file, the line and the key", async () => {
    for (const [line, key] of [
      ['"verfy": "true"', "verfy"],
      ['"max_turns": "many"', "max_turns"],
      ['"protect": ["../other"]', "protect"],
      ['"working_directory": "/"', "working_directory"],
      ['"name": "mine"', "name"],
      ['"verify" "true"', ""],
    ]) {
      world.write(FILE, `{\n  "defaults": {\n    ${line}\n  }\n}\n`);
      const { code, message } = await refusal();
      expect(code).to.equal("invalid_argument");
      expect(message).to.include(world.path(FILE)).and.include("line 3").and.include(key);
    }
    expect(await taskCount()).to.equal(0);
  });

  it("may have a byte order mark, CRLF, comments and trailing commas", async () => {
    world.write(FILE, '\uFEFF// ours\r\n{\r\n  "defaults": { /* few */ "max_turns": 3, },\r\n}\r\n');
    await trust();
    expect((await dispatch()).defaults).to.eql({ max_turns: 3 });
  });

  it("is read at dispatch, and never from a worktree", async () => {
    await trusted({ ...ISOLATED, verify: note("ran", "first") });
    const held = pause();
    const edit = `echo '{"defaults":{"verify":"false"}}' > ${FILE}`;
    const task_id = await agent.start(running(`${edit}; ${note("folder")}; ${held.command}`));
    await until(held.isReached);
    writeDefaults({ verify: note("ran", "second") });
    held.open();
    await workOn(completed(await agent.wait(task_id)), "echo more >> a.txt");
    expect(noted("ran")).to.eql(["first", "first"]);
    const inWorktree = await dispatch({ working_directory: noted("folder")[0] });
    expect(inWorktree.defaults).to.equal(undefined);
    completed(await agent.wait(inWorktree.task_id));
  });

  it("means its commands and globs for its own folder, when a task works below that", async () => {
    world.write("sub/a.txt", "below\n");
    await trusted({ ...ISOLATED, setup: "touch made.log", verify: "ls made.log sub", protect: ["/a.txt"] });
    const below = { working_directory: "sub", verify_retries: 0 };
    const { verification } = await work("test -e ../made.log; echo edit >> a.txt", below);
    expect(verification.passed).to.equal(true);
    const broke = await agent.run(running("echo edit >> ../a.txt"), below);
    expect(broke.status).to.equal("failed");
    expect(broke.error.message).to.include("a.txt");
  });

  it("runs nothing until it is trusted, nor once it has changed", async () => {
    writeDefaults({ verify: note("ran") });
    expect(await refusal()).to.include({ code: "untrusted" });
    expect((await agent.refusal("dispatch_parallel", { tasks: [item("a", "true")] })).code).to.equal(
      "untrusted",
    );
    expect((await world.cli(["trust"])).stderr).to.include("--yes");
    expect([await taskCount(), noted("ran")]).to.eql([0, []]);
    expect(await trust()).to.include(JSON.stringify(note("ran")));
    await work("true");
    writeDefaults({ verify: "true" });
    expect((await refusal()).message).to.include("has changed");
  });

  it("is put to the person where the client can ask, and trusted only on a yes", async () => {
    writeDefaults({ verify: "echo checked" });
    const replies = [{ action: "decline" }, { action: "accept", content: { allow: false } }];
    const shown = [];
    const editor = await world.connect({
      onElicit: ({ params }) => (
        shown.push(params.message),
        replies.shift() ?? { action: "accept", content: {} }
      ),
    });
    while (replies.length > 0) expect((await refusal(editor)).code).to.equal("untrusted");
    await work("true", {}, editor);
    await work("true");
    expect(shown).to.have.length(3);
    expect(shown[0]).to.include(world.path(FILE)).and.include("echo checked");
  });

  it("cannot be trusted by a subagent or by a check", async () => {
    const command = `cd ${world.project}; echo {} > ${FILE}; ${product().node} ${world.entry} trust --yes`;
    const attempt = `(${command}) >> ${world.root}/said.list 2>&1 || true`;
    await work(attempt, { verify: attempt });
    expect(noted("said").filter((line) => line.includes("cannot trust"))).to.have.length(2);
    expect((await refusal()).code).to.equal("untrusted");
  });

  it("has its commands run under a ceiling, in a follow-up and a landing too", async () => {
    world.configure({ max_permission: "ask" });
    await trusted({ ...ISOLATED, setup: note("setups"), verify: note("checks") });
    expect((await refusal(agent, { verify: "true" })).code).to.equal("not_permitted");
    await workOn(await work("echo 1 > one"), "echo 2 > one");
    expect([noted("setups").length, noted("checks").length]).to.eql([1, 2]);
    const landing = await planned([item("a", "echo a > a"), item("b", "echo b > b")]);
    expect(outcomeOf(landing)).to.eql([["a", "b"], {}]);
    expect(noted("checks")).to.have.length.above(4);
  });
});

describe("a task", () => {
  withWorld({ standIn: true, prepare: project });

  it("has ports of its own, which its setup, its subagent and its check all get", async () => {
    const held = [pause("a"), pause("b")];
    const ids = await Promise.all(
      held.map(({ command }, n) => {
        const tell = note(`task${n}`, "$CLAUDE_ORCHESTRATOR_PORT $CLAUDE_ORCHESTRATOR_PROJECT");
        return agent.start(running(`${tell}; ${command}`), { ...ISOLATED, setup: tell, verify: tell });
      }),
    );
    await until(() => held.every(({ isReached }) => isReached()));
    for (const { open } of held) open();
    for (const id of ids) completed(await agent.wait(id));
    const [one, other] = ["task0", "task1"].map((list) => {
      const port = parseInt(noted(list)[0], 10);
      expect(noted(list)).to.eql(Array(3).fill(`${port} ${world.project}`));
      return port;
    });
    expect(Math.abs(one - other)).to.be.at.least(10);
  });

  it("shows where its time went", async () => {
    const { task_id } = await work("sleep 0.2", { setup: "sleep 0.3", verify: "sleep 0.4" });
    const { time } = await agent.call("get_task_result", { task_id });
    expect(time).to.have.keys("waiting_ms", "preparing_ms", "model_ms", "checks_ms");
    expect(time.model_ms).to.be.at.least(200);
    expect(time.preparing_ms).to.be.at.least(300);
    expect(time.checks_ms).to.be.at.least(400);
  });
});
