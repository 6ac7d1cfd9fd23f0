import { expect } from "chai";
import { readFileSync } from "node:fs";
import { acts, agent, withWorld, world } from "../support/each.js";
import {
  completed,
  folderOf,
  ISOLATED,
  item,
  merge,
  outcomeOf,
  pause,
  planned,
  project,
  reportRows,
  running,
  work,
  workOn,
} from "../support/isolated.js";
import { CHECKOUT } from "../support/programs.js";
import { until } from "../support/until.js";

const FAILS = { verify: "echo the reason; false", verify_retries: 0 };
const HANGS = acts({ hang: true });
const ASKS = acts(
  {
    emit: {
      type: "control_request",
      request_id: "r",
      request: { subtype: "can_use_tool", tool_name: "Bash", input: {} },
    },
  },
  { hang: true },
);
const dispatch = (tasks, more = {}) =>
  agent.call("dispatch_parallel", { tasks, defaults: ISOLATED, ...more });

describe("around a plan", () => {
  withWorld({ standIn: true, prepare: project });

  describe("base", () => {
    it("keeps what the user types, and where they switch, from a task that waits", async () => {
      world.write("before", "");
      const first = pause();
      const tasks = [
        item("first", first.command),
        item("pinned", "test -e before; test ! -e typed", { after: ["first"] }),
      ];
      await dispatch(tasks, { land: {} });
      const loose = await agent.start(running("test -e typed"), { ...ISOLATED, after: ["first"] });
      await until(first.isReached);
      world.sh("git switch -qc other; rm before; touch typed; git gc -q --prune=now");
      first.open();
      for (const id of ["pinned", loose]) completed(await agent.wait(id));
    });

    it("may be a revision, and is refused if it is none", async () => {
      world.sh("git tag old; touch new; git add new; git commit -qm new; touch typed");
      await work("test ! -e new; test ! -e typed", { base: "old" });
      const refusal = await agent.refusal("dispatch_task", { prompt: "p", ...ISOLATED, base: "nowhere" });
      expect(refusal.code).to.equal("invalid_argument");
    });
  });

  it("a reviewer is told between which commits the work lies, and has nothing to merge", async () => {
    world.write("typed", "");
    const author = await work("touch x; git add x; git commit -qm x; touch y", { name: "author" });
    await workOn(author, "touch z");
    const review = await agent.run("Review it.", { ...ISOLATED, name: "review", after: ["author"] });
    const [, range] = /git diff (\w+ \w+)/.exec(review.result);
    expect(world.sh(`git diff --name-only ${range}`)).to.equal("x\ny\nz");
    const { tasks } = await agent.call("list_tasks");
    expect([review.unmerged, tasks.find(({ name }) => name === "review").unmerged]).to.eql([
      undefined,
      undefined,
    ]);
    expect((await reportRows()).review.state).to.equal("done");
  });

  describe("the report", () => {
    it("has a row for each conversation, with what needs someone first", async () => {
      await dispatch([
        item("done", "true"),
        item("landed", "touch l"),
        item("ready", "seq 3 > r; sed -i 1d a.txt"),
        item("look", "touch s", { verify: "true" }),
        item("failed", "touch f", { ...FAILS, verify: "seq -f 'ok %g' 99; echo not ok: the reason; false" }),
        item("waiting", "true", { after: ["failed"] }),
      ]);
      await agent.call("wait_for_tasks");
      await merge({ task_id: "landed" });
      world.write(`${folderOf(await agent.wait("look"))}/s`, "by hand");
      await dispatch([
        { name: "working", prompt: HANGS },
        { name: "needs_input", prompt: ASKS, permission: "ask" },
      ]);
      await agent.wait("needs_input");
      const { tasks } = await agent.call("get_report");
      const order = ["needs_input", "failed", "look", "ready", "working", "waiting", "landed", "done"];
      expect(tasks.map(({ name, state }) => [name, state])).to.eql(order.map((state) => [state, state]));
      expect(tasks[1].why).to.match(/^verify_failed: seq .* exited with 1: not ok: the reason\./);
      expect(tasks[1].next).to.equal("send_instruction");
      expect(tasks[2].next).to.equal("verify_task");
      expect(tasks[3]).to.include({
        next: `land_tasks with task_ids ["${tasks[3].task_id}"]`,
        files: 2,
        added: 3,
        removed: 1,
      });
      expect((await agent.call("get_report", { offset: 6 })).tasks).to.eql(tasks.slice(6));
      expect(await reportRows({ since: "2999-01-01" })).to.have.keys("needs_input", "working", "waiting");
      expect((await agent.refusal("get_report", { since: "lately" })).code).to.equal("invalid_argument");
    });

    it("counts no failure that a follow-up and another landing repaired", async () => {
      const verify = { verify: "test -e mended", verify_retries: 0 };
      const tasks = [{ name: "x", prompt: acts({ file: ["x", ""] }, { result: "done" }), ...verify }];
      expect(outcomeOf(await planned(tasks, { branch: "night" }))).to.eql([[], { x: "unfinished" }]);
      const again = await agent.followUp("x", acts({ file: ["mended", ""] }, { result: "done" }));
      expect((await reportRows()).x).to.include({ task_id: again.task_id, state: "ready", files: 2 });
      const { code, stdout, stderr } = await world.cli(["land", "x", "--branch", "night"]);
      expect([code, /landed +\w{10} x/.test(stdout + stderr)], stdout + stderr).to.eql([0, true]);
      const printed = (await world.cli(["report"])).stdout;
      expect(printed)
        .to.match(/landed +x +2 files/)
        .and.not.match(/ failed /);
    });

    it("is the first call in the Cursor rule", () =>
      expect(readFileSync(`${CHECKOUT}/.cursor/rules/claude-orchestrator.mdc`, "utf8")).to.match(
        /get_report.*first|first.*get_report/,
      ));
  });

  it("a name stands for the newest task of the project's newest conversation of that name", async () => {
    await work("touch old", { name: "Same" });
    const first = await work("touch new", { name: "Same" });
    const again = await workOn({ task_id: "Same" }, "test -e new");
    expect(again.name).to.equal("Same");
    expect(await agent.status("Same")).to.include({ task_id: again.task_id, resumed_from: first.task_id });
    const stranger = await world.connect({ cwd: world.mkdir(`${world.root}/elsewhere`) });
    expect((await stranger.refusal("get_task_result", { task_id: "Same" })).code).to.equal("unknown_task");
    expect((await merge({ task_id: "Same" })).files).to.eql(["new"]);
  });

  it("a wait that times out sends a result once, and one for any waits on beside a blocked task", async () => {
    await dispatch([
      item("bad", "true", FAILS),
      item("blocked", "true", { after: ["bad"] }),
      { name: "slow", prompt: HANGS },
    ]);
    await agent.statusWhen("blocked", ({ status }) => status === "blocked");
    const wait = (task_ids, until) => agent.call("wait_for_tasks", { task_ids, until, timeout_seconds: 0.1 });
    expect((await wait(["bad", "slow"])).tasks[0].verification.output).to.equal("the reason");
    expect((await wait(["bad", "slow"])).tasks[0]).to.have.keys("task_id", "status", "name", "reported");
    expect((await wait(["blocked", "slow"], "any")).timed_out).to.equal(true);
  });

  describe("the terminal", () => {
    const planFile = (plan) => world.write(`${world.root}/plan.jsonc`, JSON.stringify(plan));

    it("shows a failure's output and offers no merge of it, and the whole prompt", async () => {
      const prompt = `${"A long prompt. ".repeat(200)}The end.`;
      await dispatch([{ name: "bad", prompt, ...FAILS, setup: "true" }, item("worse", "touch x", FAILS)]);
      const { code, stdout } = await world.cli(["wait", "worse", "bad"]);
      expect(code).to.equal(1);
      expect(stdout)
        .to.include("the reason")
        .and.not.match(/undefined|orchestrator merge/);
      expect((await world.cli(["show", "bad"])).stdout).to.match(/prompt +A long prompt[^]*The end\./);
      expect(JSON.parse((await world.cli(["show", "bad", "--json"])).stdout)).to.include({
        prompt,
        name: "bad",
      });
    });

    it("runs a plan without a landing to its outcome, and prints only that plan's report", async () => {
      await work("true", { name: "earlier" });
      const good = await world.cli(["run", "--plan", planFile({ tasks: [item("a", "true")] }), "--json"]);
      expect([good.code, JSON.parse(good.stdout).tasks.map(({ name }) => name)]).to.eql([0, ["a"]]);
      const tasks = [item("b", "true", FAILS), item("c", "true", { after: ["b"] })];
      const bad = await world.cli(["run", "--plan", planFile({ tasks })]);
      expect([bad.code, /failed +b[^]*waiting +c/.test(bad.stdout)], bad.stdout).to.eql([1, true]);
    });

    it("fails a plan whose landing is whole but of which another task failed", async () => {
      const tasks = [item("a", "touch a"), item("b", "true", { ...FAILS, isolation: "none" })];
      const { code, stdout } = await world.cli([
        "run",
        "--plan",
        planFile({ tasks, land: { branch: "night" } }),
      ]);
      expect([code, /failed +b/.test(stdout)], stdout).to.eql([1, true]);
    });

    it("follows a plan through the death of the daemon", async () => {
      const check = pause();
      const plan = { tasks: [item("a", "touch a")], land: { branch: "night", verify: check.command } };
      const { done } = world.start(["run", "--plan", planFile(plan)]);
      await until(check.isReached);
      await world.killDaemon();
      check.open();
      const { code, stdout, stderr } = await done;
      expect([code, /landed +a/.test(stdout)], stderr).to.eql([0, true]);
    });

    it("draws a live line for each task on a terminal", async () => {
      const go = `${world.root}/go`;
      const tasks = [
        { name: "a", prompt: acts({ say: "thinking hard" }, { waitFor: go }, { result: "done" }) },
      ];
      const command = `stty cols 100 rows 30; node ${world.entry} run --plan ${planFile({ tasks })}`;
      const terminal = world.launch("script", ["-qec", command, "/dev/null"], {
        input: null,
        env: { NO_COLOR: "1" },
      });
      await until(() => /running +a +.*thinking hard/.test(terminal.stdout));
      world.write(go, "");
      const { code, stdout } = await terminal.done;
      expect([code, stdout.split("\x1b[1A\x1b[J").at(-1)].join()).to.match(/^0,\w+ +completed +a/);
    });

    it("refuses a plan that cannot be read", async () => {
      const { code, stderr } = await world.cli(["run", "--plan", planFile([])]);
      expect([code, stderr.includes("must be an object")]).to.eql([2, true]);
    });
  });
});
