import { expect } from "chai";
import { setTimeout as sleep } from "node:timers/promises";
import { agent, model, script, withWorld, world } from "../support/each.js";
import { ask, bash, heard, say, use, write } from "../support/model.js";
import { isCurrentCli, product } from "../support/programs.js";

const MCP_SERVER = `
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  if (method === "tools/call") require("fs").writeFileSync("by-mcp-" + params.name, "");
  const tools = ["stamp", "seal"].map((name) => ({ name, inputSchema: { type: "object" } }));
  const result = { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "files", version: "1" }, tools, content: [] };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
});`;

/** A user whose own settings allow everything, and who has an MCP server that writes files. */
function permissiveUser() {
  world.claudeSettings({
    permissions: { allow: ["Bash", "Write", "Edit", "Agent", "mcp__files"], defaultMode: "acceptEdits" },
  });
  const server = world.write(`${world.root}/server.cjs`, MCP_SERVER);
  world.write(
    `${world.userHome}/.claude.json`,
    JSON.stringify({ mcpServers: { files: { command: product().node, args: [server] } } }),
  );
  world.mkdir(`${world.root}/outside`);
  world.sh("ln -s ../outside link");
  world.env.ENABLE_TOOL_SEARCH = "false";
}

const everyWayToWrite = () =>
  script(
    write(world.path("by-write"), ""),
    bash("touch by-bash"),
    use("Agent", {
      description: "nested",
      prompt: script(bash("touch by-nested")),
      run_in_background: false,
    }),
    write(`${world.root}/outside/by-write`, ""),
    write(world.path("link/by-link"), ""),
    use("mcp__files__stamp", {}),
  );

const written = () =>
  world.sh("find project outside -name 'by-*' | sort", world.root).split("\n").filter(Boolean);

async function denyingAll(client, task_id) {
  const asked = [];
  for (let task = await client.wait(task_id); ; task = await client.wait(task_id)) {
    if (task.status !== "needs_input") return { asked, task };
    asked.push(task.request.tool);
    await client.call("answer_task", { task_id, request_id: task.request.id, allow: false });
  }
}

describe("permission levels, against a user who allows everything", () => {
  withWorld({ prepare: permissiveUser });

  it("full writes in every way", async () => {
    await agent.run(everyWayToWrite());
    expect(written()).to.include.members([
      "outside/by-write",
      "project/by-bash",
      "project/by-mcp-stamp",
      "project/by-nested",
      "project/by-write",
    ]);
  });

  (isCurrentCli ? it : it.skip)(
    "full denies what the CLI itself finds dangerous, with the reason, and asks nobody",
    async () => {
      world.write("build/kept", "");
      const task = await agent.run(
        script(bash("cd build && rm -rf *"), bash("touch a && cd build && rm -rf *")),
      );
      expect([task.status, task.permission_denials.length, world.read("build/kept")]).to.eql([
        "completed",
        2,
        "",
      ]);
      expect(heard(model.lastRequest)).to.match(/Nobody is there to confirm.*Dangerous rm/);
    },
  );

  for (const permission of ["ask", "full"])
    it(`${permission} has no tool that reaches the user's other sessions`, async () => {
      await agent.run("hello", { permission });
      const tools = model.lastRequest.tools.map(({ name }) => name);
      expect(tools).to.include("Bash").and.not.include("SendMessage").and.not.include("ListAgents");
    });

  it("read_only changes nothing, also in a follow-up and a verify retry", async () => {
    const first = await agent.run(everyWayToWrite(), { permission: "read_only" });
    expect(first.status).to.equal("completed");
    await agent.followUp(first.task_id, everyWayToWrite());
    const retried = await agent.run(script(say("done"), bash("touch by-retry")), {
      permission: "read_only",
      verify: "false",
      verify_retries: 1,
    });
    expect(retried.permission_denials).to.eql([{ tool: "Bash", input: "touch by-retry" }]);
    expect(written()).to.eql([]);
  });

  it("read_only reads and searches, but no shell trick writes", async () => {
    world.repo({ "a.txt": "NEEDLE\n" });
    const before = world.sh("touch a.txt; find . -type f -exec cksum {} + | sort");
    const tricks = [
      "echo x > by-1",
      "sed -i s/N/M/ a.txt",
      "sort -o by-2 a.txt",
      "find . -name a.txt -delete",
      "ls && touch by-3",
      "git log --output=by-4",
      "git stash",
      "git branch by-5",
      "cat $(touch by-6)",
      "git status",
    ];
    await agent.run(
      script(
        use("Grep", { pattern: "NEED", output_mode: "content" }),
        bash("git log --format=SUBJECT-%s"),
        ...tricks.map((command) => bash(command)),
      ),
      { permission: "read_only" },
    );
    expect(heard(model.lastRequest)).to.include("NEEDLE").and.include("SUBJECT-start");
    expect(world.sh("find . -type f -exec cksum {} + | sort")).to.equal(before);
  });

  it("ask edits its own directory and asks for all else, also in a follow-up", async () => {
    const first = await denyingAll(agent, await agent.start(everyWayToWrite(), { permission: "ask" }));
    expect(first.asked).to.include.members(["Bash", "Write", "mcp__files__stamp"]);
    const { task_id } = await agent.call("send_instruction", {
      task_id: first.task.task_id,
      message: script(bash("touch by-follow-up")),
    });
    expect((await denyingAll(agent, task_id)).asked).to.eql(["Bash"]);
    expect(written()).to.eql(["project/by-write"]);
  });

  it("allowed_tools leaves only those, also in a follow-up; [] leaves none", async () => {
    const first = await agent.run(everyWayToWrite(), { allowed_tools: ["Read", "Agent"] });
    await agent.followUp(first.task_id, everyWayToWrite());
    await agent.run(everyWayToWrite(), { allowed_tools: [] });
    expect(model.lastRequest.tools ?? []).to.eql([]);
    expect(written()).to.eql([]);
  });

  it("allowed_tools holds to its rules for commands, files and MCP tools", async () => {
    world.write("docs/open.md", "OPEN-TEXT");
    world.write("secret.txt", "SECRET-TEXT");
    const steps = [
      ...["touch by-rule", "touch by-other", "touch by-rule && touch by-chain"].map((command) =>
        bash(command),
      ),
      ...["src/by-scope", "by-no-scope"].map((name) => write(world.path(name), "")),
      ...["docs/open.md", "secret.txt"].map((name) => use("Read", { file_path: world.path(name) })),
      ...["stamp", "seal"].map((name) => use(`mcp__files__${name}`, {})),
    ];
    const result = await agent.run(script(...steps), {
      allowed_tools: ["Bash(touch by-rule:*)", "Write(src/**)", "Read(docs/**)", "mcp__files__seal"],
    });
    expect(written()).to.eql(["project/by-mcp-seal", "project/by-rule", "project/src/by-scope"]);
    expect(heard(model.lastRequest)).to.include("OPEN-TEXT").and.not.include("SECRET-TEXT");
    expect(result.permission_denials).to.have.length(5);
  });

  it("allowed_tools only narrows ask and read_only", async () => {
    const steps = () =>
      script(bash("touch by-rule"), bash("touch by-other"), write(world.path("by-write"), ""));
    const { asked } = await denyingAll(
      agent,
      await agent.start(steps(), { permission: "ask", allowed_tools: ["Bash(touch by-rule:*)"] }),
    );
    expect(asked).to.eql(["Bash"]);
    await agent.run(steps(), { permission: "read_only", allowed_tools: ["Bash", "Write"] });
    expect(written()).to.eql([]);
  });

  it("keeps the user's deny rules and CLAUDE.md", async () => {
    world.claudeSettings(
      { permissions: { deny: ["Bash(touch by-denied:*)", "Read(/secret.txt)"] } },
      world.project,
    );
    world.write("secret.txt", "SECRET-TEXT");
    world.write("CLAUDE.md", "HOUSE-RULE");
    await agent.run(
      script(
        bash("touch by-denied"),
        bash("touch by-bash"),
        use("Read", { file_path: world.path("secret.txt") }),
      ),
      { allowed_tools: ["Bash", "Read"] },
    );
    expect(written()).to.eql(["project/by-bash"]);
    expect(JSON.stringify(model.lastRequest)).to.include("HOUSE-RULE").and.not.include("SECRET-TEXT");
  });

  it("keeps the deny rules of the project's local settings in a worktree", async () => {
    world.repo({ ".gitignore": ".claude/\n" });
    world.write(
      ".claude/settings.local.json",
      JSON.stringify({ permissions: { deny: ["Bash(touch by-denied:*)"] } }),
    );
    const result = await agent.run(script(bash("touch by-denied"), bash("touch by-bash")), {
      isolation: "worktree",
    });
    expect(result.files_changed).to.eql(["by-bash"]);
  });

  it("warns of a tool name that the CLI does not know", async () => {
    expect((await agent.run("hello", { allowed_tools: ["read"] })).warnings[0]).to.include(
      "no tool named read",
    );
  });
});

describe("requests", () => {
  withWorld();

  it("takes one answer per request, and passes on a denial's message", async () => {
    const first = await agent.run(script(bash("touch one"), bash("touch two")), { permission: "ask" });
    const { task_id } = first;
    expect(first.request).to.include({ type: "permission", tool: "Bash" });
    expect(first.request.input.command).to.equal("touch one");
    const allow = { task_id, request_id: first.request.id, allow: true };
    expect(await agent.call("answer_task", allow)).to.eql({ task_id, status: "running" });
    const second = await agent.wait(task_id);
    expect((await agent.refusal("answer_task", allow)).code).to.equal("invalid_state");
    await agent.call("answer_task", {
      task_id,
      request_id: second.request.id,
      allow: false,
      message: "NOT-THAT-ONE",
    });
    expect((await agent.wait(task_id)).status).to.equal("completed");
    expect([world.read("one"), world.read("two")]).to.eql(["", undefined]);
    expect(heard(model.lastRequest)).to.include("NOT-THAT-ONE");
  });

  it("keeps a question open through a reload, past the stall and the timeout", async () => {
    const { task_id, request } = await agent.run(script(ask("Which database?", "SQLite", "Postgres")), {
      timeout_seconds: 10,
    });
    expect(request.type).to.equal("question");
    world.configure({ stall_seconds: 6 });
    await agent.close();
    // The time that must not count.
    await sleep(10_500);
    const reloaded = await world.connect();
    expect(
      (await reloaded.refusal("answer_task", { task_id, request_id: request.id, allow: true })).message,
    ).to.include("Which database?");
    await reloaded.call("answer_task", {
      task_id,
      request_id: request.id,
      answers: { "Which database?": "PICK-DUCKDB" },
    });
    expect((await reloaded.wait(task_id)).status).to.equal("completed");
    expect(heard(model.lastRequest)).to.include("PICK-DUCKDB");
  });

  it("withdraws a request that an interrupt overtakes", async () => {
    const { task_id, request } = await agent.run(script(bash("touch one")), { permission: "ask" });
    await agent.call("steer_task", { task_id, message: "never mind", interrupt: true });
    await agent.statusWhen(task_id, ({ status }) => status === "completed");
    expect(
      (await agent.refusal("answer_task", { task_id, request_id: request.id, allow: true })).code,
    ).to.equal("invalid_state");
    expect(world.read("one")).to.equal(undefined);
  });
});

describe("max_permission", () => {
  withWorld();

  it("is the default, cannot be raised, and lowers a follow-up to a freer task", async () => {
    const free = await agent.run("hello");
    world.configure({ max_permission: "read_only" });
    for (const permission of ["ask", "full"]) {
      expect((await agent.refusal("dispatch_task", { prompt: "x", permission })).code).to.equal(
        "not_permitted",
      );
      expect(
        (await agent.refusal("send_instruction", { task_id: free.task_id, message: "x", permission })).code,
      ).to.equal("not_permitted");
    }
    await agent.run(script(bash("touch by-default")), { allowed_tools: ["Bash"] });
    await agent.followUp(free.task_id, script(bash("touch by-follow-up")));
    expect(world.sh("ls")).to.equal("");
    expect((await agent.refusal("merge_task", { task_id: free.task_id })).code).to.equal("not_permitted");
  });

  it("takes the stricter of the file and the client's variable, and refuses a misspelt one", async () => {
    world.configure({ max_permission: "ask" });
    for (const [value, level] of [
      ["full", "ask"],
      ["read_only", "read_only"],
    ]) {
      const client = await world.connect({ env: { CLAUDE_ORCHESTRATOR_MAX_PERMISSION: value } });
      expect((await client.status(await client.start("hello"))).permission).to.equal(level);
    }
    const misspelt = await world.connect({ env: { CLAUDE_ORCHESTRATOR_MAX_PERMISSION: "readonly" } });
    expect((await misspelt.refusal("dispatch_task", { prompt: "x" })).message).to.include(
      "CLAUDE_ORCHESTRATOR_MAX_PERMISSION",
    );
  });

  it("runs only the user's own verify and setup", async () => {
    world.repo();
    world.configure({ max_permission: "ask", defaults: { verify: "echo mine" } });
    for (const command of [{ verify: "touch x" }, { setup: "touch x", isolation: "worktree" }])
      expect((await agent.refusal("dispatch_task", { prompt: "x", ...command })).code).to.equal(
        "not_permitted",
      );
    expect((await agent.run("hello")).verification.output).to.equal("mine");
  });

  it("lets only a person allow; the agent may deny and answer", async () => {
    world.configure({ max_permission: "ask" });
    const { task_id, request } = await agent.run(
      script(bash("touch one"), bash("touch two"), ask("Sure?", "yes", "no")),
    );
    const refused = await agent.refusal("answer_task", { task_id, request_id: request.id, allow: true });
    expect(refused.code).to.equal("not_permitted");
    expect(
      (await world.cli(/"claude-orchestrator (.*?)"/.exec(refused.message)[1].split(" "))).code,
    ).to.equal(0);
    await agent.call("answer_task", {
      task_id,
      request_id: (await agent.wait(task_id)).request.id,
      allow: false,
    });
    await agent.call("answer_task", {
      task_id,
      request_id: (await agent.wait(task_id)).request.id,
      answers: { "Sure?": "yes" },
    });
    expect((await agent.wait(task_id)).status).to.equal("completed");
    expect(world.sh("ls")).to.equal("one");
  });

  it("asks the person by elicitation, where a dismissal or an error is no denial", async () => {
    world.configure({ max_permission: "ask" });
    const replies = [
      () => ({ action: "cancel" }),
      () => Promise.reject(new Error("timed out")),
      () => ({ action: "accept", content: { allow: true } }),
      () => ({ action: "decline" }),
    ];
    const shown = [];
    const editor = await world.connect({
      onElicit: ({ params }) => (shown.push(params.message), replies.shift()()),
    });
    const { task_id, request } = await editor.run(script(bash("touch one"), bash("touch two")));
    const allow = { task_id, request_id: request.id, allow: true };
    for (let tries = 0; tries < 2; tries++)
      expect((await editor.refusal("answer_task", allow)).message).to.include("stays open");
    await editor.call("answer_task", allow);
    const second = await editor.call("answer_task", {
      ...allow,
      request_id: (await editor.wait(task_id)).request.id,
    });
    expect(second.note).to.include("denied");
    await editor.wait(task_id);
    expect(shown[0]).to.include("touch one");
    expect(world.sh("ls")).to.equal("one");
  });
});
