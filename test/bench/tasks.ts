import { bash, say } from "../support/model.js";
import { product } from "../support/programs.js";
import { until } from "../support/until.js";
import { atMost, byTurns, insist, listed, quantile, timed } from "./measure.js";
import { wrapperScript } from "./peers.js";
import { rawClient } from "./raw-client.js";

export const DIRECT = ["-p", "--verbose", "--output-format", "stream-json", "--dangerously-skip-permissions"];
const successes = (stdout) =>
  stdout.split("\n").filter((line) => line.includes('"type":"result"') && line.includes('"is_error":false'))
    .length;

export async function task(world) {
  world.model.keepsRequests = false;
  const cli = world.env.CLAUDE_ORCHESTRATOR_CLAUDE;
  const agent = await world.connect();
  const peer = await rawClient(world, product().node, [wrapperScript()], { env: { CLAUDE_CLI_NAME: cli } });
  const inOneFolder = async (where) => {
    const ms = await byTurns(41, {
      ours: () => timed(async () => insist((await agent.run("hello")).status === "completed", "ours")),
      "the CLI": () =>
        timed(async () =>
          insist(successes((await world.launch(cli, [...DIRECT, "hello"]).done).stdout) === 1, "direct"),
        ),
      "claude-code-mcp": () =>
        timed(async () =>
          insist(
            (await peer.call("claude_code", { prompt: "hello", workFolder: world.project })).includes("done"),
            "peer",
          ),
        ),
    });
    return atMost(
      `dispatch to result, one short task, ${where}`,
      listed(ms, "ms"),
      ms.ours / ms["the CLI"],
      1.05,
    );
  };
  const outside = await inOneFolder("outside git");
  world.repo();
  return [outside, await inOneFolder("in a git repository")];
}

export async function sandboxed(world) {
  world.model.keepsRequests = false;
  world.repo();
  const agent = await world.connect();
  const prompt = () => world.model.script([bash("true"), say("done")]);
  const settings = JSON.stringify({ sandbox: { enabled: true, failIfUnavailable: true } });
  const direct = () => [...DIRECT.slice(0, -1), "--settings", settings, prompt()];
  const ms = await byTurns(21, {
    ours: () =>
      timed(async () =>
        insist((await agent.run(prompt(), { permission: "sandboxed" })).status === "completed", "ours"),
      ),
    "the CLI in its own": () =>
      timed(async () => {
        const { stdout } = await world.launch(world.env.CLAUDE_ORCHESTRATOR_CLAUDE, direct()).done;
        insist(successes(stdout) === 1 && !stdout.includes('"is_error":true'), stdout);
      }),
  });
  const ratio = ms.ours / ms["the CLI in its own"];
  return [
    {
      ...atMost("one short task with one command, in the sandbox", listed(ms, "ms"), ratio, Infinity),
      goal: "none",
    },
  ];
}

export async function batch(world) {
  world.model.keepsRequests = false;
  world.repo();
  const agent = await world.connect();
  const ours = async () => {
    const task_ids = (
      await agent.call("dispatch_parallel", { tasks: Array(32).fill({ prompt: "hello" }) })
    ).tasks.map(({ task_id }) => task_id);
    const { tasks } = await until(async () => {
      const waited = await agent.call("wait_for_tasks", { task_ids });
      return !waited.timed_out && waited;
    }, 600_000);
    insist(
      tasks.every(({ status }) => status === "completed"),
      tasks,
    );
  };
  const xargs = async () => {
    const { stdout } = await world.launch(
      "xargs",
      ["-P", "8", "-n", "1", world.env.CLAUDE_ORCHESTRATOR_CLAUDE, ...DIRECT],
      { input: "hello\n".repeat(32) },
    ).done;
    insist(successes(stdout) === 32, "xargs");
  };
  const ms = await byTurns(5, { ours: () => timed(ours), "xargs -P 8": () => timed(xargs) });
  return [
    atMost(
      "32 such tasks in a git repository, 8 at a time",
      listed(ms, "ms"),
      ms.ours / ms["xargs -P 8"],
      1.1,
    ),
  ];
}

export async function worktree(world) {
  for (let n = 0; n < 10_000; n++)
    world.write(`folder${n % 100}/file${n}.txt`, `line of file ${n}\n`.repeat(50));
  world.sh("git init -qb main; git config gc.auto 0; git add -A; git commit -qm start; git gc -q");
  world.write("folder0/file0.txt", "an uncommitted edit\n");
  // It notes the moment that it is started, which is when its worktree is ready.
  const cli = world.write(
    `${world.root}/clock`,
    `#!/bin/sh\ndate +%s%3N > ${world.root}/started\nread prompt\necho '{"type":"result","subtype":"success"}'\n`,
    0o755,
  );
  const agent = await world.connect({ env: { CLAUDE_ORCHESTRATOR_CLAUDE: cli } });
  const answers = [];
  const ms = await byTurns(11, {
    ours: async () => {
      world.sh("sync");
      const asked = Date.now();
      const task_id = await agent.start("hello", { isolation: "worktree" });
      answers.push(Date.now() - asked);
      insist((await agent.wait(task_id)).status === "completed", "worktree");
      return Number(world.read(`${world.root}/started`)) - asked;
    },
    "git worktree add": async () => {
      world.sh("sync");
      const added = await timed(() => world.sh("git worktree add -q --detach ../plain"));
      world.sh("git worktree remove ../plain");
      return added;
    },
  });
  return [
    atMost(
      "preparing a worktree of 10,000 files",
      `${listed(ms, "ms")}; the dispatch answers in ${quantile(answers, 0.5)} ms`,
      ms.ours / ms["git worktree add"],
      1.5,
    ),
  ];
}
