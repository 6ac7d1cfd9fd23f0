// npm run demo [-- --live]
import { createInterface } from "node:readline";
import { parseArgs } from "node:util";
import { safe } from "../../src/cli/terminal.js";
import { build } from "../support/programs.js";
import { until } from "../support/until.js";
import { World } from "../support/world.js";
import { LIVE_LIMITS, liveWorld } from "./account.js";
import { backlog, COMMIT_MSG_HOOK, FILES, TASKS } from "./scratch-repo.js";

const { live } = parseArgs({ options: { live: { type: "boolean" } } }).values;
console.log(
  live
    ? "Live: three small tasks and a fix on your own Claude account, each capped at $0.50."
    : "The server, the Claude CLI, git and the tests are real. The model is a scripted one on loopback:\nno account is used, and the costs shown are not charged. With `-- --live` it is your own account.",
);
if (!process.env.TEST_NO_BUILD) build();
const world = await (live ? liveWorld() : World.create({ onDefaults: true }));
process.once("SIGINT", () => world.destroy().finally(() => process.exit(130)));

function testCounts(folder) {
  const report = world.sh("node --test --test-reporter=tap || true", folder);
  const [passed, failed] = ["pass", "fail"].map((word) =>
    Number(new RegExp(`^# ${word} (\\d+)`, "m").exec(report)[1]),
  );
  return { isGreen: passed > 0 && failed === 0, text: `${passed} of ${passed + failed} tests pass` };
}

const indented = (text) =>
  safe(text)
    .trimEnd()
    .replace(/^(?=.)/gm, "    ");

/** Types a command, and shows what it prints as that comes. */
async function type(...args) {
  console.log(`\n$ claude-orchestrator ${args.join(" ")}`);
  const { child, done } = world.start(args);
  for (const input of [child.stdout, child.stderr])
    createInterface({ input }).on("line", (line) => console.log(indented(line)));
  return done;
}

let hasReceiptStarted = false;

/** The story needs `receipt` to start before `rename` has landed, and to end after that. */
function paced(name, [first, ...rest]) {
  const hasRenameLanded = () => world.sh("git grep -c formatPrice night -- 2>/dev/null || true") !== "";
  const waits = {
    rename: () => until(() => hasReceiptStarted),
    receipt: () => ((hasReceiptStarted = true), until(hasRenameLanded)),
  };
  return [async () => (await waits[name]?.(), first), ...rest];
}

/** On default settings. Where those refuse a plan for want of a sandbox, the subagents get by without one. */
async function runBacklog() {
  const limit = live ? ["--max-budget-usd", String(LIVE_LIMITS.max_budget_usd)] : [];
  const command = ["run", "--plan", "TODO.md", "--branch", "night", ...limit];
  const { stdout } = await world.cli([...command, "--dry-run", "--json"]);
  if (live || !stdout.includes("sandbox_unavailable")) return type(...command);
  console.log("\nThere is no sandbox here, so the scripted subagents run without one.");
  return type(...command, "--permission", "full");
}

try {
  const projectFile = JSON.stringify({
    defaults: { isolation: "worktree", verify: "node --test", prove: true },
  });
  world.repo({ ...FILES, ".claude-orchestrator.json": projectFile });
  world.sh("git commit -q --amend -m 'feat: add price and plural'");
  world.sh("git config user.name You; git config user.email you@example.com");
  world.sh("git init -q --bare ../origin; git remote add origin ../origin; git push -qu origin main");
  world.write(".git/hooks/commit-msg", COMMIT_MSG_HOOK, 0o755);
  await world.cli(["trust", "--yes"]);
  const tagOf = (key) => ` ${world.model.script(paced(key, TASKS[key].steps))}`;
  world.write("TODO.md", backlog(live ? undefined : tagOf));
  console.log(
    `\nA scratch repository with a commit-msg hook, in which ${testCounts().text}. Its TODO.md:\n\n${indented(backlog())}`,
  );

  console.log("\nIn the evening:");
  const { code, stdout } = await runBacklog();
  if (code === 2) throw new Error("The plan was refused.");
  if (!live)
    for (const [name, said] of [
      ["fix-the-singular", "One subagent claimed a pass that it did not have:"],
      [
        /^(\w+) .* Land 3 tasks/m.exec(stdout)[1],
        "Another passed alone, but not together with the rename, and got that back:",
      ],
    ]) {
      console.log(`\n${said}`);
      await type("logs", name);
    }

  const morning = `${world.root}/morning`;
  world.sh(`git clone -q -b night . ${morning}`);
  const { isGreen, text } = testCounts(morning);
  console.log(
    `\nThe branch night:\n${indented(world.sh("git log --reverse --format='%h %an: %s' main..night"))}`,
  );
  console.log(
    `In a fresh clone of it ${text}. Your own files: ${world.sh("git status --short -uno") || "untouched"}.`,
  );

  console.log("\nIn the morning, the text for its pull request:");
  await type("report", "--markdown", "--branch", "night");
  process.exitCode = isGreen && code === 0 ? 0 : 1;
} catch (error) {
  console.error(`\nThe demo failed: ${error.message}`);
  process.exitCode = 1;
} finally {
  await world.destroy();
}
