import { expect } from "chai";
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { agent, withWorld, world } from "../support/each.js";
import { filesIn, ISOLATED, LINES, merge, project, running, warningsIn, work } from "../support/isolated.js";
import { product } from "../support/programs.js";
import { until } from "../support/until.js";

describe("a merge that is disturbed in mid-swap", () => {
  withWorld({ standIn: true, connect: false, prepare: project });

  /** A client whose daemon runs `command` just before it puts `file` in place. */
  async function disturbedAt(file, command) {
    const source = readFileSync(new URL("../support/before-rename.mjs", import.meta.url));
    const preload = world.write(`${world.root}/before-rename.mjs`, source);
    const daemon = world.launch(product().node, ["--import", preload, world.entry, "daemon", "serve"], {
      env: { RENAME_TO: world.path(file), BEFORE_RENAME: `cd ${world.project}; ${command}` },
    });
    await until(() => daemon.stdout.includes("ready"));
    return world.connect();
  }

  for (const [which, file, save] of [
    ["is still to come", 399, "sed -i s/7/saved/ many/399"],
    ["is being replaced", 250, "printf '1\\n2\\n3\\n4\\n5\\n6\\nsaved\\n' > many/250"],
    ["is in place", 100, "sed -i s/7/saved/ many/100"],
  ])
    it(`keeps the user's save of a file that ${which}, among 300`, async () => {
      world.sh('mkdir many; for n in $(seq 100 399); do echo "$(<a.txt)" > many/$n; done');
      const client = await disturbedAt("many/250", save);
      const { task_id } = await work("sed -i s/1/theirs/ many/*", {}, client);
      const { answer, isError } = await client.raw("merge_task", { task_id });
      expect(world.read(`many/${file}`)).to.include("saved");
      const others = world.sh(`grep -l theirs many/* | grep -vc ${file} || true`);
      expect(others, JSON.stringify(answer)).to.equal(answer.merged ? "299" : "0");
      if (isError) expect(answer.error.message).to.include(`many/${file}`);
      else expect(world.read(`many/${file}`)).to.include("theirs");
    });

  it("answers what the disk holds when the journal cannot be written", async () => {
    const client = await disturbedAt("b.txt", `chmod 400 ${world.home}/tasks/*`);
    const { task_id } = await work("echo theirs | tee -a a.txt b.txt", {}, client);
    const before = filesIn();
    expect((await client.refusal("merge_task", { task_id })).message).to.include("was undone");
    expect(filesIn()).to.equal(before);
    world.sh(`chmod 600 ${world.home}/tasks/*`);
    expect(await client.call("merge_task", { task_id })).to.eql({ merged: true, files: ["a.txt", "b.txt"] });
  });
});

describe("a fault of the machine", () => {
  withWorld({ standIn: true, ownDaemon: true });

  /** Runs a test with a small disk mounted on a folder, and gives it the command that fills that. */
  async function withSmallDisk(context, folder, test) {
    const options = `size=2m,uid=${world.user.uid},mode=700`;
    if (spawnSync("mount", ["-t", "tmpfs", "-o", options, "tmpfs", world.mkdir(folder)]).status !== 0)
      context.skip();
    try {
      await test(`cat /dev/zero > ${folder}/filler || true`);
    } finally {
      spawnSync("umount", ["-l", folder]);
    }
  }

  it("is a moved repository, and the work waits for it", async () => {
    project();
    const task = await work("touch new");
    world.sh("mv project moved", world.root);
    const { message } = await agent.refusal("merge_task", { task_id: task.task_id });
    expect(message).to.include(`${world.project} was moved or deleted`);
    world.sh("mv moved project", world.root);
    expect((await merge(task)).files).to.eql(["new"]);
  });

  it("is too many open files", async function () {
    if (process.platform !== "linux") this.skip();
    project();
    const task = await work("touch new");
    const pid = world.lockHolder();
    world.sh(`prlimit --pid ${pid} --nofile=${readdirSync(`/proc/${pid}/fd`).length + 1}:`);
    const refusals = [
      await agent.refusal("merge_task", { task_id: task.task_id }),
      await agent.refusal("dispatch_task", { prompt: "x", ...ISOLATED }),
    ];
    world.sh(`prlimit --pid ${pid} --nofile=1024:`);
    for (const { message } of refusals) expect(message).to.include("Too many files are open");
    expect((await merge(task)).files).to.eql(["new"]);
  });

  it("is a read-only home", async () => {
    project();
    world.sh(`chmod -R a-w ${world.home}`);
    const { message } = await agent.refusal("dispatch_task", { prompt: "x", ...ISOLATED });
    world.sh(`chmod -R u+w ${world.home}`);
    expect(message).to.include("read-only").and.include(world.home);
  });

  it("is the repository's full disk, and the work is merged once there is room", async function () {
    const working_directory = world.path("small");
    await withSmallDisk(this, working_directory, async (fill) => {
      world.sh("git init -qb main; seq 7 > a.txt; git add -A; git commit -qm start", working_directory);
      const task = await agent.run(running(`echo theirs >> a.txt; ${fill}`), {
        ...ISOLATED,
        working_directory,
      });
      expect(task.error?.message).to.include("The disk is full");
      const request = { task_id: task.task_id, force: true };
      expect((await agent.refusal("merge_task", request)).message).to.include("The disk is full");
      world.sh("rm filler", working_directory);
      await agent.call("merge_task", request);
      expect(world.read("small/a.txt")).to.equal(`${LINES}theirs\n`);
    });
  });

  it("is a warning when the disk fills under a task in place", async function () {
    project();
    await withSmallDisk(this, `${world.home}/files`, async (fill) => {
      const task = await agent.run(running(`echo theirs >> a.txt; ${fill}`));
      expect(warningsIn(task)).to.include("could not be").and.include("The disk is full");
      expect((await agent.refusal("get_task_diff", { task_id: task.task_id })).message).to.include(
        "The disk is full",
      );
    });
  });
});
