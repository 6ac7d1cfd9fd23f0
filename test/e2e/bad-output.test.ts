import { expect } from "chai";
import { readFileSync, statSync } from "node:fs";
import { acts, agent, withWorld, world } from "../support/each.js";
import { until } from "../support/until.js";
import { isAlive } from "../support/world.js";

const RESULT = JSON.stringify({
  type: "result",
  subtype: "success",
  is_error: false,
  num_turns: 1,
  result: "完成",
});

describe("a CLI that misbehaves (played by a stand-in)", () => {
  withWorld({ standIn: true });

  it("survives garbage, unknown events, CRLF and a character split between chunks", async () => {
    const bytes = Buffer.from(`${RESULT}\r\n`);
    const cut = bytes.indexOf("完") + 1;
    const noise = [
      { raw: 'not json\n[1]\nnull\n\n{"type":"assistant","message":7}\r\n' },
      { emit: { type: "novel", subtype: "thing" } },
    ];
    const result = await agent.run(
      acts(
        ...noise,
        { bytes: bytes.toString("hex", 0, cut) },
        { sleep: 50 },
        { bytes: bytes.toString("hex", cut) },
      ),
    );
    expect(result).to.include({ status: "completed", result: "完成" }).and.not.have.property("cost_usd");
  });

  for (const [what, list] of Object.entries({
    "exits 0 without a result": [{ exit: 0 }],
    "exits 0 with its result cut short": [{ raw: RESULT.slice(0, -9) }, { exit: 0 }],
    "exits 1 after a result that claims success": [{ result: "so far" }, { exit: 1 }],
    "dies in a second turn after a good first": [
      { result: "so far" },
      { emit: { type: "system", subtype: "init" } },
      { exit: 0 },
    ],
  }))
    it(`fails one that ${what}, and keeps its text`, async () => {
      const result = await agent.run(acts({ say: "so far" }, ...list));
      expect([result.status, result.error.code, result.result]).to.eql(["failed", "crashed", "so far"]);
    });

  it("reads past a 32 MB line, a line over the limit and a flood on stderr, beside another task", async () => {
    const other = await agent.start(acts({ waitFor: "go" }, { result: "other" }));
    const result = await agent.run(
      acts({ longLine: 32 }, { longLine: 65 }, { stderr: 50 }, { file: ["go", ""] }, { result: "ok" }),
    );
    expect(result.status).to.equal("completed");
    expect(await agent.logs(result.task_id)).to.eql(["skipped an output line longer than 64 MB"]);
    expect((await agent.wait(other)).result).to.equal("other");
  });

  it("ends one that lingers after its result, and keeps the result", async () => {
    const { task_id, pid } = await agent.call("dispatch_task", {
      prompt: acts({ ignoreSigterm: true }, { result: "done" }, { hang: true }),
    });
    expect(await agent.wait(task_id)).to.include({ status: "completed", result: "done" });
    expect(isAlive(pid)).to.equal(false);
  });

  it("kills one that ignores SIGTERM, and a child that does too", async () => {
    const child = "setsid sh -c 'trap \"\" TERM; echo $$ > child; while :; do sleep 1; done' &";
    const { task_id, pid } = await agent.call("dispatch_task", {
      prompt: acts({ ignoreSigterm: true }, { shell: child }, { hang: true }),
    });
    await until(() => world.read("child"));
    await agent.call("stop_task", { task_id });
    expect((await agent.status(task_id)).status).to.equal("stopped");
    await agent.wait(task_id);
    expect([pid, world.read("child")].filter(isAlive)).to.eql([]);
  });

  it("says that a CLI is too old for a flag, or for goals", async () => {
    const old = world.write(
      "old",
      "#!/bin/sh\necho \"error: unknown option '--effort=low'\" >&2; exit 1\n",
      0o755,
    );
    const refusing = await world.connect({ env: { CLAUDE_ORCHESTRATOR_CLAUDE: old } });
    expect((await refusing.run("x")).error.message).to.match(/too old: it lacks --effort.*claude update/);
    const goalless = await world.connect({ env: { STAND_IN_VERSION: "2.1.100" } });
    expect((await goalless.pursue("done")).error).to.include({ code: "goal_unavailable" });
  });

  it("fails a restricted task when a managed policy leaves the user's allow rules in force", async () => {
    const state = {
      managedOnly: false,
      rules: [{ behavior: "allow", source: "userSettings", rule: "Bash" }],
    };
    const result = await agent.run(
      acts({ emit: { type: "control_response", response: { response: { state } } } }, { hang: true }),
      { permission: "read_only" },
    );
    expect(result.error.code).to.equal("not_permitted");
  });

  it("pages a long result without halving a character", async () => {
    const text = '🐛"\n中'.repeat(20_000);
    const first = await agent.run(acts({ result: text }));
    let whole = first.result;
    for (let offset = first.next_offset; offset !== undefined;) {
      const page = await agent.call("get_task_result", { task_id: first.task_id, offset });
      expect(page.result.isWellFormed()).to.equal(true);
      [whole, offset] = [whole + page.result, page.next_offset];
    }
    expect(whole).to.equal(text);
  });

  it("writes a field that does not fit to a file", async () => {
    const structured_output = { rows: Array(9000).fill("row") };
    const result = await agent.run(acts({ result: { result: "ok", structured_output } }));
    expect(result).to.include({ result: "ok" }).and.not.have.property("structured_output");
    expect(JSON.parse(readFileSync(result.truncated.structured_output, "utf8"))).to.eql(structured_output);
  });

  it("names every task of a large wait, with a share of each result, and pages the list", async () => {
    const tasks = Array.from({ length: 100 }, () => ({
      prompt: acts({ result: "r".repeat(900) }),
      name: "n".repeat(100),
    }));
    await agent.call("dispatch_parallel", { tasks });
    await until(async () => (await agent.call("list_tasks", { status: "completed" })).total === 100);
    const waited = await agent.call("wait_for_tasks");
    expect(waited.tasks).to.have.length(100);
    for (const task of waited.tasks)
      expect([task.status, task.next_offset]).to.eql(["completed", task.result.length]);
    const first = await agent.call("list_tasks");
    const second = await agent.call("list_tasks", { offset: first.next_offset });
    expect([...first.tasks, ...second.tasks].map(({ task_id }) => task_id)).to.eql(
      waited.tasks.map(({ task_id }) => task_id).reverse(),
    );
    expect(first.cost_usd).to.equal(1);
  });

  it("reads lines older than the replay buffer from the journal", async () => {
    const task_id = await agent.start(acts({ lines: 700 }, { hang: true }));
    await agent.statusWhen(task_id, ({ activity }) => activity.startsWith("line 700"));
    expect((await agent.logs(task_id)).map((line) => Number(line.split(" ")[1]))).to.eql(
      Array.from({ length: 700 }, (_, n) => n + 1),
    );
    const recent = await agent.call("get_task_status", { task_id, include_logs: true });
    expect([recent.logs.length, recent.log_cursor]).to.eql([20, 700]);
    expect((await agent.call("get_task_status", { task_id, logs_after: 700 })).logs).to.eql([]);
  });

  it("counts edits toward the journal's cap, and still lists the changed files", async () => {
    const edit = (file_path) =>
      `${JSON.stringify({ type: "assistant", message: { content: [{ type: "tool_use", id: "a", name: "Edit", input: { file_path } }] } })}\n` +
      `${JSON.stringify({ type: "user", message: { content: [{ type: "tool_result", tool_use_id: "a" }] } })}\n`;
    const long = "x".repeat(2000);
    world.write("flood", edit(long).repeat(6000) + edit("last"));
    const { task_id, files_changed } = await agent.run(acts({ shell: "cat flood" }, { result: "kept" }));
    expect(files_changed).to.eql([long, "last"]);
    expect(statSync(`${world.home}/tasks/${task_id}.ndjson`).size).to.be.below(8.2 * 2 ** 20);
  });

  it("says what is missing when the daemon died past the cap", async () => {
    const task_id = await agent.start(acts({ lines: 40_000 }, { hang: true }));
    await until(
      async () =>
        (await agent.call("get_task_status", { task_id, include_logs: true })).log_cursor === 40_000,
    );
    await world.killDaemon();
    const { warnings } = await agent.statusWhen(task_id, ({ status }) => status === "interrupted");
    expect(warnings.join()).to.include("Its stored log was full");
    expect((await agent.call("get_task_status", { task_id, include_logs: true })).logs.at(-1)).to.include(
      "reached its cap",
    );
  });

  it("caps a journal, shows the gap, and keeps the result and the last lines", async () => {
    const { task_id, result } = await agent.run(acts({ lines: 40_000 }, { result: "kept" }));
    expect(result).to.equal("kept");
    expect(statSync(`${world.home}/tasks/${task_id}.ndjson`).size).to.be.below(8.2 * 2 ** 20);
    const { logs } = await agent.call("get_task_status", { task_id, logs_after: 39_000 });
    expect(logs[0]).to.equal("[900 lines not kept]");
    expect((await agent.call("get_task_status", { task_id, include_logs: true })).logs.at(-1)).to.match(
      /^line 40000/,
    );
  });
});
