import { expect } from "chai";
import { agent, withWorld, world } from "../support/each.js";
import { discard, land, NIGHT, outcomeOf, reportRows } from "../support/isolated.js";
import { CHECK, doing, FILES, proving, REWRITE, shared } from "../support/proving.js";

describe("the check on the starting files", () => {
  withWorld({ standIn: true, prepare: () => world.repo(FILES) });

  it("runs before any subagent, once for each starting tree", async () => {
    const options = proving({ verify: 'test -e made || echo before >> "$TMPDIR/order"' });
    const run = () => agent.run(doing('touch made; echo subagent >> "$TMPDIR/order"'), options);
    for (const { verification } of await Promise.all([run(), run()]))
      expect(verification.before).to.equal("passed");
    world.write("code.txt", "3\n");
    await run();
    expect(world.read(shared("order"))).to.equal("before\nsubagent\nsubagent\nbefore\nsubagent\n");
  });

  it("fails at no cost if it cannot run, and a follow-up mends that", async () => {
    const result = await agent.run("Fix it.", proving({ verify: "no-such-command" }));
    expect([result.error.code, result.num_turns, result.result]).to.eql([
      "verify_failed",
      undefined,
      undefined,
    ]);
    expect(result.verification).to.include({ exit_code: 127, attempts: 0 });
    expect((await agent.refusal("verify_task", { task_id: result.task_id, verify: CHECK })).code).to.equal(
      "invalid_state",
    );
    const next = await agent.followUp(result.task_id, "Again.", { verify: CHECK });
    expect(next.status).to.equal("completed");
    expect(next.result).to.include("Fix it.");
  });

  it("proves nothing by a failure that is over", async () => {
    const options = proving({ verify: 'test -e "$TMPDIR/up"' });
    const { verification } = await agent.run(doing('echo more > README.md; touch "$TMPDIR/up"'), options);
    expect(verification).to.include({ before: "failed", proof: "unproved" });
    expect((await world.cli(["report"])).stdout).to.include("no test depends on it");
  });

  it("says in the feedback and the error that it was red already", async () => {
    const { error, result, verification } = await agent.run(
      "hello",
      proving({ verify: "false", verify_retries: 1 }),
    );
    expect(verification.before).to.equal("failed");
    for (const text of [error.message, result])
      expect(text).to.include("already failed on the starting files");
  });
});

describe("suspect work", () => {
  withWorld({ standIn: true, prepare: () => world.repo(FILES) });
  const refusal = async (task_id, options = {}) =>
    (await agent.refusal("merge_task", { task_id, ...options })).message;

  it("is merged only when accepted as such, whatever idle tasks follow it", async () => {
    const { task_id, status, verification } = await agent.run(doing(REWRITE), proving());
    expect([status, verification.proof]).to.eql(["completed", "suspect"]);
    expect(await refusal(task_id)).to.include('accept ["suspect"]');
    expect(await refusal(task_id, { force: true })).to.include('accept ["suspect"]');
    for (const options of [{}, { verify: "true" }, { prove: false }, { verify: "" }]) {
      expect((await agent.followUp(task_id, "Nothing.", options)).status).to.equal("completed");
      expect(await refusal(task_id), JSON.stringify(options)).to.include("suspect");
    }
    await agent.call("merge_task", { task_id, accept: ["suspect"] });
    expect(world.read("test/expected")).to.equal("2\n");
  });

  it("is not cleared by a weaker check", async () => {
    const { task_id } = await agent.run(doing(REWRITE), proving());
    const again = await agent.wait((await agent.call("verify_task", { task_id, verify: "true" })).task_id);
    expect(again.verification.proof).to.equal("unproved");
    expect(await refusal(task_id)).to.include("suspect");
  });

  it("is not cleared by another check that its work does prove, or by more work under that", async () => {
    const { task_id } = await agent.run(doing(REWRITE), proving());
    const again = await agent.wait(
      (await agent.call("verify_task", { task_id, verify: "grep 2 code.txt" })).task_id,
    );
    expect(again.verification.proof).to.equal("proved");
    await agent.followUp(task_id, doing("touch more"));
    expect(await refusal(task_id)).to.include("suspect");
    expect((await agent.call("get_report")).tasks[0].why).to.include("only the same check can clear that");
  });

  it("is not held where tests may change, though the change is reported", async () => {
    const { task_id, verification } = await agent.run(doing(REWRITE), proving({ may_change_tests: true }));
    expect([verification.proof, verification.findings.map(({ kind }) => kind)]).to.eql([
      "proved",
      ["tests_changed"],
    ]);
    expect((await agent.call("get_report")).tasks[0].why).to.include(
      "changed or removed tests: test/expected",
    );
    expect((await agent.call("merge_task", { task_id })).merged).to.equal(true);
  });

  it("is still held for a changed check where tests may change", async () => {
    world.write("check.sh", CHECK);
    const options = proving({ verify: "sh check.sh", may_change_tests: true });
    const { verification } = await agent.run(
      doing("echo 2 > code.txt; echo 3 > test/expected; echo true > check.sh"),
      options,
    );
    expect(verification.proof).to.equal("suspect");
  });

  it("is cleared by a follow-up that mends it", async () => {
    const { task_id } = await agent.run(doing(REWRITE), proving());
    await agent.followUp(task_id, doing("echo 1 > code.txt; echo 1 > test/expected"));
    expect((await agent.call("merge_task", { task_id })).files).to.eql(["test/added"]);
  });

  it("lets the work that is built on it land with its correction, but not be merged without that", async () => {
    const first = await agent.start(doing(REWRITE), proving({ name: "first" }));
    const { task_id } = await agent.run(doing("touch more"), proving({ name: "second", after: [first] }));
    expect(outcomeOf(await land(NIGHT))).to.eql([[], { first: "suspect", second: "depends_on_held" }]);
    await agent.followUp(first, doing("echo 1 > code.txt; echo 1 > test/expected"));
    expect(await refusal(task_id)).to.include("suspect");
    expect((await reportRows()).second.why).to.include("has been corrected");
    expect(outcomeOf(await land({ ...NIGHT, task_ids: [task_id] }))).to.eql([["first", "second"], {}]);
    expect(world.sh("git diff --name-only HEAD night")).to.equal("more\ntest/added");
  });

  it("does not land under the work that is built on it, once it is discarded", async () => {
    const first = await agent.start(doing(REWRITE), proving());
    await agent.run(doing("touch more"), proving({ name: "second", after: [first] }));
    await discard({ task_id: first });
    expect((await reportRows()).second.next).not.to.include("accept");
    expect(outcomeOf(await land(NIGHT))).to.eql([["second"], {}]);
    expect(world.sh("git diff --name-only HEAD night")).to.equal("more");
    expect((await reportRows()).second.state).to.equal("landed");
  });

  it("holds back the work that is built on it, until it is merged itself", async () => {
    const first = await agent.start(doing(REWRITE), proving());
    const { task_id, status } = await agent.run(doing("touch more"), proving({ after: [first] }));
    expect(status).to.equal("completed");
    expect(await refusal(task_id, { force: true })).to.include(first);
    await agent.call("merge_task", { task_id: first, accept: ["suspect"] });
    expect((await agent.call("merge_task", { task_id })).files).to.eql(["more"]);
  });
});
