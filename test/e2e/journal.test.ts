import { expect } from "chai";
import { spawnSync } from "node:child_process";
import { appendFileSync, existsSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { acts, agent, model, withWorld, world } from "../support/each.js";
import { heard } from "../support/model.js";
import { CHECKOUT } from "../support/programs.js";
import { until } from "../support/until.js";

const DONE = acts({ say: "a line" }, { result: "done" });
const fileOf = (task_id) => `${world.home}/tasks/${task_id}.ndjson`;
const restart = async (meanwhile) => {
  await world.cli(["daemon", "stop", "--force"]);
  meanwhile();
};

describe("the journal", () => {
  withWorld({ standIn: true });

  it("drops a torn last line, and goes on in the same file", async () => {
    const task_id = await agent.start(DONE);
    await agent.statusWhen(task_id, ({ status }) => status === "completed");
    await restart(() => appendFileSync(fileOf(task_id), '{"type":"repor'));
    expect((await agent.wait(task_id)).result).to.equal("done");
    await restart(() => rmSync(`${world.home}/index-1.ndjson`));
    expect((await agent.call("wait_for_tasks")).tasks).to.eql([]);
    expect((await agent.status(task_id)).status).to.equal("completed");
  });

  it("rebuilds an index that is damaged", async () => {
    const { task_id } = await agent.run(DONE);
    await restart(() => world.write(`${world.home}/index-1.ndjson`, "\0\0\0\n"));
    expect((await agent.call("list_tasks")).tasks[0]).to.include({ task_id, status: "completed" });
  });

  for (const isIndexed of [true, false])
    it(`keeps a damaged file and a newer one, ${isIndexed ? "with" : "without"} an index, and each costs only itself`, async () => {
      const [damaged, newer, sound] = [
        await agent.run(DONE),
        await agent.run(DONE),
        await agent.run(DONE),
      ].map(({ task_id }) => task_id);
      await restart(() => {
        world.sh(
          `sed -i '2s/.*/garbage/' ${fileOf(damaged)}; sed -i '1s/"format":1/"format":2/' ${fileOf(newer)}`,
        );
        if (!isIndexed) rmSync(`${world.home}/index-1.ndjson`);
      });
      const before = [damaged, newer].map((id) => world.read(fileOf(id)));
      expect((await agent.refusal("get_task_result", { task_id: damaged })).message).to.include(
        "damaged at line 2",
      );
      expect((await agent.refusal("get_task_result", { task_id: newer })).message).to.include(
        "newer release",
      );
      expect((await agent.wait(sound)).result).to.equal("done");
      for (const task_id of [damaged, newer])
        expect((await agent.refusal("stop_task", { task_id, cleanup: true })).code).to.equal("storage");
      await restart(() => world.configure({ retention_days: 0 }));
      await until(async () => (await agent.raw("get_task_status", { task_id: sound })).isError);
      expect(existsSync(fileOf(sound))).to.equal(false);
      expect([damaged, newer].map((id) => world.read(fileOf(id)))).to.eql(before);
      expect((await agent.call("list_tasks")).warnings).to.have.length(2);
    });
});

describe("a disk that takes no more", () => {
  withWorld({ standIn: true, connect: false });

  // A real full disk where a small one can be mounted; otherwise the kernel's cap on a file's size, which fails writes alike.
  async function smallDisk() {
    world.mkdir(world.home);
    const isMounted =
      spawnSync("mount", ["-t", "tmpfs", "-o", `size=1m,uid=${world.user.uid},mode=700`, "tmpfs", world.home])
        .status === 0;
    const client = await world.connect();
    const { pid } = await world.daemon();
    const cap = (bytes) => world.sh(`prlimit --pid ${pid} --fsize=${bytes}:`);
    return {
      client,
      fill: () => (isMounted ? world.sh(`cat /dev/zero > ${world.home}/filler || true`) : cap(4096)),
      free: () => (isMounted ? rmSync(`${world.home}/filler`) : cap("unlimited")),
      unmount: () => isMounted && spawnSync("umount", ["-l", world.home]),
    };
  }

  it("refuses a dispatch, harms nothing stored, and reports no success that it could not store", async function () {
    if (!existsSync("/proc")) this.skip();
    const { client, fill, free, unmount } = await smallDisk();
    try {
      const stored = await client.run(DONE);
      const long = "r".repeat(9000);
      const running = await client.start(`[{"waitFor":"go"},{"shell":"cat result"}]`);
      world.write("result", `${JSON.stringify({ type: "result", subtype: "success", result: long })}\n`);
      fill();
      expect(
        (await client.refusal("dispatch_parallel", { tasks: [{ prompt: DONE }, { prompt: long }] })).code,
      ).to.equal("storage");
      expect(readdirSync(`${world.home}/tasks`)).to.have.length(2);
      world.write("go", "");
      const unstored = await client.wait(running);
      expect([unstored.status, unstored.error.code, unstored.result]).to.eql(["failed", "storage", long]);

      free();
      await until(() => statSync(fileOf(running)).size > long.length);
      await world.killDaemon();
      await client.statusWhen(running, () => true);
      expect([await client.wait(stored.task_id), await client.wait(running)]).to.eql([stored, unstored]);
    } finally {
      await world.cli(["daemon", "stop", "--force"]);
      unmount();
    }
  });
});

describe("a home of format 1", () => {
  withWorld({ connect: false });

  for (const isIndexed of [true, false])
    it(`opens whole ${isIndexed ? "with" : "without"} its index`, async () => {
      const fixture = join(CHECKOUT, "fixtures", "home-format-1");
      for (const name of readdirSync(fixture, { recursive: true }).filter((path) =>
        statSync(join(fixture, path)).isFile(),
      )) {
        const text = readFileSync(join(fixture, name), "latin1")
          .replaceAll("@WORLD@", world.root)
          .replaceAll("@CLI@", world.env.CLAUDE_ORCHESTRATOR_CLAUDE);
        if (isIndexed || !name.startsWith("index"))
          world.write(join(world.home, name), Buffer.from(text, "latin1"));
      }
      world.sh(
        `git init -qb main; git fetch -qu ${world.home}/repository.bundle 'refs/heads/*:refs/heads/*'; git reset -q --hard`,
      );
      const client = await world.connect();
      const { tasks } = await client.call("list_tasks");
      const ids = Object.fromEntries(tasks.map(({ name, task_id }) => [name, task_id]));
      const results = {};
      for (const [name, task_id] of Object.entries(ids)) results[name] = await client.wait(task_id);

      expect(Object.entries(results).map(([name, { status }]) => `${name}: ${status}`)).to.eql([
        "queued: completed",
        "interrupted: interrupted",
        "stopped: stopped",
        "unmerged: completed",
        "failed: failed",
        "goal: completed",
        "follow-up: completed",
        "plain: completed",
      ]);
      expect(results.plain).to.deep.include({
        result: "完成 🎉",
        cost_usd: 0.012,
        num_turns: 2,
        files_changed: ["a.txt"],
      });
      expect(await client.logs(ids.plain)).to.eql(["Bash: echo two >> a.txt", "完成 🎉"]);
      expect((await client.call("get_task_diff", { task_id: ids.plain })).patch).to.include("+two");
      expect((await client.status(ids.plain)).continued_by).to.equal(ids["follow-up"]);
      expect([
        results["follow-up"].structured_output,
        results.goal.goal.verdict,
        results.failed.verification.output,
        results.interrupted.result,
      ]).to.eql([{ ok: true }, "met", "red", "Begun."]);
      expect(heard(model.lastRequest)).to.match(/the queued prompt.*the queued steering/s);
      const row = (await client.call("get_report")).tasks.find(({ name }) => name === "unmerged");
      expect([row.state, row.files, row.added]).to.eql(["ready", 1, undefined]);
      expect((await client.call("merge_task", { task_id: ids.unmerged })).files).to.eql(["new.txt"]);
    });
});
