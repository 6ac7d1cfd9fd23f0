import { ResourceUpdatedNotificationSchema } from "@modelcontextprotocol/sdk/types.js";
import { expect } from "chai";
import { chmodSync, chownSync, readFileSync, statSync } from "node:fs";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { familyOf } from "../../src/system/process/end-strays.js";
import { listProcesses } from "../../src/system/process/process-table.js";
import { acts, agent, model, script, withWorld, world } from "../support/each.js";
import { bash, gate, heard, say } from "../support/model.js";
import { isRoot, product } from "../support/programs.js";
import { until } from "../support/until.js";
import { isAlive, procText } from "../support/world.js";

const DONE = acts({ result: "done" });
const INITIALIZE = {
  jsonrpc: "2.0",
  id: 1,
  method: "initialize",
  params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "raw", version: "1" } },
};
const lines = (...messages) => messages.map((message) => `${JSON.stringify(message)}\n`).join("");

describe("the editor and the daemon come and go", () => {
  withWorld({ connect: false });

  it("keeps a task running when the relay's whole process tree is killed", async () => {
    const editor = await world.connect();
    const pause = gate(say("finished"));
    const task_id = await editor.start(script(bash("echo early"), pause));
    await pause.reached;
    const table = listProcesses();
    for (const { pid } of familyOf(
      table.filter(({ pid }) => pid === editor.pid),
      table,
    ))
      process.kill(pid, "SIGKILL");
    pause.open();
    const reloaded = await world.connect();
    expect((await reloaded.call("wait_for_tasks")).tasks[0]).to.include({
      task_id,
      status: "completed",
      result: "finished",
    });
    expect(await reloaded.logs(task_id)).to.include("Bash: echo early");
  });

  it("after a crash ends the subagent and no other process, and the conversation goes on", async () => {
    const editor = await world.connect();
    const bystander = world.launch("sleep", ["600"]).child;
    const done = await editor.run("hello");
    const { task_id, pid } = await editor.call("dispatch_task", {
      prompt: `BEFORE ${script({ text: "Begun.", ...bash("echo $$ > tool; sleep 600") })}`,
    });
    await until(() => world.read("tool"));
    const inFlight = editor.raw("wait_for_tasks", { task_ids: [task_id] });
    await world.killDaemon();

    const { error } = (await inFlight).answer;
    expect(error.code).to.equal("disconnected");
    expect(error.message).to.include("list_tasks");
    await editor.statusWhen(task_id, ({ status }) => status === "interrupted");
    expect([pid, world.read("tool"), bystander.pid].map(isAlive)).to.eql([false, false, true]);
    expect((await editor.wait(task_id)).result).to.equal("Begun.");
    expect(await editor.call("get_task_result", { task_id: done.task_id })).to.eql(done);
    expect((await editor.followUp(task_id, "go on")).status).to.equal("completed");
    expect(heard(model.lastRequest)).to.include("BEFORE");
  });

  it("ends the subagents of a crashed daemon even with no editor open", async () => {
    const editor = await world.connect();
    const { pid } = await editor.call("dispatch_task", { prompt: script(bash("echo $$ > tool; sleep 600")) });
    await until(() => world.read("tool"));
    await editor.close();
    await world.killDaemon();
    await until(() => !isAlive(pid) && !isAlive(world.read("tool")));
    // Its successor records the end; only a plan's task would go on.
    await until(async () => (await world.daemon()).tasks === 0);
    expect((await world.cli(["list"])).stdout).to.include("interrupted");
  });

  it("starts no other daemon when an idle one is killed", async () => {
    await (await world.connect()).close();
    await world.killDaemon();
    await until(() => world.processes().length === 0);
  });

  it("gives each task its own client's credentials and environment, and stores neither", async () => {
    const other = world.mkdir(`${world.root}/other`);
    const first = await world.connect({ env: { ANTHROPIC_API_KEY: "KEY-ONE", ONLY_FIRST: "VALUE-ONE" } });
    const second = await world.connect({ env: { ANTHROPIC_API_KEY: "KEY-TWO" }, cwd: other });
    const mine = await first.run("hello");
    const theirs = await second.run(script(bash("env > seen")));
    expect(model.lastRequest.headers["x-api-key"]).to.equal("KEY-TWO");
    expect(world.read(`${other}/seen`)).not.to.include("-ONE");
    expect((await second.call("list_tasks")).tasks.map(({ task_id }) => task_id)).to.eql([theirs.task_id]);
    expect((await second.call("list_tasks", { all_projects: true })).total).to.equal(2);
    expect((await second.status(mine.task_id)).status).to.equal("completed");
    expect(
      world.sh(
        `grep -rlE 'KEY-|VALUE-' ${world.home} || true; find ${world.home} ! -type l ! -name config.json -perm /077`,
      ),
    ).to.equal("");
  });
});

describe("one daemon per home", () => {
  withWorld({ connect: false, standIn: true });

  it("serves twenty clients that start at once", async () => {
    const clients = await Promise.all(Array.from({ length: 20 }, () => world.connect()));
    expect((await world.daemon()).clients).to.equal(clients.length);
    expect(world.read(`${world.home}/daemon.log`).match(/started/g)).to.have.length(1);
  });

  it("starts over a stale socket and a lock whose pid is now another process's", async () => {
    await (await world.connect()).close();
    await world.killDaemon();
    const bystander = world.launch("sleep", ["600"]).child;
    world.sh(`test -S daemon.sock; ln -s ${bystander.pid}@earlier lock/99`, world.home);
    expect((await (await world.connect()).run(DONE)).status).to.equal("completed");
    expect(isAlive(bystander.pid)).to.equal(true);
  });

  it("works in a home too long for a socket path", async () => {
    world.env.CLAUDE_ORCHESTRATOR_HOME = `${world.root}/${"长 long ".repeat(20)}/home`;
    expect((await (await world.connect()).run(DONE)).status).to.equal("completed");
  });

  it("runs from source, and writes only protocol to stdout", async () => {
    const { root, node } = product();
    const input = lines(
      INITIALIZE,
      { jsonrpc: "2.0", method: "notifications/initialized" },
      { jsonrpc: "2.0", id: 2, method: "tools/list" },
    );
    const { stdout } = await world.launch(node, [`${root}/node_modules/.bin/tsx`, `${root}/src/index.ts`], {
      input,
    }).done;
    expect(
      stdout
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line).id),
    ).to.eql([1, 2]);
    expect(procText((await world.daemon()).pid, "cmdline")).to.include("src/index.ts");
  });

  it("tells the client why it cannot start", async () => {
    world.write(`${world.home}/tasks`, "a file where a folder belongs");
    const error = await world.connect().catch((error) => error);
    expect(error.message).to.match(/could not start.*tasks/);
  });

  it("refuses a home that someone else owns, and closes its own to others", async function () {
    if (!isRoot) this.skip();
    chownSync(world.home, 0, 0);
    chmodSync(world.home, 0o777);
    expect((await world.connect().catch((error) => error)).message).to.include("owned by another user");
    chownSync(world.home, world.user.uid, world.user.gid);
    await world.connect();
    expect([world.home, `${world.home}/daemon.sock`].map((path) => statSync(path).mode & 0o777)).to.eql([
      0o700, 0o600,
    ]);
  });

  it("exits when idle, but not while a task runs", async () => {
    world.configure({ idle_exit_seconds: 0.5 });
    const editor = await world.connect();
    const task_id = await editor.start(acts({ sleep: 2500 }, { result: "outlived the idle time" }));
    const { pid } = await world.daemon();
    await editor.close();
    await until(() => !isAlive(pid));
    expect((await (await world.connect()).wait(task_id)).status).to.equal("completed");
  });

  it("stops only with --force while tasks run, and comes back at the next call", async () => {
    const editor = await world.connect();
    const task_id = await editor.start(acts({ hang: true }));
    expect(await world.daemon()).to.include({ running: true, tasks: 1, version: product().version });
    expect((await world.cli(["daemon", "stop"])).stderr).to.include("--force");
    expect((await world.cli(["daemon", "stop", "--force"])).code).to.equal(0);
    await editor.client.ping();
    expect(await world.daemon()).to.eql({ running: false });
    expect((await editor.status(task_id)).status).to.equal("interrupted");
  });

  it("reconnects at once after a crash, with roots and subscriptions", async () => {
    const root = world.mkdir(`${world.root}/root`);
    const editor = await world.connect({ roots: [pathToFileURL(root).href] });
    let updates = 0;
    editor.client.setNotificationHandler(ResourceUpdatedNotificationSchema, () => void updates++);
    await editor.client.subscribeResource({ uri: "orchestrator://tasks" });
    await world.killDaemon();
    await until(async () => (await world.daemon()).subscriptions === 1);
    updates = 0;
    expect((await editor.status(await editor.start(DONE))).working_directory).to.equal(root);
    await until(() => updates > 0);
  });

  it("is named as the cause when it lacks what another release's command asks for", async () => {
    const { root } = product();
    const other = `${world.root}/other`;
    world.sh(
      `mkdir ${other}; cp -r ${root}/dist ${root}/package.json ${other}; touch -d 2000-01-01 ${other}/dist/index.js`,
    );
    world.sh(`sed -i 's,orchestrator/data,orchestrator/more,g' ${other}/dist/cli/*.js`);
    await world.connect();
    const { stderr } = await world.launch(product().node, [`${other}/dist/index.js`, "report"]).done;
    expect(stderr).to.include("The daemon is of another release");
  });

  it("finishes its tasks after an upgrade, and then gives way", async () => {
    const { root } = product();
    const next = `${world.root}/next`;
    world.sh(`mkdir ${next}; cp -r ${root}/dist ${next}; ln -s ${root}/node_modules ${next}`);
    world.write(`${next}/package.json`, JSON.stringify({ type: "module", version: "99.0.0" }));
    const old = await world.connect();
    const task_id = await old.start(acts({ waitFor: "go" }, { result: "done" }));
    const upgraded = await world.connect({ entry: `${next}/dist/index.js` });
    expect((await world.daemon()).version).to.equal(product().version);
    world.write("go", "");
    await until(async () => (await world.daemon()).version === "99.0.0");
    for (const client of [old, upgraded]) expect((await client.status(task_id)).status).to.equal("completed");
  });
});

describe("clients of the daemon", () => {
  withWorld({ standIn: true, ownDaemon: true });

  it("can read and follow a task and its log as resources", async () => {
    const task_id = await agent.start(acts({ waitFor: "go" }, { say: "news" }, { hang: true }));
    const uri = `orchestrator://tasks/${task_id}/log`;
    expect((await agent.client.listResources()).resources.map((resource) => resource.uri)).to.include(uri);
    const seen = [];
    agent.client.setNotificationHandler(
      ResourceUpdatedNotificationSchema,
      async ({ params }) => void seen.push((await agent.client.readResource(params)).contents[0].text),
    );
    await agent.client.subscribeResource({ uri });
    world.write("go", "");
    await until(() => seen.includes("news"));
    const { contents } = await agent.client.readResource({ uri: `orchestrator://tasks/${task_id}` });
    expect(JSON.parse(contents[0].text).status).to.equal("running");
    await agent.client.unsubscribeResource({ uri });
    expect((await world.daemon()).subscriptions).to.equal(0);
  });

  it("are unharmed by one that sends garbage, an oversized message, or stops reading", async () => {
    const hello = {
      version: "0.0.0",
      builtAt: 0,
      role: "agent",
      pid: process.pid,
      cwd: world.project,
      env: {},
    };
    const open = (text) => {
      const socket = connect(`${world.home}/daemon.sock`).on("error", () => {});
      socket.write(text);
      return socket;
    };
    const replies = async (socket, pattern) => {
      let text = "";
      socket.on("data", (chunk) => (text += chunk));
      await until(() => pattern.test(text));
      socket.destroy();
    };
    const before = await world.daemon();
    await replies(open("GET / HTTP/1.1\r\n\r\n"), /must be a hello/);
    await replies(
      open(
        `${lines(hello)}\0\xff{{{\n${lines({ id: 7, method: "x", params: { text: "x".repeat(9 * 2 ** 20) } }, INITIALIZE)}`,
      ),
      /(?=.*Not a JSON-RPC)(?=.*8 MB)(?=.*serverInfo)/s,
    );

    // Answered in full, these would take 1.3 GB.
    const deaf = open(
      lines(hello, INITIALIZE) + lines({ jsonrpc: "2.0", id: 2, method: "tools/list" }).repeat(100_000),
    ).pause();
    expect((await agent.run(acts({ sleep: 1500 }, { result: "done" }))).status).to.equal("completed");
    const after = await world.daemon();
    expect(deaf.writableLength, "the daemon stopped reading from it").to.be.above(0);
    deaf.destroy();
    expect(after.pid).to.equal(before.pid);
    expect(after.rss_bytes).to.be.below(before.rss_bytes + 150 * 2 ** 20);
  });

  it("take a laptop's sleep for no stall", async () => {
    world.configure({ stall_seconds: 4 });
    // Asked first: on a busy machine the command takes long enough for a real stall.
    const daemon = await world.daemon();
    const { task_id, pid } = await agent.call("dispatch_task", {
      prompt: acts({ say: "begun" }, { waitFor: "go" }, { sleep: 300 }, { result: "done" }),
    });
    await agent.statusWhen(task_id, ({ activity }) => activity === "begun");
    for (const asleep of [daemon.pid, pid]) process.kill(asleep, "SIGSTOP");
    await sleep(5000);
    world.write("go", "");
    for (const awake of [daemon.pid, pid]) process.kill(awake, "SIGCONT");
    expect((await agent.wait(task_id)).status).to.equal("completed");
    expect(readFileSync(`${world.home}/daemon.log`, "utf8")).not.to.include("leaving");
  });
});
