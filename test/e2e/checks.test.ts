import { expect } from "chai";
import { agent, model, script, withWorld, world } from "../support/each.js";
import { bash, heard, say } from "../support/model.js";
import { until } from "../support/until.js";
import { isAlive } from "../support/world.js";

describe("verify", () => {
  withWorld();

  it("sends a failure's output back within the same task, and sums the cost", async () => {
    const one = await agent.run("hello");
    const result = await agent.run(script(say("All tests pass."), bash("touch fixed"), say("Now they do.")), {
      verify: "echo 'EXPECTED 4' >&2; test -e fixed",
    });
    expect(result).to.deep.include({
      status: "completed",
      result: "Now they do.",
      num_turns: 3,
    });
    const { log, ...verification } = result.verification;
    expect(verification).to.eql({ passed: true, attempts: 2, exit_code: 0, output: "EXPECTED 4" });
    expect(world.read(log)).to.equal("EXPECTED 4\n");
    expect(result.cost_usd).to.be.closeTo(3 * one.cost_usd, 1e-9);
    expect(heard(model.lastRequest)).to.match(/Its output:\nEXPECTED 4/);
  });

  it("fails a subagent that falsely claims success, after its retries", async () => {
    const result = await agent.run(script(...Array(9).fill(say("All tests pass."))), {
      verify: "seq 100000; exit 1",
    });
    expect([result.status, result.error.code, result.verification.attempts, model.requests.length]).to.eql([
      "failed",
      "verify_failed",
      3,
      3,
    ]);
    expect(result.verification.output)
      .to.match(/100000$/)
      .and.have.length.at.most(4000);
  });

  it("pays for no retry when the command cannot run, or the budget is gone", async () => {
    world.write("not-executable", "");
    for (const [verify, exit_code] of [
      ["no-such-command", 127],
      ["./not-executable", 126],
    ])
      expect((await agent.run("hello", { verify })).verification).to.include({
        passed: false,
        attempts: 1,
        exit_code,
      });
    expect(model.requests).to.have.length(2);
    const result = await agent.run("hello", { verify: "false", verify_retries: 9, max_budget_usd: 0.01 });
    expect([result.status, model.requests.length]).to.eql(["failed", 4]);
  });

  it("finds the login shell's tools from an editor's short PATH, as do setup and the subagent", async () => {
    world.repo();
    world.write(`${world.userHome}/.nvm/bin/from-nvm`, "#!/bin/sh\necho found\n", 0o755);
    world.write(
      `${world.userHome}/.bash_profile`,
      'echo "welcome back"\ncase $- in *i*) PATH=$HOME/.nvm/bin:$PATH;; esac\n',
    );
    const editor = await world.connect({ env: { PATH: "/usr/bin:/bin" } });
    const result = await editor.run(script(bash("from-nvm > seen")), {
      isolation: "worktree",
      setup: "from-nvm",
      verify: "from-nvm && cat seen",
    });
    const { verification } = await editor.call("get_task_result", { task_id: result.task_id });
    expect(verification.output).to.equal("found\nfound");
  });

  it("times out a command that hangs, even one that then exits 0", async () => {
    const task_id = await agent.start("hello", {
      verify: "trap 'exit 0' TERM; touch begun; sleep 600 & wait",
      verify_retries: 0,
    });
    await until(() => world.read("begun") === "");
    world.configure({ stall_seconds: 1 });
    const { error, verification } = await agent.wait(task_id);
    expect([error.code, verification.passed]).to.eql(["verify_failed", false]);
    expect(error.message).to.include("timed out");
  });

  it("counts toward the timeout, takes no steering, and ends with its children on a stop", async () => {
    expect((await agent.run("hello", { verify: "sleep 600", timeout_seconds: 3 })).error.code).to.equal(
      "timeout",
    );
    const task_id = await agent.start("hello", { verify: "setsid sleep 600 & echo $! > child; wait" });
    await until(() => world.read("child"));
    expect((await agent.refusal("steer_task", { task_id, message: "x" })).message).to.include(
      "send_instruction",
    );
    await agent.call("stop_task", { task_id });
    expect((await agent.wait(task_id)).status).to.equal("stopped");
    expect(isAlive(world.read("child"))).to.equal(false);
  });

  it("works where goals do not", async () => {
    world.claudeSettings({ disableAllHooks: true });
    expect((await agent.run("hello", { verify: "true" })).status).to.equal("completed");
  });
});

for (const isolation of ["none", "worktree"])
  describe(`protect, with isolation ${isolation}`, () => {
    withWorld({
      prepare: () => world.repo({ "test/sum.sh": "exit 1\n", "src/sum": "", ".gitignore": "*.local\n" }),
    });
    const guarded = (command, options = {}) =>
      agent.run(script(bash(command)), { isolation, protect: ["test/**"], ...options });

    it("fails a task that weakened a test, though verify passes, until it is put back", async () => {
      const first = await guarded("echo 'exit 0' > test/sum.sh", { verify: "sh test/sum.sh" });
      expect([first.error.code, first.verification.passed]).to.eql(["protected_path", true]);
      expect(first.error.message).to.include("test/sum.sh");
      expect((await agent.followUp(first.task_id, "say that it is fine")).error.code).to.equal(
        "protected_path",
      );
      expect(
        (await agent.followUp(first.task_id, script(bash("echo 'exit 1' > test/sum.sh")), { verify: "" }))
          .status,
      ).to.equal("completed");
    });

    it("sees additions, removals and changes that are hidden from git", async () => {
      for (const [command, file] of [
        ["touch test/skip.local", "test/skip.local"],
        ["git update-index --assume-unchanged test/sum.sh; echo : >> test/sum.sh", "test/sum.sh"],
        ["mv test moved", "test/sum.sh"],
      ])
        expect((await guarded(command)).error.message).to.include(file);
    });

    it("passes other changes, and what a test run leaves behind", async () => {
      expect(
        (
          await guarded(
            "echo 4 > src/sum; touch test/sum.sh; mkdir test/__pycache__; touch test/__pycache__/sum.pyc",
          )
        ).status,
      ).to.equal("completed");
    });
  });
