import { expect } from "chai";
import { model, script, withWorld, world } from "../support/each.js";
import { project } from "../support/isolated.js";
import { bash, gate, heard, reject, say, write } from "../support/model.js";
import { isCurrentCli, isRoot } from "../support/programs.js";
import { until } from "../support/until.js";
import { isAlive, procText } from "../support/world.js";

const overloaded = reject(529, "overloaded_error");
const sandboxed = isCurrentCli ? describe : describe.skip;
const running = (text) =>
  world.processes().filter((pid) => {
    try {
      return procText(pid, "cmdline").includes(text);
    } catch {
      return false;
    }
  });
const kill = async (pid) => {
  process.kill(pid, "SIGKILL");
  await until(() => !isAlive(pid));
};
const savePlan = (tasks) =>
  world.write(`${world.root}/night.jsonc`, JSON.stringify({ tasks, land: { branch: "night" } }));
const landed = () => world.sh("git diff --name-only main night 2>/dev/null || true").split("\n");

sandboxed("a night with no settings at all", () => {
  withWorld({ connect: false, onDefaults: true, prepare: () => project() });

  it("lands whole through an outage, a killed CLI and a killed daemon, with nobody there", async () => {
    const [first, second] = [gate(), gate()];
    const plan = savePlan([
      {
        name: "dates",
        prompt: script(overloaded, overloaded, overloaded, bash("echo 1 > dates"), say("Done.")),
      },
      {
        name: "csv",
        prompt: script(
          bash("echo 1 > csv1"),
          first,
          bash("echo 2 > csv2"),
          second,
          bash("cat csv1 csv2 > csv3"),
        ),
      },
      { name: "pdf", after: ["csv"], prompt: script(bash("cp csv3 pdf")) },
    ]);
    const { code, stderr } = await world.cli(["run", "--plan", plan, "--detach"]);
    expect(code, stderr).to.equal(0);
    expect(stderr).to.include("Billed to an API key, and not a subscription.\n");
    await first.reached;
    const csv = world.sh(`basename $(dirname ${world.home}/worktrees/*/csv1)`);
    await kill(running(`files/${csv}/system-prompt`)[0]);
    await second.reached;
    await kill(world.lockHolder());

    await until(() => landed().length === 5, 100_000);
    expect(landed()).to.eql(["csv1", "csv2", "csv3", "dates", "pdf"]);
    expect(world.sh("git show night:pdf")).to.equal("1\n2");
    expect(new Set(model.requests.map(({ headers }) => headers["x-api-key"]))).to.eql(
      new Set(["scripted-key"]),
    );
    expect(world.sh(`grep -rl scripted-key ${world.root} || true`)).to.equal("");
    const { tasks } = JSON.parse(
      (await world.cli(["wait"]).then(() => world.cli(["report", "--json"]))).stdout,
    );
    expect(tasks.filter(({ kind }) => !kind).map(({ state }) => state)).to.eql(Array(3).fill("landed"));
  });

  it("keeps a task from writing outside its folder", async () => {
    const outside = `${world.userHome}/outside`;
    const task = await (
      await world.connect()
    ).run(script(bash(`touch inside ${outside}`), write(outside, "x")));
    expect([task.files_changed, world.read(outside)]).to.eql([["inside"], undefined]);
  });
});

describe("where the sandbox cannot start", () => {
  withWorld({
    connect: false,
    onDefaults: true,
    asRoot: isRoot,
    prepare() {
      project();
      const bin = `${world.root}/bin`;
      world.write(
        `${bin}/bwrap`,
        "#!/bin/sh\necho 'No permissions to create a namespace' >&2; exit 1\n",
        0o755,
      );
      world.env.PATH = `${bin}:${world.env.PATH}`;
    },
  });

  it("a first task edits as `ask`, and its warning gives both ways out", async () => {
    const client = await world.connect();
    const task = await client.run(script(write(world.path("new.txt"), "new"), say("Done.")));
    expect([task.status, world.read("new.txt")]).to.eql(["completed", "new"]);
    expect((await client.status(task.task_id)).permission).to.equal("ask");
    expect(task.warnings[0]).to.match(/(Install|claude update).*permission "full"/s);
  });

  it("a plan, and a task that was to be sandboxed, are refused before any cost", async () => {
    const client = await world.connect();
    const plan = await client.refusal("dispatch_parallel", { tasks: [{ prompt: "x" }], land: {} });
    expect(plan.message).to.include('permission "full"');
    const chosen = await client.refusal("dispatch_task", { prompt: "x", permission: "sandboxed" });
    expect([plan.code, chosen.code, model.served]).to.eql(["sandbox_unavailable", "sandbox_unavailable", 0]);
    expect((await client.call("list_tasks")).total).to.equal(0);
  });
});

describe("a plan's task that is cut short", () => {
  withWorld({ connect: false, prepare: () => project() });

  it("goes on twice at most; the rest lands, and resume brings it after all", async () => {
    const gates = [gate(), gate(), gate()];
    const client = await world.connect();
    const { landing } = await client.call("dispatch_parallel", {
      tasks: [
        { name: "sound", prompt: script(bash("touch sound")) },
        { name: "doomed", prompt: script(...gates, bash("touch doomed")) },
      ],
      land: { branch: "night" },
    });
    for (const { reached } of gates) {
      await reached;
      await kill((await client.status("doomed")).pid);
    }
    const { held } = await client.wait(landing.task_id);
    expect([landed(), held.map(({ name, reason }) => [name, reason])]).to.eql([
      ["sound"],
      [["doomed", "unfinished"]],
    ]);
    expect((await world.cli(["report"])).stdout).to.include("next: resume");
    expect((await world.cli(["resume"])).code).to.equal(0);
    expect([(await world.cli(["wait"])).code, landed()]).to.eql([0, ["doomed", "sound"]]);
  });

  it("goes on with its own credentials, though another client starts at once, and the user is told", async () => {
    world.configure({ max_concurrent: 1, notify: `cat > ${world.root}/notice` });
    const cut = gate();
    const plan = savePlan([
      { prompt: script(cut, bash("touch one")) },
      { prompt: script(bash("touch two")) },
    ]);
    await world.cli(["run", "--plan", plan, "--detach"]);
    await cut.reached;
    const other = await world.connect({ env: { ANTHROPIC_API_KEY: "another-key" } });
    process.kill(world.lockHolder(), "SIGKILL");
    await other.raw("list_tasks");
    const notice = await until(() => world.read(`${world.root}/notice`));
    expect([JSON.parse(notice).event, landed()]).to.eql(["finished", ["one", "two"]]);
    expect(model.requests.filter(({ headers }) => headers["x-api-key"] !== "scripted-key")).to.eql([]);
  });

  it("is told what it had been asked, if the CLI has lost the conversation", async () => {
    const client = await world.connect();
    const first = await client.run(`FIRST-ASK ${script(say("FIRST-REPORT"))}`);
    world.sh("rm -r ~/.claude/projects");
    const next = await client.followUp(first.task_id, "SECOND-ASK");
    expect([next.status, next.warnings.length]).to.eql(["completed", 1]);
    expect(heard(model.lastRequest)).to.match(/FIRST-ASK.*FIRST-REPORT.*SECOND-ASK/s);
  });
});

describe("keep_awake", () => {
  const notes = () => world.read(`${world.root}/inhibitor`) ?? "";
  withWorld({
    connect: false,
    prepare() {
      // There is no system manager here, so this stands in for its command.
      const standIn = `#!/bin/sh\necho "$$ $*" >> ${world.root}/inhibitor\nshift 3\nexec "$@"\n`;
      world.write(`${world.root}/bin/systemd-inhibit`, standIn, 0o755);
      world.env.PATH = `${world.root}/bin:${world.env.PATH}`;
      world.env.CLAUDE_CODE_MAX_RETRIES = "0";
    },
  });
  const holders = () =>
    notes()
      .split("\n")
      .filter(Boolean)
      .map((line) => parseInt(line, 10))
      .filter(isAlive);

  it("holds off sleep while a task only waits, and no longer than there is work or the setting allows", async () => {
    const client = await world.connect();
    const task_id = await client.start(script(...Array(50).fill(overloaded)));
    await client.statusWhen(task_id, ({ status }) => status === "queued");
    await until(() => holders().length === 1);
    expect(notes()).to.include("--what=sleep");
    world.configure({ keep_awake: false });
    await until(() => holders().length === 0);
    world.configure({});
    const [holder] = await until(() => holders().length === 1 && holders());
    await world.cutPower();
    await until(() => !isAlive(holder));
    await client.statusWhen(task_id, () => holders().length === 1);
    await client.call("stop_task", { task_id });
    await until(() => holders().length === 0);
  });
});
