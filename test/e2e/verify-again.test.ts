import { expect } from "chai";
import { acts, agent, withWorld, world } from "../support/each.js";
import { until } from "../support/until.js";

const doing = (shell, result = "done") => acts({ shell }, { result });
const isolated = (shell, options) =>
  agent.run(doing(shell, "The report."), { isolation: "worktree", verify_retries: 0, ...options });
const verifyAgain = async (task_id, verify = undefined) =>
  agent.wait((await agent.call("verify_task", { task_id, verify })).task_id);

describe("a failed check", () => {
  withWorld({ standIn: true });

  it("gives the failing part first, to the caller and the retry, and keeps the whole on disk", async () => {
    const verify = "echo 'not ok 1 - parses a leap day'; seq -f 'ok %g - passes' 2 3000; exit 1";
    const { verification, result } = await agent.run("hello", { verify, verify_retries: 1 });
    expect(verification.output)
      .to.match(/^not ok 1 - parses a leap day\n[^]*ok 3000 - passes$/)
      .and.have.length.at.most(4000);
    expect(result).to.include("Its output:\nnot ok 1 - parses a leap day");
    expect(world.read(verification.log).trimEnd().split("\n")).to.have.length(3000);
  });

  it("costs no retry when four tasks' tests want one port", async () => {
    // The first to get the port holds it until all have tried, so three fail for certain.
    world.repo({
      "test.cjs": `const fs = require("fs"), shared = process.env.TMPDIR;
        const tried = () => fs.appendFileSync(shared + "/tries", "x");
        const server = require("net").createServer().on("error", () => (tried(), process.exit(1)));
        // One that fails asks to run alone, and a check that had not begun would wait behind that.
        fs.appendFileSync(shared + "/begun", "x");
        while (fs.statSync(shared + "/begun").size < 4) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
        server.listen(Number(process.argv[2]), "127.0.0.1", () => {
          tried();
          setInterval(() => fs.statSync(shared + "/tries").size >= 4 && process.exit(0), 20);
        });`,
    });
    const port = world.sh(
      `node -e 'const s = net.createServer().listen(0, "127.0.0.1", () => (console.log(s.address().port + ""), s.close()))'`,
    );
    const options = { isolation: "worktree", verify: `node test.cjs ${port}` };
    const results = await Promise.all([1, 2, 3, 4].map((n) => agent.run(doing(`touch ${n}`), options)));
    for (const { status, num_turns, verification } of results)
      expect([status, num_turns, verification.attempts]).to.eql(["completed", 1, 1]);
    expect(results.filter(({ verification }) => verification.flaky)).to.have.length(3);
  });
});

describe("verify_task", () => {
  withWorld({ standIn: true, prepare: () => world.repo() });

  it("clears a failure with no model, and starts what it blocked with the subagent's report", async () => {
    const failed = await isolated("echo new > b.txt", { verify: 'test -e "$TMPDIR/up"' });
    const blocked = await agent.start("Go on.", { after: [failed.task_id], isolation: "worktree" });
    expect((await agent.wait(blocked)).status).to.equal("blocked");
    expect((await verifyAgain(failed.task_id)).error.code).to.equal("verify_failed");

    world.write(`${world.env.TMPDIR}/up`, "");
    const cleared = await verifyAgain(failed.task_id);
    expect(cleared).to.include({ status: "completed" }).and.not.have.any.keys("num_turns", "warnings");
    expect(cleared.verification).to.include({ passed: true, flaky: true });
    const released = await agent.wait(blocked);
    expect(released.result).to.include("The report.").and.include("It changed: b.txt");
    expect((await agent.call("merge_task", { task_id: failed.task_id })).files).to.eql(["b.txt"]);
  });

  it("takes another command from the terminal, which a follow-up then keeps", async () => {
    const { task_id } = await isolated("echo new > b.txt", { verify: "no-such-command" });
    expect((await world.cli(["verify", task_id, "false"])).code).to.equal(1);
    const { code, stdout, stderr } = await world.cli(["verify", task_id, "cat b.txt"]);
    expect([code, stdout + stderr]).to.satisfy(([exit, text]) => exit === 0 && text.includes("passed"));
    const next = await agent.followUp(task_id, "More.");
    expect(next).to.include({ status: "completed", result: "heard: More." });
    expect(next.verification).to.include({ output: "new" }).and.not.have.property("flaky");
  });

  it("refuses work that runs, was never finished, or has no check", async () => {
    const task_id = await agent.start(acts({ say: "working" }, { hang: true }), { verify: "true" });
    expect((await agent.refusal("verify_task", { task_id })).code).to.equal("invalid_state");
    await agent.call("stop_task", { task_id });
    expect((await agent.refusal("verify_task", { task_id })).message).to.include("never finished");
    const unchecked = await agent.run("hello");
    expect((await agent.refusal("verify_task", { task_id: unchecked.task_id })).message).to.include(
      "no check",
    );
  });

  it("does not clear a changed protected file", async () => {
    const { task_id } = await isolated("echo x > a.txt", { verify: "true", protect: ["a.txt"] });
    expect((await verifyAgain(task_id)).error.code).to.equal("protected_path");
  });

  it("completes work that was stopped during its check", async () => {
    const task_id = await agent.start("hello", { verify: "touch begun; sleep 600" });
    await until(() => world.read("begun") === "");
    await agent.call("stop_task", { task_id });
    expect((await verifyAgain(task_id, "true")).status).to.equal("completed");
  });
});

describe("a pass", () => {
  withWorld({ standIn: true, prepare: () => world.repo() });
  const edit = (task_id) => world.write(`${world.home}/worktrees/${task_id}/b.txt`, "by hand\n");
  const check = async (task_id) => (await agent.call("get_task_result", { task_id })).verification;

  it("is stale after a hand edit, until it is checked again", async () => {
    const { task_id } = await isolated("echo new > b.txt", { verify: "date +%N > by-product" });
    expect(await check(task_id)).not.to.have.property("stale");
    edit(task_id);
    expect(await check(task_id)).to.include({ passed: true, stale: true });
    const again = await verifyAgain(task_id);
    expect(await check(again.task_id)).to.not.have.any.keys("stale", "flaky");
    expect(await agent.call("merge_task", { task_id })).to.eql({ merged: true, files: ["b.txt"] });
  });

  it("is called stale by a merge that is the first to see the edit", async () => {
    const { task_id } = await isolated("echo new > b.txt", { verify: "true" });
    edit(task_id);
    expect((await agent.call("merge_task", { task_id })).warnings.join()).to.include("stale");
    expect(world.read("b.txt")).to.equal("by hand\n");
  });

  it("comes with a warning if the task could write and changed nothing", async () => {
    const warningsOf = async (shell, options) => (await agent.run(doing(shell), options)).warnings?.join();
    for (const isolation of ["none", "worktree"])
      expect(await warningsOf("true", { verify: "true", isolation })).to.include("changed no file");
    expect(await warningsOf("touch b.txt", { verify: "true" })).to.equal(undefined);
    expect(await warningsOf("true", {})).to.equal(undefined);
    expect(await warningsOf("true", { verify: "true", permission: "read_only" })).to.equal(undefined);
  });
});
