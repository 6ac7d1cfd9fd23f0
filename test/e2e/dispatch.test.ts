import { expect } from "chai";
import { join } from "node:path";
import { agent, model, script, withWorld, world } from "../support/each.js";
import { bash, gate, heard, say, use, userTexts, write } from "../support/model.js";
import { until } from "../support/until.js";
import { isAlive, procText } from "../support/world.js";

describe("a task, through the real CLI", () => {
  withWorld();

  it("returns at once, runs in the background, and reports what it did", async () => {
    const pause = gate(write(world.path("src/a.ts"), "export {};\n"));
    const started = await agent.call("dispatch_task", {
      prompt: script(bash("echo hi"), pause, say("All done.")),
    });
    expect(started).to.have.keys("task_id", "status", "pid");
    await pause.reached;
    const running = await agent.statusWhen(started.task_id, ({ activity }) => activity === "Bash: echo hi");
    expect(running).to.include({
      status: "running",
      kind: "task",
      billing: "api_key",
      working_directory: world.project,
      pid: started.pid,
    });
    expect(await agent.call("get_task_result", { task_id: started.task_id })).to.have.keys(
      "task_id",
      "status",
      "activity",
    );

    pause.open();
    const result = await agent.wait(started.task_id);
    expect(result).to.deep.include({
      status: "completed",
      result: "All done.",
      num_turns: 3,
      files_changed: ["src/a.ts"],
      session_id: running.session_id,
    });
    expect(result.cost_usd).to.be.above(0);
    expect(await agent.logs(started.task_id)).to.eql(["Bash: echo hi", "Write: src/a.ts", "All done."]);
    expect(world.read("src/a.ts")).to.equal("export {};\n");
    expect(isAlive(started.pid)).to.equal(false);
  });

  it("lets no thinking reach a log, an answer or the disk", async () => {
    const thinking = "PRIVATE-MUSING ".repeat(50);
    const result = await agent.run(script({ thinking, ...bash("true") }, { thinking, text: "ok" }));
    expect(JSON.stringify(model.lastRequest)).to.include("PRIVATE-MUSING");
    expect(JSON.stringify([result, await agent.logs(result.task_id)])).not.to.include("MUSING");
    expect(world.sh(`grep -rl MUSING ${world.home} || true`)).to.equal("");
  });

  for (const [what, prompt] of Object.entries({
    "Chinese, emoji and quotes": `修复这个 🐛 "now" 'please' $(id) \`x\` \\ \n\tend`,
    "a leading dash": "--help me",
    "a path in front": "/api/users returns 500",
    "300 KB": "长prompt ".repeat(25_000).trim(),
  }))
    it(`hands the model a prompt with ${what} unchanged`, async () => {
      expect((await agent.run(prompt)).status).to.equal("completed");
      expect(userTexts(model.lastRequest)).to.include(prompt);
    });

  it("passes the model, the effort and the system prompt, which no process list shows", async () => {
    const pause = gate();
    const { task_id, pid } = await agent.call("dispatch_task", {
      prompt: script(pause),
      model: "claude-opus-4-6",
      effort: "low",
      system_prompt: "-Speak like a pirate",
    });
    await pause.reached;
    expect(procText(pid, "cmdline"))
      .to.include("--effort=low")
      .and.not.match(/pirate|script/);
    pause.open();
    await agent.wait(task_id);
    expect(model.lastRequest.model).to.equal("claude-opus-4-6");
    expect(model.lastRequest.output_config.effort).to.equal("low");
    expect(JSON.stringify(model.lastRequest.system)).to.include("-Speak like a pirate");
  });

  it("marks the lines of a nested subagent", async () => {
    const nested = use("Agent", {
      description: "look around",
      prompt: script(bash("echo inner"), say("found")),
      run_in_background: false,
    });
    const { task_id, status } = await agent.run(script(nested, say("outer")));
    expect(status).to.equal("completed");
    expect(await agent.logs(task_id)).to.include.members([
      "Agent: look around",
      "[subagent] Bash: echo inner",
    ]);
  });

  it("runs a batch side by side, and answers in order", async () => {
    const pauses = ["a", "b", "c"].map((text) => gate(say(text)));
    const { tasks } = await agent.call("dispatch_parallel", {
      tasks: pauses.map((pause) => ({ prompt: script(pause) })),
    });
    await Promise.all(pauses.map(({ reached }) => reached));
    pauses[1].open();
    const first = await agent.call("wait_for_tasks", { until: "any" });
    expect(first.tasks.map(({ status }) => status)).to.eql(["running", "completed", "running"]);
    pauses.forEach(({ open }) => open());
    const rest = await agent.call("wait_for_tasks");
    expect(rest.tasks.map(({ task_id, result }) => [task_id, result])).to.eql([
      [tasks[0].task_id, "a"],
      [tasks[2].task_id, "c"],
    ]);
    expect(await agent.call("wait_for_tasks")).to.eql({ timed_out: false, tasks: [] });
  });

  it("sends progress while it waits; neither a timeout nor a cancellation stops or reports the task", async () => {
    const pause = gate();
    const task_id = await agent.start(script(pause));
    expect((await agent.call("wait_for_tasks", { timeout_seconds: 0.1 })).timed_out).to.equal(true);
    const cancel = new AbortController();
    const notes = [];
    const waiting = agent.call(
      "wait_for_tasks",
      {},
      { signal: cancel.signal, onprogress: ({ message }) => notes.push(message) },
    );
    await until(() => notes.length > 0);
    cancel.abort();
    await waiting.catch(() => {});
    expect(notes[0]).to.include("0 of 1 ended");
    pause.open();
    await agent.statusWhen(task_id, ({ status }) => status === "completed");
    expect((await agent.call("wait_for_tasks")).tasks).to.have.length(1);
  });

  it("stops the CLI and what it started, even in another session or with no environment", async () => {
    const command =
      "setsid sleep 600 & echo $! > detached; env -i sleep 600 & echo $! > bare; echo $$ > shell; sleep 600";
    const { task_id, pid } = await agent.call("dispatch_task", {
      prompt: script({ text: "Working.", ...bash(command) }),
    });
    await until(() => world.read("shell"));
    expect(await agent.call("stop_task", { task_id })).to.eql({ task_id, status: "stopped" });
    const result = await agent.wait(task_id);
    expect([pid, ...["detached", "bare", "shell"].map((name) => world.read(name))].filter(isAlive)).to.eql(
      [],
    );
    expect(result).to.include({ status: "stopped", result: "Working." }).and.not.have.property("unpriced");
    expect(result.cost_usd).to.be.above(0);
    expect(await agent.call("list_tasks")).to.include({ total: 1, cost_usd: result.cost_usd });
    expect(await agent.followUp(task_id, "go on")).to.include({
      status: "completed",
      session_id: result.session_id,
    });
  });

  it("ends what a completed task left running", async () => {
    expect(
      (await agent.run(script(bash("setsid sleep 600 >/dev/null 2>&1 & echo $! > stray")))).status,
    ).to.equal("completed");
    expect(isAlive(world.read("stray"))).to.equal(false);
  });

  it("stays running while a background command works, and takes the last result", async () => {
    const background = bash("until [ -e go ]; do sleep 0.05; done", {
      run_in_background: true,
      description: "build",
    });
    const task_id = await agent.start(script(background, say("started"), say("after it")));
    await agent.statusWhen(task_id, ({ activity }) => activity === "waiting on a background command: build");
    expect(await agent.call("get_task_result", { task_id })).to.include({
      status: "running",
      result: "started",
    });
    world.write("go", "");
    expect(await agent.wait(task_id)).to.include({ status: "completed", result: "after it", num_turns: 3 });
  });

  it("ends a quiet background command in time, and completes", async () => {
    world.configure({ background_seconds: 1 });
    const result = await agent.run(
      script(bash("echo $$ > server; sleep 600", { run_in_background: true }), say("serving")),
    );
    expect(result).to.include({ status: "completed", result: "serving" });
    expect(isAlive(world.read("server"))).to.equal(false);
  });

  it("does not pass on the variables by which the CLI detects nesting", async () => {
    const nested = await world.connect({
      env: { CLAUDECODE: "1", CLAUDE_CODE_ENTRYPOINT: "cli", MINE: "kept" },
    });
    const pause = gate();
    const { pid } = await nested.call("dispatch_task", { prompt: script(pause) });
    await pause.reached;
    expect(procText(pid, "environ"))
      .to.include("MINE=kept")
      .and.not.match(/CLAUDECODE|ENTRYPOINT/);
  });

  it("refuses a dispatch from one of its own subagents, also with the marker removed", async () => {
    const run = `node ${world.entry} run --json hello`;
    await agent.run(script(bash(`${run} > plain; env -u CLAUDE_ORCHESTRATOR_TASK ${run} > hidden; true`)));
    for (const name of ["plain", "hidden"])
      expect(JSON.parse(world.read(name)).error.code).to.equal("not_permitted");
    expect((await agent.call("list_tasks")).total).to.equal(1);
  });

  it("finds the CLI in its usual folder when PATH lacks it", async () => {
    world.sh(`mkdir -p ~/.local/bin && ln -s ${world.env.CLAUDE_ORCHESTRATOR_CLAUDE} ~/.local/bin/claude`);
    const editor = await world.connect({
      env: { CLAUDE_ORCHESTRATOR_CLAUDE: undefined, PATH: "/usr/bin:/bin" },
    });
    expect((await editor.run("hello")).status).to.equal("completed");
  });
});

describe("a follow-up", () => {
  withWorld();

  it("continues the conversation's newest task, with its own cost and the earlier options", async () => {
    const first = await agent.run(`first ${script(say("one"))}`, {
      name: "named",
      system_prompt: "RULE-ONE",
      model: "claude-sonnet-4-6",
    });
    const second = await agent.followUp(first.task_id, script(say("two")));
    expect(second).to.include({
      result: "two",
      cost_usd: first.cost_usd,
      num_turns: 1,
      session_id: first.session_id,
    });
    expect(heard(model.lastRequest)).to.include("first");
    expect(model.lastRequest.model).to.equal("claude-sonnet-4-6");
    expect(JSON.stringify(model.lastRequest.system)).to.include("RULE-ONE");

    const third = await agent.call("send_instruction", {
      task_id: first.task_id,
      message: "three",
      system_prompt: "RULE-TWO",
    });
    expect(third)
      .to.have.keys("task_id", "status", "pid", "resumed_from")
      .and.include({ resumed_from: second.task_id });
    await agent.wait(third.task_id);
    expect(JSON.stringify(model.lastRequest)).to.include("RULE-TWO").and.not.include("RULE-ONE");
    expect(await agent.status(second.task_id)).to.include({ continued_by: third.task_id, name: "named" });
    expect((await agent.call("get_task_result", { task_id: first.task_id })).result).to.equal("one");
  });

  it("never runs beside another on one conversation, and loses no message", async () => {
    const pause = gate();
    const task_id = await agent.start(script(pause));
    await pause.reached;
    const sent = await Promise.all(
      ["ALPHA", "BETA", "GAMMA"].map((message) => agent.call("send_instruction", { task_id, message })),
    );
    const { tasks } = await agent.call("wait_for_tasks", {
      task_ids: [task_id, ...sent.map((task) => task.task_id)],
    });
    expect(tasks.map(({ status }) => status)).to.eql(["stopped", "stopped", "stopped", "completed"]);
    expect(heard(model.lastRequest)).to.match(/ALPHA.*BETA.*GAMMA/s);
  });

  it("brings the prompt of a task that was stopped before it began", async () => {
    const task_id = await agent.start("THE-ORIGINAL");
    await agent.call("stop_task", { task_id });
    expect((await agent.followUp(task_id, "go on")).status).to.equal("completed");
    expect(heard(model.lastRequest)).to.match(/THE-ORIGINAL.*go on/s);
  });

  it("refuses another directory or isolation", async () => {
    const { task_id } = await agent.run("hello");
    for (const change of [{ working_directory: join(world.root, "tmp") }, { isolation: "worktree" }])
      expect(
        (await agent.refusal("send_instruction", { task_id, message: "x", ...change })).message,
      ).to.include("keeps its conversation's directory");
  });
});
