import { expect } from "chai";
import { acts, agent, world } from "./each.js";

// Isolated tasks that run shell commands in the stand-in, and what their tests look at.

export const ISOLATED = { isolation: "worktree" };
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

export const work = async (command, options = {}, client = agent) =>
  completed(await client.run(running(command), { ...ISOLATED, ...options }));
export const workOn = async ({ task_id }, command, options = {}) =>
  completed(await agent.followUp(task_id, running(command), options));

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
