// Runs on Windows, beside the installed package, with a stand-in for the CLI and no git.
import { execFile, execSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { after, afterEach, before, describe, it } from "node:test";
import { fileURLToPath } from "node:url";
import { expect } from "chai";
import { signal } from "../../src/system/process/process-table.js";
import { pipeName } from "../../src/system/home.js";
import { Agent } from "../support/agent.js";
import { until } from "../support/until.js";

const APP = dirname(fileURLToPath(import.meta.url));
const ENTRY = join(APP, "dist", "index.js");
const [USER, PROJECT] = ["C:\\Users\\Zoë Smith", "C:\\Proj"];
const HOME = join(USER, ".claude-orchestrator");
const env = {
  ...process.env,
  USERPROFILE: USER,
  HOME: USER,
  PATH: `${APP};${process.env.PATH}`,
  CLAUDE_ORCHESTRATOR_HOME: HOME,
};

const acts = (...list) => JSON.stringify(list);
const read = (name) => existsSync(join(PROJECT, name)) && readFileSync(join(PROJECT, name), "utf8");
const isAlive = (pid) => signal(Number(pid), 0);
const cli = (args, input = "") =>
  new Promise((resolve) =>
    execFile(process.execPath, [ENTRY, ...args], { env, cwd: PROJECT }, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    ).stdin.end(input),
  );

const agents = [];
async function connect(cwd = PROJECT, options = {}) {
  agents.push(await Agent.connect({ command: process.execPath, args: [ENTRY], cwd, env }, options));
  return agents.at(-1);
}

describe("on Windows", { timeout: 500_000 }, () => {
  before(() => {
    for (const folder of [USER, join(PROJECT, "test")]) mkdirSync(folder, { recursive: true });
    writeFileSync(join(PROJECT, "test", "a.js"), "");
    // As npm writes it.
    writeFileSync(join(APP, "claude.cmd"), '@ECHO off\r\n"%_prog%"  "%dp0%\\stand-in.mjs" %*\r\n');
  });
  afterEach(() => Promise.all(agents.splice(0).map((agent) => agent.close())));
  after(() => cli(["daemon", "stop", "--force"]));

  it("dispatches, checks and follows up", async () => {
    const agent = await connect();
    const verify = `node -e "console.error('on stderr'); process.exit(+!fs.existsSync('é.txt'))"`;
    const task = await agent.run(acts({ file: ["é.txt", "1"] }, { result: "Résumé" }), { verify });
    expect([task.status, task.result, task.verification.output]).to.eql(["completed", "Résumé", "on stderr"]);
    const next = await agent.followUp(task.task_id, "more", { verify: "exit 3", verify_retries: 0 });
    expect([next.result, next.session_id, next.verification.exit_code]).to.eql([
      "heard: more",
      task.session_id,
      3,
    ]);
  });

  it("has one spelling of a project", async () => {
    const id = await (await connect("c:\\proj")).start("hello");
    const other = await connect(USER, { roots: ["file:///c%3A/Proj"] });
    expect((await other.call("list_tasks")).tasks[0].task_id).to.equal(id);
    const task = await other.start("hello", { working_directory: "/c:/Proj/TEST" });
    expect((await other.status(task)).working_directory).to.equal("C:\\Proj\\test");
  });

  it("protects files that are named with backslashes", async () => {
    const task = await (
      await connect()
    ).run(acts({ append: ["test\\a.js", "x"] }, { result: "done" }), { protect: ["test\\**"] });
    expect(task.error.code).to.equal("protected_path");
  });

  it("ends a detached child when a task ends, or is stopped", async () => {
    const agent = await connect();
    expect((await agent.run(acts({ detach: "ended.pid" }, { result: "done" }))).status).to.equal("completed");
    await until(() => !isAlive(read("ended.pid")));
    const { task_id, pid } = await agent.call("dispatch_task", {
      prompt: acts({ detach: "stopped.pid" }, { hang: true }),
    });
    expect(isAlive(await until(() => read("stopped.pid")))).to.equal(true);
    await agent.call("stop_task", { task_id });
    await until(() => !isAlive(pid) && !isAlive(read("stopped.pid")));
    expect((await agent.wait(task_id)).status).to.equal("stopped");
  });

  it("goes on through a reload", async () => {
    const first = await connect();
    const id = await first.start(acts({ waitFor: "go" }, { result: "done" }));
    process.kill(first.pid);
    const second = await connect();
    writeFileSync(join(PROJECT, "go"), "");
    expect((await second.wait(id)).status).to.equal("completed");
  });

  it("ends its subagents when the daemon is killed", async () => {
    const agent = await connect();
    const id = await agent.start(acts({ detach: "crash.pid" }, { hang: true }));
    await until(() => read("crash.pid"));
    process.kill(JSON.parse((await cli(["daemon", "status", "--json"])).stdout).pid);
    await until(() => !isAlive(read("crash.pid")));
    await agent.statusWhen(id, ({ status }) => status === "interrupted");
  });

  it("installs an entry and hooks that start it", async () => {
    expect((await cli(["install", "--hooks"])).code).to.equal(0);
    const config = (name) => JSON.parse(readFileSync(join(USER, ".cursor", name), "utf8"));
    const { command, args } = config("mcp.json").mcpServers["claude-orchestrator"];
    agents.push(await Agent.connect({ command, args, cwd: PROJECT, env }));
    const { text, answer } = await agents[0].raw("dispatch_task", { prompt: "hello" });
    const hook = (fields) =>
      execSync(config("hooks.json").hooks.stop[0].command, {
        env,
        encoding: "utf8",
        input: `\uFEFF${JSON.stringify({ conversation_id: "c", ...fields })}`,
      });
    hook({ hook_event_name: "afterMCPExecution", tool_name: "dispatch_task", result_json: text });
    expect(hook({ hook_event_name: "stop", status: "completed" })).to.include(`${answer.task_id} completed`);
  });

  it("tells nothing to another program that holds the pipe", async () => {
    await cli(["daemon", "stop", "--force"]);
    let heard = "";
    const other = createServer((socket) =>
      socket
        .on("error", () => {})
        .on("data", (data) => ((heard += data), socket.write('{"daemon":"welcome"}\n'))),
    );
    await once(other.listen(pipeName(HOME)), "listening");
    const { stderr } = await cli(["list"]);
    other.close();
    expect(stderr).to.include("Another program");
    expect(heard).to.match(/^(challenge \S+\n)+$/);
  });
});
