// Stores a user's home and project as this release leaves them: tsx test/tools/make-home.ts NAME
// A fixture that has been released is never made again; that is its point.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { bash, say } from "../support/model.js";
import { CHECKOUT } from "../support/programs.js";
import { replaceInTextFiles } from "../support/stored-home.js";
import { until } from "../support/until.js";
import { World } from "../support/world.js";

const target = join(CHECKOUT, "fixtures", `${process.argv[2]}.tar.gz`);
if (existsSync(target)) throw new Error(`${target} exists. Name a new one.`);

const world = await World.create({ onDefaults: true });
const doing = (command) => world.model.script([bash(command), say("Done.")]);
const defaults = {
  isolation: "worktree",
  setup: "mkdir -p installed && cp lock installed/lock",
  setup_inputs: ["lock"],
  verify: "test -f installed/lock && test ! -f broken",
  verify_retries: 0,
};
world.repo({
  "a.txt": "one\n",
  lock: "1\n",
  ".gitignore": "installed/\n",
  ".claude-orchestrator.json": JSON.stringify({ defaults }),
});
world.sh("git config user.name user; git config user.email user@localhost; rm .git/hooks/*.sample");
world.write("notes.txt", "The user's untracked notes, which no push may publish.\n");
world.configure({ retention_days: 36_500 });
await world.cli(["trust", "--yes"]);
const agent = await world.connect();

const { landing } = await agent.call("dispatch_parallel", {
  tasks: [
    { name: "landed", prompt: doing("echo landed > landed.txt") },
    { name: "failed", prompt: doing("touch broken") },
  ],
  land: { branch: "night" },
});
await agent.wait(landing.task_id);
await agent.run(doing("echo work > unmerged.txt"), { name: "unmerged" });
const merged = await agent.run(doing("echo two >> a.txt"), { name: "merged" });
await agent.call("merge_task", { task_id: merged.task_id });
await agent.run(doing("echo here > in-place.txt"), { name: "in-place", isolation: "none", verify: "" });
await agent.close();
world.stopDaemon();
await until(() => world.processes().length === 0);

// The places that differ between machines become words that the test fills in.
const parts = ["project", "user/.claude-orchestrator"];
world.sh("rm -rf lock daemon.*", world.home);
for (const part of parts)
  replaceInTextFiles(join(world.root, part), (text) =>
    text
      .replaceAll(world.env.CLAUDE_ORCHESTRATOR_CLAUDE, "@CLI@")
      .replaceAll(world.root, "@WORLD@")
      .replace(/"identity":"[0-9a-f]+-\d+"/g, '"identity":"gone"'),
  );
execFileSync("tar", ["-czf", target, "--owner=0", "--group=0", "--numeric-owner", ...parts], {
  cwd: world.root,
});
await world.destroy();
