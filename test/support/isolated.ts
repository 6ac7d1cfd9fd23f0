import { expect } from "chai";
import { acts, agent, world } from "./each.js";
import { until } from "./until.js";

// Isolated tasks that run shell commands in the stand-in, and what their tests look at.

export const ISOLATED = { isolation: "worktree" };
export const NIGHT = { branch: "night" };
export const LINES = "1\n2\n3\n4\n5\n6\n7\n";

/** A repository in which a subagent can commit. */
export function project(files = {}) {
  world.repo({ "a.txt": LINES, "b.txt": LINES, ".gitignore": "*.log\n", ...files });
  world.sh("git config user.name user; git config user.email user@localhost");
}

/** Every file's name, kind, mode and content. */
export const filesIn = (folder = world.project) =>
  world.sh(
    "{ find . -path ./.git -prune -o ! -type d -printf '%p %y %m %l\\n'; find . -path ./.git -prune -o -type f -exec cksum {} +; } | sort",
    folder,
  );

/** A repository's index, stash, refs, config and hooks, without the refs that keep tasks' work. */
export const gitStateOf = (folder = world.project) =>
  world.sh(
    `cat .git/HEAD .git/config; cksum .git/index; ls .git/hooks .git/worktrees 2>&1 || true; cat ~/.gitconfig .git/info/exclude 2>&1 || true
     git stash list --format='%H %s'; git for-each-ref | grep -v claude-orchestrator/`,
    folder,
  );

/** A prompt. The task's result is "done" only if every command succeeded, and otherwise what they printed. */
export function running(command) {
  const report = `printf '{"type":"result","subtype":"success","num_turns":1,"result":"%s"}\\n'`;
  const shell = `said=$( (set -e\n${command}\n) 2>&1 ); [ $? = 0 ] && said=done; ${report} "$(printf 'x%s' "$said" | tr -c '[:alnum:].:/-' ' ' | cut -c2-)"`;
  return acts({ shell });
}

export function completed(task) {
  expect([task.status, task.result], task.error?.message).to.eql(["completed", "done"]);
  return task;
}

/** A prompt whose first line, and so the subject of its commit, is `title`. */
export const titled = (title, prompt) => (title ? `${title}\n${prompt}` : prompt);

export const work = async (command, options = {}, client = agent) =>
  completed(await client.run(titled(options.name, running(command)), { ...ISOLATED, ...options }));
export const workOn = async ({ task_id }, command, options = {}) =>
  completed(await agent.followUp(task_id, running(command), options));

/** An item of `dispatch_parallel`. */
export const item = (name, command, options = {}) => ({
  name,
  prompt: titled(name, running(command)),
  ...options,
});

let gates = 0;
const ACTS = /^\[(?=\{)/m;

/**
 * Dispatches a plan, and returns its landing's id once its tasks have ended. Work lands as it passes, so the
 * stand-ins are made to end in the plan's order, and those that start together all start before any ends.
 */
export async function inOrder(tasks, land = {}, defaults = undefined) {
  const gateOf = [];
  const gated = tasks.map((task, at) => {
    const tag = / #(\w+)$/.exec(task.prompt)?.[1];
    const file = tag && `${world.env.TMPDIR}/acts-${tag}`;
    const text = file ? world.read(file) : task.prompt;
    if (!land.branch || !ACTS.test(text)) return task;
    gateOf[at] = pause(`gate-${++gates}`);
    const waiting = text.replace(ACTS, `[${JSON.stringify({ shell: gateOf[at].command })},`);
    if (file) world.write(file, waiting);
    return file ? task : { ...task, prompt: waiting };
  });
  const started = await agent.call("dispatch_parallel", { tasks: gated, land, defaults });
  const statusOf = async ({ task_id }) => (await agent.status(task_id)).status;
  const waiting = started.tasks.flatMap((task, at) => (gateOf[at] ? { ...task, gate: gateOf[at] } : []));
  while (waiting.length > 0) {
    const next = await until(async () => {
      const statuses = await Promise.all(waiting.map(statusOf));
      if (waiting.some(({ gate }, at) => statuses[at] === "running" && !gate.isReached())) return undefined;
      return (
        waiting.find(({ gate }) => gate.isReached()) ?? (statuses.includes("queued") ? undefined : waiting[0])
      );
    });
    waiting.splice(waiting.indexOf(next), 1);
    next.gate.open();
    await agent.statusWhen(next.task_id, ({ status }) => status !== "running");
  }
  return started.landing.task_id;
}

/** Runs a plan, and resolves to its landing's result. */
export const planned = async (...plan) => agent.wait(await inOrder(...plan));

export const land = async (options = {}) => agent.wait((await agent.call("land_tasks", options)).task_id);

/** What a landing did: the names that landed, and why each of the others is held. */
export const outcomeOf = ({ landed, held }) => [
  landed.map(({ name }) => name),
  Object.fromEntries(held.map(({ name, reason }) => [name, reason])),
];

/** What the stand-in does with a message that the orchestrator wrote, such as a landing's request for a fix. */
export const whenAskedToFix = (command) =>
  world.write(`${world.env.TMPDIR}/unscripted-acts`, running(command));

/** The report's rows by name, a landing's as `landing`. */
export async function reportRows(query = {}) {
  const { tasks } = await agent.call("get_report", query);
  return Object.fromEntries(tasks.toReversed().map((row) => [row.kind ?? row.name, row]));
}

export const merge = ({ task_id }, options = {}) => agent.call("merge_task", { task_id, ...options });
export const undo = ({ task_id }) => agent.call("undo_merge", { task_id });
export const diff = ({ task_id }, options = {}) => agent.call("get_task_diff", { task_id, ...options });
export const discard = ({ task_id }) => agent.call("stop_task", { task_id, cleanup: true, force: true });

export const folderOf = ({ task_id }) => `${world.home}/worktrees/${task_id}`;
export const pathsIn = ({ files }) => files.map(({ path }) => path);
export const warningsIn = ({ warnings = [] }) => warnings.join("\n");

/** Shell commands for a subagent to wait with, and the test's end of them. */
export function pause(name = "pause") {
  const path = `${world.root}/${name}`;
  return {
    command: `touch ${path}.reached; until [ -e ${path}.open ]; do sleep 0.02; done`,
    isReached: () => world.read(`${path}.reached`) !== undefined,
    open: () => world.write(`${path}.open`, ""),
  };
}
