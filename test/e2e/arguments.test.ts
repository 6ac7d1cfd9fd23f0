import { expect } from "chai";
import { pathToFileURL } from "node:url";
import { acts, agent, withWorld, world } from "../support/each.js";
import { procText } from "../support/world.js";

const DONE = acts({ result: "done" });
const placeOf = async (client, options = {}) =>
  (await client.status(await client.start(DONE, options))).working_directory;

describe("the tools' arguments", () => {
  withWorld({ standIn: true });

  it("lists seventeen annotated tools in at most 16 KB, with short instructions", async () => {
    const { tools } = await agent.client.listTools();
    expect(tools).to.have.length(17);
    for (const { annotations } of tools) expect(annotations.readOnlyHint).to.be.a("boolean");
    expect(Buffer.byteLength(JSON.stringify({ tools }))).to.be.at.most(16_000);
    expect(agent.client.getInstructions().length).to.be.within(100, 600);
  });

  it("keeps shell metacharacters as text, on their way to the CLI and to git", async () => {
    // A shell would run one of these, whether the text stood bare or in either kind of quotes.
    const text = "$(touch ~/ran) `touch ~/ran` '$(touch ~/ran)' \"; touch ~/ran; \" $HOME";
    const working_directory = world.mkdir(world.path(text));
    world.repo({ [`${text}/kept`]: "" });
    const task_id = await agent.start(
      acts({ say: text }, { file: ["made", ""] }, { waitFor: `${world.root}/go` }, { result: text }),
      {
        name: text,
        model: text,
        system_prompt: text,
        working_directory,
        isolation: "worktree",
        verify: "test -e kept",
      },
    );
    const { pid } = await agent.statusWhen(
      task_id,
      ({ status, activity }) => status === "failed" || activity === text,
    );
    expect(world.read(`${world.userHome}/ran`), "a shell ran the text").to.equal(undefined);
    expect(procText(pid, "cmdline")).to.include(`--model=${text} `);
    world.write(`${world.root}/go`, "");
    expect(await agent.wait(task_id)).to.include({ status: "completed", result: text });
    expect((await agent.status(task_id)).name).to.equal(text);
    expect((await agent.call("get_task_diff", { task_id, paths: [text] })).patch).to.include("/made");
    expect((await agent.call("merge_task", { task_id })).files).to.eql([`${text}/made`]);
    expect(world.read(`${world.userHome}/ran`), "a shell ran the text").to.equal(undefined);
  });

  it("reads mistyped values as the obvious thing", async () => {
    const tasks = JSON.stringify([
      {
        prompt: acts({ say: "hi" }, { result: "done" }),
        max_turns: "5",
        model: null,
        allowed_tools: "Read, Bash(git log:*)",
      },
    ]);
    const [{ task_id }] = (await agent.call("dispatch_parallel", { tasks })).tasks;
    await agent.call("wait_for_tasks", { task_ids: `["${task_id}"]`, timeout_seconds: "30", until: null });
    expect(
      (await agent.call("get_task_status", { task_id: ` ${task_id.toUpperCase()} `, include_logs: "true" }))
        .logs,
    ).to.include("hi");
  });

  for (const [tool, args, code, words] of [
    [
      "dispatch_task",
      { prompt: "x", allowedTools: ["Read"] },
      "invalid_argument",
      'unknown argument "allowedTools": write "allowed_tools"',
    ],
    ["dispatch_task", {}, "invalid_argument", "prompt is required"],
    ["dispatch_task", { prompt: " \n" }, "invalid_argument", "prompt is empty"],
    ["dispatch_task", { prompt: "x", max_turns: "many" }, "invalid_argument", "max_turns must be a number"],
    ["dispatch_task", { prompt: "x", effort: "huge" }, "invalid_argument", "one of low, medium"],
    [
      "dispatch_task",
      { prompt: "x", working_directory: "nowhere" },
      "invalid_argument",
      "nowhere is not an existing directory",
    ],
    ["dispatch_task", { prompt: "x", setup: "npm ci" }, "invalid_argument", 'Pass isolation "worktree"'],
    ["dispatch_task", { prompt: "x".repeat(1_000_001) }, "invalid_argument", "1,000,000 characters"],
    [
      "dispatch_task",
      { prompt: "x", system_prompt: "中".repeat(33_334) },
      "invalid_argument",
      "100,000 bytes",
    ],
    ["dispatch_task", { prompt: "x".repeat(12 * 2 ** 20) }, "invalid_argument", "8 MB"],
    ["dispatch_parallel", { tasks: Array(101).fill({ prompt: "x" }) }, "invalid_argument", "limit of 100"],
    [
      "dispatch_parallel",
      { tasks: [{ prompt: "x" }, { prompt: "x", goal: "y" }] },
      "invalid_argument",
      "tasks[1]: Give either prompt or goal",
    ],
    [
      "dispatch_parallel",
      { tasks: [{ prompt: "x" }, { prompt: "x", wait: true }] },
      "invalid_argument",
      "tasks[1].wait",
    ],
    ["get_task_result", { task_id: "../config" }, "unknown_task", "list_tasks"],
    ["stop_task", {}, "invalid_argument", "task_id or task_ids"],
    ["no_such_tool", {}, "invalid_argument", "dispatch_task"],
  ])
    it(`refuses ${tool} with "${words}", and starts nothing`, async () => {
      const error = await agent.refusal(tool, args);
      expect(error.code).to.equal(code);
      expect(error.message).to.include(words);
      expect((await agent.call("list_tasks")).total).to.equal(0);
    });

  it("refuses a missing CLI with the fix", async () => {
    for (const name of ["/no/such/claude", "no-such-claude"]) {
      const lacking = await world.connect({ env: { CLAUDE_ORCHESTRATOR_CLAUDE: name } });
      const { code, message } = await lacking.refusal("dispatch_task", { prompt: "x" });
      expect(code).to.equal("cli_not_found");
      expect(message).to.include(name).and.include("CLAUDE_ORCHESTRATOR_CLAUDE");
    }
  });

  it("takes a directory as ~/x, a file URL, or relative to the project", async () => {
    const [inHome, inProject] = [world.mkdir(`${world.userHome}/x`), world.mkdir(world.path("a b/中"))];
    expect(await placeOf(agent, { working_directory: "~/x" })).to.equal(inHome);
    expect(await placeOf(agent, { working_directory: pathToFileURL(inProject).href })).to.equal(inProject);
    expect(await placeOf(agent, { working_directory: "a b/中" })).to.equal(inProject);
  });

  it("takes the project from the first root, else the workspace, and never from the home folder", async () => {
    const [root, workspace] = [
      world.mkdir(`${world.root}/the root`),
      world.mkdir(`${world.root}/work,space`),
    ];
    const env = { WORKSPACE_FOLDER_PATHS: `${workspace},${world.project}` };
    expect(await placeOf(await world.connect({ env, roots: [pathToFileURL(root).href] }))).to.equal(root);
    expect(await placeOf(await world.connect({ env, roots: [] }))).to.equal(workspace);
    for (const cwd of [world.userHome, "/"]) {
      const adrift = await world.connect({ cwd });
      expect((await adrift.refusal("dispatch_task", { prompt: "x" })).message).to.include(
        "Pass working_directory",
      );
      expect(await placeOf(adrift, { working_directory: root })).to.equal(root);
    }
  });

  it("removes a record with cleanup", async () => {
    const task_id = await agent.start(acts({ hang: true }));
    expect(await agent.call("stop_task", { task_id, cleanup: true })).to.eql({
      task_id,
      status: "stopped",
      removed: true,
    });
    expect((await agent.refusal("get_task_status", { task_id })).code).to.equal("unknown_task");
    expect(world.sh(`ls ${world.home}/tasks`)).to.equal("");
  });
});
