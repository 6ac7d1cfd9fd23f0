import { expect } from "chai";
import { readFileSync } from "node:fs";
import { agent, model, script, withWorld, world } from "../support/each.js";
import { bash, cutShort, dropped, gate, heard, say, use, userTexts, write } from "../support/model.js";
import { isCurrentCli, product } from "../support/programs.js";

const systemPrompt = (request) => request.system.map(({ text }) => text).join("\n");
const inBackground = (command) => bash(command, { run_in_background: true });

describe("the rules", () => {
  withWorld();

  it("are in the system prompt, a follow-up's own in its turn, and the prompt arrives unchanged", async () => {
    world.repo();
    const { task_id } = await agent.run("Fix the date.", {
      isolation: "worktree",
      verify: "test -e a.txt",
      protect: ["a.txt", "spec/**"],
      system_prompt: "Speak French.",
    });
    for (const part of [
      `orchestrator, in ${world.home}/worktrees/${task_id}.`,
      "must pass: test -e a.txt",
      "a.txt, spec/**",
      "Nobody will wake you",
      "CANNOT FINISH:",
      "Speak French.",
    ])
      expect(systemPrompt(model.lastRequest)).to.include(part);
    expect(userTexts(model.lastRequest)).to.include("Fix the date.");
    expect(heard(model.lastRequest)).not.to.include("CANNOT FINISH");
    expect(model.lastRequest.tools.map(({ name }) => name))
      .to.include("Bash")
      .and.not.include("ScheduleWakeup");

    await agent.followUp(task_id, "And the time.", { verify: "test -s a.txt" });
    expect(systemPrompt(model.lastRequest)).to.include("test -s a.txt").and.not.include("test -e a.txt");
  });

  it("let a retry give up, which costs no further check or retry", async () => {
    const result = await agent.run(script(say("Done."), say("**CANNOT FINISH:** the database is gone")), {
      verify: "false",
      verify_retries: 5,
    });
    expect(heard(model.lastRequest)).to.include('begin your last message with "CANNOT FINISH:"');
    expect(result.error).to.eql({ code: "gave_up", message: "The subagent gave up: the database is gone" });
    expect([result.status, result.verification.attempts, model.requests.length]).to.eql(["failed", 1, 2]);
    expect((await agent.refusal("verify_task", { task_id: result.task_id })).code).to.equal("invalid_state");
  });

  it("let a goal be given up, though its evaluator sends the subagent back", async () => {
    const unanswered = gate();
    const tag = model.script([say("CANNOT FINISH: no database"), unanswered], [{ ok: false, reason: "red" }]);
    const result = await agent.pursue(`green ${tag}`);
    expect([result.error.code, result.result]).to.eql(["gave_up", "CANNOT FINISH: no database"]);
    expect(result.cost_usd).to.be.above(0);
  });

  it("let it give up while a background command runs", async () => {
    const result = await agent.run(script(inBackground("sleep 600"), say("CANNOT FINISH: no database")));
    expect([result.error.code, model.requests.length]).to.eql(["gave_up", 2]);
  });

  it("let steering take back a giving up that it crossed", async () => {
    const held = gate(say("CANNOT FINISH: no database"));
    const task_id = await agent.start(script(held, say("Done with SQLite.")));
    await held.reached;
    await agent.call("steer_task", { task_id, message: "Use SQLite." });
    held.open();
    expect(await agent.wait(task_id)).to.include({ status: "completed", result: "Done with SQLite." });
  });
});

describe("a report that is followed by a short turn", () => {
  withWorld();

  it("is joined when max_tokens or a dropped connection cut it", async function () {
    if (!isCurrentCli) this.skip();
    const result = await agent.run(
      script(cutShort("The cause is"), dropped(" a race in"), say(" the cache.")),
    );
    expect(result).to.include({ status: "completed", result: "The cause is a race in the cache." });
    expect(result).not.to.have.any.keys("earlier_results", "warnings");
  });

  it("is kept when a background command ends after it", async () => {
    const task_id = await agent.start(
      script(inBackground("until test -e go; do sleep 0.05; done"), say("The report."), say("It ended.")),
    );
    await agent.statusWhen(task_id, ({ activity }) => /background/.test(activity));
    world.write("go", "");
    expect(await agent.wait(task_id)).to.deep.include({
      status: "completed",
      result: "It ended.",
      earlier_results: ["The report."],
    });
  });

  it("is kept when a Stop hook speaks", async () => {
    const command = "test -e spoke || { touch spoke; echo 'Did you lint?' >&2; exit 2; }";
    world.claudeSettings({ hooks: { Stop: [{ hooks: [{ type: "command", command }] }] } });
    expect(await agent.run(script(say("The report."), say("I did.")))).to.deep.include({
      status: "completed",
      result: "I did.",
      earlier_results: ["The report."],
    });
  });

  it("is kept over a verify retry, and reaches the terminal and the tasks after it", async () => {
    const first = await agent.run(script(say("The report."), bash("touch fixed"), say("Fixed.")), {
      verify: "test -e fixed",
    });
    expect(first).to.deep.include({ result: "Fixed.", earlier_results: ["The report."] });
    const [shown] = await Promise.all([
      world.cli(["show", first.task_id]),
      agent.run("Go on.", { after: [first.task_id] }),
    ]);
    expect(shown.stdout).to.include("The report.\n\nFixed.");
    expect(heard(model.lastRequest)).to.include("The report.").and.include("Fixed.");
  });
});

describe("a run that could be misreported", () => {
  withWorld();

  it("asks and takes steering in a follow-up to a task that left a background command", async () => {
    const first = await agent.start(script(inBackground("sleep 600"), say("It runs.")));
    await agent.statusWhen(first, ({ activity }) => /background/.test(activity));
    await agent.call("stop_task", { task_id: first });
    const held = gate(bash("touch made"));
    const { task_id } = await agent.call("send_instruction", {
      task_id: first,
      message: script(held, say("Made.")),
      permission: "ask",
    });
    await held.reached;
    await agent.call("steer_task", { task_id, message: "Mind the gap." });
    held.open();
    const { status, request } = await agent.wait(task_id);
    expect(status).to.equal("needs_input");
    await agent.call("answer_task", { task_id, request_id: request.id, allow: true });
    expect(await agent.wait(task_id)).to.include({ status: "completed", result: "Made." });
    expect(world.read("made")).to.equal("");
    expect(heard(model.lastRequest)).to.include("Mind the gap.");
  });

  it("warns of empty replies", async () => {
    const result = await agent.run(script({ ...bash("true"), text: "Let me look." }, ...Array(5).fill({})));
    expect(result.warnings.join()).to.include("empty reply");
  });

  it("fails a success that stopped for a tool call which never came", async () => {
    const result = await agent.run(script(...Array(5).fill({ text: "I will edit it.", stop: "tool_use" })));
    expect([result.status, result.error.code]).to.eql(["failed", "api_error"]);
  });

  it("judges a goal again after a verify retry", async () => {
    const tag = model.script(
      [say("Met."), write(world.path("fixed"), ""), say("Undone.")],
      [
        { ok: true, reason: "it holds" },
        { ok: false, impossible: true, reason: "the retry undid it" },
      ],
    );
    const result = await agent.pursue(`green ${tag}`, { verify: "test -e fixed" });
    expect([result.status, result.goal.verdict]).to.eql(["failed", isCurrentCli ? "impossible" : "not_met"]);
    expect(heard(model.lastRequest)).to.include("Your work was checked");
  });

  it("counts max_turns over all retries", async () => {
    const round = [bash("true"), say("Done.")];
    const result = await agent.run(script(...round, ...round, ...round), { verify: "false", max_turns: 3 });
    expect([result.status, result.error.code, model.requests.length]).to.eql(["failed", "max_turns", 3]);
  });

  it("declines the question of a subagent's MCP server, and says so", async () => {
    const source = readFileSync(new URL("../support/asking-server.mjs", import.meta.url));
    const asking = { command: product().node, args: [world.write(`${world.root}/asking.mjs`, source)] };
    world.write(`${world.userHome}/.claude.json`, JSON.stringify({ mcpServers: { asking } }));
    const result = await agent.run(script(use("mcp__asking__deploy", {}), say("No region.")));
    expect(heard(model.lastRequest)).to.include("the answer was decline");
    expect(result.status).to.equal("completed");
    expect(result.warnings.join()).to.include("Which region?");
  });

  it("holds a follow-up to a task that still waits on another", async () => {
    const held = gate(say("The schema is ready."));
    const dependency = await agent.start(script(held));
    const waiting = await agent.start("Use the schema.", { after: [dependency] });
    const { task_id, status } = await agent.call("send_instruction", { task_id: waiting, message: "Twice." });
    await held.reached;
    expect([status, (await agent.status(task_id)).status]).to.eql(["queued", "queued"]);
    held.open();
    expect((await agent.wait(task_id)).status).to.equal("completed");
    expect(heard(model.lastRequest)).to.match(/The schema is ready\.[^]*Use the schema\.[^]*Twice\./);
    expect(heard(model.lastRequest).match(/The schema is ready/g)).to.have.length(1);
  });

  it("skips a default verify for a task that cannot write, but not one that was asked for", async () => {
    world.configure({ defaults: { verify: "false", verify_retries: 0 } });
    const answer = await agent.run(script(say("It is in a.ts.")), { permission: "read_only" });
    expect(answer).to.include({ status: "completed", result: "It is in a.ts." });
    expect(answer).not.to.have.any.keys("verification", "warnings");
    expect(systemPrompt(model.lastRequest)).not.to.include("must pass");
    const asked = await agent.run("Where?", { permission: "read_only", verify: "exit 1" });
    expect(asked.error.code).to.equal("verify_failed");
  });
});
