import { expect } from "chai";
import { agent, model, script, withWorld, world } from "../support/each.js";
import { bash, gate, heard, reject, say, use } from "../support/model.js";
import { isCurrentCli, isRoot } from "../support/programs.js";

const failsWith = (result, code) => {
  expect([result.status, result.error?.code], JSON.stringify(result)).to.eql(["failed", code]);
  return result.error.message;
};
const always = (step) => script(...Array(30).fill(step));

describe("how the real CLI ends", () => {
  withWorld();

  it("fails when it is not logged in", async () => {
    const loggedOut = await world.connect({ env: { ANTHROPIC_API_KEY: undefined } });
    expect(failsWith(await loggedOut.run("hello"), "not_logged_in")).to.include("claude auth login");
  });

  (isCurrentCli ? it : it.skip)("does not call a bad proxy or a broken .claude.json a crash", async () => {
    const proxied = await world.connect({ env: { HTTPS_PROXY: "not a url" } });
    expect(failsWith(await proxied.run("hello"), "cli_not_started")).to.include("HTTPS_PROXY");
    world.write(`${world.userHome}/.claude.json`, "{broken");
    expect(failsWith(await agent.run("hello"), "cli_not_started")).to.include(".claude.json");
  });

  it("fails on a wrong key without sitting out the retries", async () => {
    failsWith(await agent.run(always(reject(401, "authentication_error"))), "not_logged_in");
    expect(model.requests.length).to.be.below(5);
  });

  it("logs the retries of a 429, and fails after the last", async () => {
    const impatient = await world.connect({ env: { CLAUDE_CODE_MAX_RETRIES: "2" } });
    const result = await impatient.run(always(reject(429, "rate_limit_error")), { api_retries: 0 });
    failsWith(result, "rate_limited");
    expect(await agent.logs(result.task_id)).to.include("retrying (429), 2 of 2");
  });

  it("completes when a retry succeeds", async () => {
    expect(await agent.run(script(reject(429, "rate_limit_error"), say("got through")))).to.include({
      status: "completed",
      result: "got through",
    });
  });

  it("fails on an unknown model", async () => {
    failsWith(
      await agent.run(always(reject(404, "not_found_error")), { model: "claude-nonesuch" }),
      "model_not_found",
    );
  });

  it("fails on an API error, and keeps the text and cost so far", async () => {
    const result = await agent.run(
      script({ text: "Half way.", ...bash("true") }, ...Array(9).fill(reject(400, "invalid_request_error"))),
    );
    failsWith(result, "api_error");
    expect(result.result).to.equal("Half way.");
    expect(result.cost_usd).to.be.above(0);
  });

  it("fails at max_turns", async () => {
    failsWith(await agent.run(always(bash("true")), { max_turns: 2 }), "max_turns");
  });

  it("fails at max_budget_usd", async () => {
    const result = await agent.run(always(bash("true")), { max_budget_usd: 0.01 });
    failsWith(result, "budget");
    expect(result.cost_usd).to.be.at.least(0.01);
  });

  it("fails at timeout_seconds", async () => {
    failsWith(await agent.run(script(gate()), { timeout_seconds: 1 }), "timeout");
  });

  it("fails as stalled when nothing comes", async () => {
    world.configure({ stall_seconds: 1 });
    failsWith(await agent.run(script(gate())), "stalled");
  });

  for (const signal of ["SIGTERM", "SIGKILL"])
    it(`fails as crashed when someone else sends it ${signal}, and can be continued`, async () => {
      const pause = gate();
      const { task_id, pid } = await agent.call("dispatch_task", { prompt: `REMEMBER ${script(pause)}` });
      await pause.reached;
      await agent.statusWhen(task_id, ({ session_id }) => session_id);
      process.kill(pid, signal);
      failsWith(await agent.wait(task_id), "crashed");
      expect((await agent.followUp(task_id, "go on")).status).to.equal("completed");
      expect(heard(model.lastRequest)).to.include("REMEMBER");
    });

  it("fails a prompt that ran as a command, and works with a space in front", async () => {
    expect(failsWith(await agent.run("/login returns 500"), "no_work")).to.include("one space in front");
    expect((await agent.run(" /login returns 500")).status).to.equal("completed");
  });

  it("completes /compact, which needs no turn", async () => {
    const { task_id } = await agent.run(script(bash("true"), say("done")));
    expect((await agent.followUp(task_id, "/compact")).status).to.equal("completed");
  });
});

describe("a goal", () => {
  withWorld();
  const goal = (...verdicts) => `the tests pass ${model.script([], verdicts)}`;
  const notYet = { ok: false, reason: "two still fail" };
  const met = { ok: true, reason: "all green" };

  it("completes once the evaluator finds it met", async () => {
    const condition = goal(notYet, met);
    const result = await agent.pursue(condition);
    expect(result).to.deep.include({
      status: "completed",
      goal: { condition, verdict: "met", reason: "all green" },
    });
    expect(await agent.logs(result.task_id)).to.include("goal not met yet: two still fail");
    expect(await agent.followUp(result.task_id, "thanks"))
      .to.include({ status: "completed" })
      .and.not.have.property("goal");
  });

  it("finds the verdict under CLAUDE_CONFIG_DIR, and for a prompt that is a /goal", async () => {
    const elsewhere = await world.connect({
      env: { CLAUDE_CONFIG_DIR: world.mkdir(`${world.root}/config`) },
    });
    expect((await elsewhere.run(`/goal ${goal(met)}`)).goal.verdict).to.equal("met");
  });

  it("is unknown when the transcript cannot be read, and then only a check completes it", async () => {
    world.sh("mkdir -p ~/.claude && touch ~/.claude/projects");
    const unchecked = await agent.pursue(goal(met));
    failsWith(unchecked, "goal_not_met");
    const checked = await agent.pursue(goal(met), { verify: "true" });
    expect([unchecked.goal.verdict, checked.goal.verdict, checked.status]).to.eql([
      "unknown",
      "unknown",
      "completed",
    ]);
    const again = await agent.call("verify_task", { task_id: unchecked.task_id, verify: "true" });
    expect((await agent.wait(again.task_id)).status).to.equal("completed");
  });

  it("fails when the evaluator never answers", async () => {
    const result = await agent.pursue(goal(reject(400, "invalid_request_error")));
    failsWith(result, "goal_not_met");
    expect(result.goal.verdict).to.equal("not_met");
  });

  it("reports the new verdict of a follow-up after max_turns", async () => {
    const first = await agent.pursue(`done ${model.script(Array(2).fill(bash("true")), [met])}`, {
      max_turns: 1,
    });
    failsWith(first, "max_turns");
    expect(first.goal.verdict).to.equal("not_met");
    expect((await agent.followUp(first.task_id, "go on", { max_turns: 9 })).goal.verdict).to.equal("met");
  });

  it("is unavailable with hooks off", async () => {
    world.claudeSettings({ disableAllHooks: true });
    expect(failsWith(await agent.pursue(goal(met)), "goal_unavailable")).to.include("verify");
  });

  it("refuses a condition that would clear the goal, and one that is too long", async () => {
    for (const condition of [" Clear ", "STOP", "x".repeat(4001)])
      expect((await agent.refusal("dispatch_goal", { goal: condition })).code).to.equal("invalid_argument");
  });

  if (isCurrentCli)
    for (const [ending, verdicts, verdict] of [
      ["ended by its own turn cap", [{ ok: true, unfinished: true, reason: "20 turns" }], "not_met"],
      ["judged impossible", [{ ok: false, impossible: true, reason: "no such file" }], "impossible"],
      ["given up after nine refusals", Array(9).fill(notYet), "not_met"],
    ])
      it(`fails one that was ${ending}, and a follow-up gets its own verdict`, async () => {
        const first = await agent.pursue(goal(...verdicts, ...verdicts, met));
        failsWith(first, "goal_not_met");
        expect(first.goal.verdict).to.equal(verdict);
        const second = await agent.followUp(first.task_id, "TRY-HARDER");
        expect([second.status, second.goal.verdict]).to.eql(["failed", verdict]);
        expect(heard(model.lastRequest)).to.include("TRY-HARDER");
        const third = await agent.followUp(first.task_id, "once more");
        expect([third.status, third.goal.verdict]).to.eql(["completed", "met"]);
      });
  else
    it("warns that this older CLI's verdicts are less exact, and gives up where it would not", async () => {
      failsWith(await agent.pursue(goal(notYet)), "goal_not_met");
      expect((await agent.pursue(goal(met))).warnings[0]).to.match(/turn cap.*claude update/);
    });
});

describe("output_schema", () => {
  withWorld();
  const output_schema = {
    $schema: "https://json-schema.org/draft/2020-12/schema",
    type: "object",
    properties: { count: { type: "integer" } },
    required: ["count"],
  };

  for (const limits of [{}, { allowed_tools: [] }, { permission: "read_only" }])
    it(`returns structured_output with ${JSON.stringify(limits)}`, async () => {
      const result = await agent.run(script(use("StructuredOutput", { count: 3 })), {
        output_schema,
        ...limits,
      });
      expect(result).to.deep.include({ status: "completed", structured_output: { count: 3 } });
    });

  it("fails a task that ends without the output", async () => {
    failsWith(await agent.run("hello", { output_schema }), "no_output");
  });

  it("refuses a schema that is not valid, or not of an object", async () => {
    for (const schema of [
      { type: "objekt" },
      { type: "object", required: "count" },
      { $ref: "#/missing" },
      { type: "array" },
    ])
      expect(
        (await agent.refusal("dispatch_task", { prompt: "x", output_schema: schema })).message,
      ).to.include("output_schema");
  });
});

describe("as root", () => {
  before(function () {
    if (!isRoot) this.skip();
  });
  withWorld({ asRoot: true });

  it("says what to do when the CLI will not skip prompts, and that works", async () => {
    expect(failsWith(await agent.run("hello"), "not_permitted")).to.include("allowed_tools");
    for (const limits of [{ allowed_tools: ["Bash"] }, { permission: "ask" }, { permission: "read_only" }])
      expect((await agent.run(script(bash("ls")), limits)).status).to.equal("completed");
  });
});
