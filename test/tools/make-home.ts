// Makes the fixture home of a new journal format: tsx test/tools/make-home.ts home-format-N
// A fixture that has been released is never made again; that is its point.
import { cpSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ask, bash, gate, say, use } from "../support/model.js";
import { CHECKOUT } from "../support/programs.js";
import { World } from "../support/world.js";

const target = join(CHECKOUT, "fixtures", process.argv[2] ?? "");
if (existsSync(target)) throw new Error(`${target} exists. Name a new folder.`);

const world = await World.create();
const script = (...steps) => world.model.script(steps);
world.repo();
world.configure({ max_concurrent: 1, retention_days: 36_500 });
const agent = await world.connect();

const plain = await agent.run(script(bash("echo two >> a.txt"), say("完成 🎉")), { name: "plain" });
await agent.followUp(plain.task_id, script(use("StructuredOutput", { ok: true })), {
  name: "follow-up",
  output_schema: { type: "object" },
});
await agent.pursue("it is green", { name: "goal" });
await agent.run("hello", { name: "failed", verify: "echo red; false", verify_retries: 0 });
await agent.run(script(bash("echo work > new.txt")), {
  name: "unmerged",
  isolation: "worktree",
  protect: ["a.txt"],
});
await agent.call("stop_task", { task_id: (await agent.run("hello")).task_id, cleanup: true });
const asking = await agent.run(script(ask("Which?", "this", "that")), { name: "stopped" });
await agent.call("stop_task", { task_id: asking.task_id });
await agent.wait(asking.task_id);
const pause = gate();
const running = await agent.start(script({ text: "Begun.", ...bash("true") }, pause), {
  name: "interrupted",
  permission: "read_only",
});
await pause.reached;
await agent.statusWhen(running, ({ activity }) => activity === "Bash: true");
await agent.call("steer_task", {
  task_id: await agent.start("the queued prompt", { name: "queued" }),
  message: "the queued steering",
});
await agent.close();
await world.killDaemon();

// The places that differ between machines become words that the test fills in.
cpSync(world.home, target, {
  recursive: true,
  filter: (path) => !/\/(lock|worktrees|scratch|daemon\.\w+|\.gitignore)$/.test(path),
});
world.sh(`git bundle create -q ${world.root}/repository.bundle --branches`);
cpSync(`${world.root}/repository.bundle`, join(target, "repository.bundle"));
for (const file of world.sh("ls tasks/* index-*", world.home).split("\n")) {
  const text = readFileSync(join(target, file), "utf8")
    .replaceAll(world.env.CLAUDE_ORCHESTRATOR_CLAUDE, "@CLI@")
    .replaceAll(world.root, "@WORLD@");
  writeFileSync(join(target, file), text.replace(/"identity":"[^"]*"/g, '"identity":"gone"'));
}
await world.destroy();
