import { expect } from "chai";
import stringWidth from "string-width";
import { acts, agent, model, script, withWorld, world } from "../support/each.js";
import { ask, bash, gate, heard, say } from "../support/model.js";
import { product } from "../support/programs.js";
import { until } from "../support/until.js";
import { isAlive } from "../support/world.js";

const ESC = "\x1b";
const json = async (...args) => JSON.parse((await world.cli([...args, "--json"])).stdout);
/** Runs a command on a pseudo-terminal. */
const onTerminal = (command, options) =>
  world.launch("script", ["-qec", `${product().node} ${world.entry} ${command}`, "/dev/null"], {
    env: { TERM: "xterm" },
    ...options,
  });

describe("the terminal commands", () => {
  withWorld({ prepare: () => world.repo() });

  it("run shows progress on stderr and the result on stdout, and exits by the outcome", async () => {
    const good = await world.cli(["run", script(bash("echo hi"), say("The answer.")), "--verify", "true"]);
    expect(good).to.include({ code: 0, stdout: "The answer.\n" });
    expect(good.stderr).to.match(/Bash: echo hi[^]*completed/);
    const bad = await world.cli(["run", "--verify", "false", "--verify-retries", "0"], {
      input: "\uFEFF来自 stdin\n",
    });
    expect(bad.code).to.equal(1);
    expect(bad.stderr).to.include("verify_failed");
    expect(heard(model.lastRequest)).to.include("来自 stdin").and.not.include("\uFEFF");
    expect((await json("run", "--goal", "it is green")).goal.verdict).to.equal("met");
  });

  it("run works where it is started, and lists under the project", async () => {
    const cwd = world.mkdir(world.path("sub"));
    const { stdout } = await world.cli(["run", "--detach", "hello"], { cwd });
    expect((await agent.status(stdout.trim())).working_directory).to.equal(cwd);
    expect((await agent.call("list_tasks")).total).to.equal(1);
  });

  it("Ctrl-C detaches from run and says how to stop, which works", async () => {
    const pause = gate();
    const running = world.start(["run", script(pause)]);
    await Promise.all([pause.reached, until(() => running.stderr.includes("task "))]);
    running.child.kill("SIGINT");
    const { code, stderr } = await running.done;
    const [, id] = /claude-orchestrator stop (\w+)/.exec(stderr);
    expect([code, (await agent.status(id)).status]).to.eql([130, "running"]);
    expect((await world.cli(["stop", id.slice(0, 5)])).stdout).to.equal(`${id}  stopped\n`);
  });

  it("run does not end in silence when the daemon is stopped under it", async () => {
    const pause = gate();
    const running = world.start(["run", script(pause)]);
    await Promise.all([pause.reached, until(() => running.stderr.includes("task "))]);
    await world.cli(["daemon", "stop", "--force"]);
    const { code, stderr } = await running.done;
    expect(code).to.be.oneOf([1, 2]);
    expect(stderr).to.match(/interrupted|daemon was stopped/);
  });

  it("logs -f, steer, wait and send follow a conversation", async () => {
    const pause = gate(bash("echo second"));
    const task_id = await agent.start(script(bash("echo first"), pause));
    const following = world.start(["logs", "-f", task_id]);
    await until(() => following.stdout.includes("echo first"));
    expect((await world.cli(["wait", task_id, "--timeout", "0.2"])).code).to.equal(124);
    expect(await json("steer", task_id, "go", "left")).to.eql({ task_id, status: "running" });
    pause.open();
    expect((await following.done).stdout.trimEnd().split("\n")).to.eql(await agent.logs(task_id));
    expect((await world.cli(["logs", task_id, "--tail", "1"])).stdout).to.equal("done\n");
    expect((await world.cli(["wait", task_id])).code).to.equal(0);
    expect((await agent.call("wait_for_tasks")).tasks, "still news to the agent").to.have.length(1);
    expect((await world.cli(["send", task_id, script(say("And more."))])).stdout).to.equal("And more.\n");
  });

  it("answer shows a request, and takes an answer only with its id", async () => {
    const { task_id, request } = await agent.run(script(bash("touch made"), ask("Which?", "this", "that")), {
      permission: "ask",
    });
    expect((await world.cli(["wait", task_id])).code).to.equal(3);
    const unnamed = await world.cli(["answer", task_id, "--allow"]);
    expect(unnamed.stderr).to.include("touch made").and.include(`${request.id} --allow`);
    await world.cli(["answer", task_id, request.id, "--allow"]);
    await world.cli(["answer", task_id, (await agent.wait(task_id)).request.id, "--answer", "THE-OTHER"]);
    await agent.wait(task_id);
    expect(world.read("made")).to.equal("");
    expect(heard(model.lastRequest)).to.include("THE-OTHER");
  });

  it("diff prints a patch that applies, and merge exits by whether it merged", async () => {
    const { task_id } = await agent.run(
      script(bash("echo two > a.txt; printf 'x\\r\\n' > dos; seq 9000 > long")),
      { isolation: "worktree" },
    );
    world.write(`${world.root}/patch`, (await world.cli(["diff", task_id])).stdout);
    expect(world.sh("git apply ../patch; cat dos; wc -l < long; git stash -qu")).to.equal("x\r\n9000");
    expect((await world.cli(["diff", task_id, "--stat"])).stdout).to.match(/modified +\+1 -1 +a.txt/);
    world.write("a.txt", "mine\n");
    expect(await world.cli(["merge", task_id])).to.include({ code: 1 });
    expect(await world.cli(["merge", task_id, "--exclude", "a.txt"])).to.include({ code: 0 });
    expect(await json("diff", task_id)).to.eql(await agent.call("get_task_diff", { task_id }));
  });

  it("attach asks before it stops the task, then holds the conversation in the task's directory", async () => {
    const pause = gate();
    const { task_id } = await agent.call("dispatch_task", {
      prompt: script(bash("touch work"), pause),
      isolation: "worktree",
    });
    await pause.reached;
    const { pid, session_id, working_directory } = await agent.status(task_id);
    const interactive = world.write(
      `${world.root}/interactive`,
      `#!/bin/sh\necho "$PWD $*" > ${world.root}/attached\nread line\nexit 7\n`,
      0o755,
    );
    const env = { CLAUDE_ORCHESTRATOR_CLAUDE: interactive, TERM: "xterm" };
    expect((await world.cli(["attach", task_id], { env })).stderr).to.include("--yes");
    expect(isAlive(pid)).to.equal(true);

    const terminal = onTerminal(`attach ${task_id}`, { env, input: null });
    await until(() => terminal.stdout.includes("[y/N]"));
    terminal.child.stdin.write("y\n");
    expect(await until(() => world.read(`${world.root}/attached`))).to.equal(
      `${working_directory} --resume ${session_id}\n`,
    );
    expect(isAlive(pid)).to.equal(false);
    const followUp = await agent.call("send_instruction", { task_id, message: "go on" });
    expect(followUp.activity).to.include("attached");
    terminal.child.stdin.write("bye\n");
    expect((await terminal.done).code).to.equal(7);
    expect((await agent.wait(followUp.task_id)).status).to.equal("completed");
  });
});

describe("the terminal commands' output", () => {
  withWorld({ standIn: true, prepare: () => world.repo() });

  it("lines up with Chinese text, and is coloured only on a terminal", async () => {
    for (const name of ["修复登录问题", "plain"]) await agent.run(acts({ result: "done" }), { name });
    const { stdout } = await world.cli(["list"]);
    const columns = stdout
      .trimEnd()
      .split("\n")
      .map((line) => stringWidth(line.slice(0, line.search(/SUMMARY|\[\{/))));
    expect(columns).to.eql(Array(3).fill(columns[0]));
    expect(stdout).not.to.include(ESC);
    expect((await onTerminal("list").done).stdout).to.include(`${ESC}[32mcompleted`);
    expect(await json("list")).to.eql(await agent.call("list_tasks"));
  });

  it("lets no control sequence of a subagent through", async () => {
    const hostile = `${ESC}]0;title\x07${ESC}[2J\x9b31m\rover\u202e`;
    const prompt = acts({ say: hostile }, { file: [hostile, hostile] }, { result: hostile });
    const { task_id } = await agent.run(prompt, {
      name: hostile,
      isolation: "worktree",
      verify: "cat ./*over*",
    });
    for (const command of [
      ["list"],
      ["show", task_id],
      ["logs", task_id],
      ["diff", task_id],
      ["diff", task_id, "--stat"],
      ["wait", task_id],
      ["show", task_id, "--json"],
      ["merge", task_id],
      ["run", prompt],
    ]) {
      const { stdout, stderr } = await world.cli(command);
      expect(stdout + stderr, command[0])
        .to.include("over")
        .and.not.match(/[^\P{Cc}\n\t]|\u202e/u);
    }
    expect((await json("show", task_id)).result).to.equal(hostile);
  });

  it("is quiet on a closed pipe", async () => {
    const { task_id } = await agent.run(acts({ lines: 3000 }, { result: "done" }));
    const { stdout, stderr } = await world.launch("/bin/sh", [
      "-c",
      `node ${world.entry} logs ${task_id} | head -c 6`,
    ]).done;
    expect([stdout, stderr]).to.eql(["line 1", ""]);
  });

  it("names the cause of a refusal, as text or JSON, with exit code 2", async () => {
    await agent.call("dispatch_parallel", { tasks: Array(2).fill({ prompt: acts({ result: "done" }) }) });
    expect(await world.cli(["show", "t"]))
      .to.include({ code: 2, stdout: "" })
      .and.have.property("stderr")
      .that.includes("several task ids");
    expect((await json("show", "nonesuch")).error.code).to.equal("unknown_task");
    expect((await world.cli(["run", "x", "--max-turns", "many"])).stderr).to.include(
      "max_turns must be a number",
    );
    expect((await world.cli(["lsit"])).stderr).to.include("Did you mean list");
  });

  it("gives every command's help examples", async () => {
    const names = [
      ...(await world.cli(["--help"])).stdout
        .split("Commands:")[1]
        .split("Examples:")[0]
        .matchAll(/^ {2}([a-z]+)/gm),
    ]
      .map(([, name]) => name)
      .filter((name) => name !== "help");
    expect(names).to.have.length(26);
    for (const name of names)
      expect((await world.cli([name, "--help"])).stdout).to.include(
        `Examples:\n  claude-orchestrator ${name}`,
      );
  });
});

describe("input that never ends", () => {
  withWorld({ standIn: true });

  for (const command of ["run", "run --plan -", "run --plan /dev/zero", "send t1234567", "steer t1234567"])
    it(`is refused at the limit by ${command}`, async () => {
      const line = `yes | "$0" "$1" ${command}`;
      const { code, stderr } = await world.launch("/bin/sh", ["-c", line, product().node, world.entry]).done;
      expect(code).to.equal(2);
      expect(stderr).to.include("limit of 8 MB");
    });
});
