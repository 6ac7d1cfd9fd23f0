import { expect } from "chai";
import { agent, withWorld, world } from "../support/each.js";
import { until } from "../support/until.js";
import { CHECK, doing, FILES, proving, REWRITE, shared } from "../support/proving.js";

describe("a task's files, when a trial is cut short", () => {
  withWorld({ standIn: true, prepare: () => world.repo(FILES) });

  /** Only the new code with the starting tests fails the check, which then litters and hangs. */
  async function inTrial(options = {}) {
    const verify = `${CHECK} || { touch litter "$TMPDIR/in-trial"; sleep 600; }`;
    const task_id = await agent.start(doing(REWRITE), proving({ verify, ...options }));
    await until(() => world.read(shared("in-trial")) === "");
    return task_id;
  }
  const onDisk = (task_id) =>
    ["code.txt", "test/expected", "test/added", "litter"].map((name) =>
      world.read(`${world.home}/worktrees/${task_id}/${name}`),
    );
  async function expectOwnDiff(task_id) {
    const { text } = await agent.raw("get_task_diff", { task_id });
    expect(text).to.include("test/expected").and.include("test/added").and.not.include("litter");
  }
  async function expectOwnFiles(task_id) {
    expect(onDisk(task_id)).to.eql(["2\n", "2\n", "2\n", undefined]);
    await expectOwnDiff(task_id);
  }

  it("are what a diff shows meanwhile, and are back after a stop", async () => {
    const task_id = await inTrial();
    await expectOwnDiff(task_id);
    expect(onDisk(task_id)).to.eql(["2\n", "1\n", undefined, ""]);
    await agent.call("stop_task", { task_id });
    expect((await agent.wait(task_id)).status).to.equal("stopped");
    await expectOwnFiles(task_id);
  });

  it("are back after a timeout", async () => {
    const task_id = await inTrial({ timeout_seconds: 12 });
    expect((await agent.wait(task_id)).error.code).to.equal("timeout");
    await expectOwnFiles(task_id);
  });

  it("are back after the daemon is killed", async () => {
    const task_id = await inTrial();
    await world.killDaemon();
    await agent.statusWhen(task_id, ({ status }) => status === "interrupted");
    await expectOwnFiles(task_id);
  });
});

describe("a task's files, after its trials", () => {
  withWorld({ standIn: true });

  it("are as it left them, whatever their kind", async () => {
    world.repo({ ...FILES, ".gitattributes": "* text=auto\n", flat: "", "folder/in": "", "test/gone": "" });
    const list = "find . -name .git -prune -o -printf '%p %y %m %l\\n' -type f -exec cksum {} \\; | sort";
    const work = [
      "rm -r flat folder test/gone; mkdir flat; touch flat/in folder; ln -s code.txt link",
      "printf 'a\\r\\n' > dos; touch run secret; chmod 755 run; chmod 600 secret",
      "echo built > .gitignore; mkdir built empty; touch built/out test/added",
      `${list} > "$TMPDIR/left"`,
    ];
    const task = await agent.run(doing(work.join("; ")), proving({ verify: "test -e run" }));
    expect(task.verification.proof).to.equal("proved");
    expect(world.sh(list, `${world.home}/worktrees/${task.task_id}`)).to.equal(
      world.read(shared("left")).trim(),
    );
  });
});
