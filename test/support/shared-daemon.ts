import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { until } from "./until.js";
import { World } from "./world.js";

// Starting a daemon costs more than most tests do, so one that a test leaves as it found it serves the next.

// For a test's killed commands to vanish. Any that take longer only cost the next test a new daemon.
const SETTLE_MS = 2000;

/** The world that the daemon was started in, and the processes that it has at rest. */
let host, atRest;

/** Makes the shared daemon the world's own. Everything else in the world stays apart from other tests. */
export async function joinSharedDaemon(world) {
  if (!host) {
    host = await World.create();
    await (await host.connect()).close();
    atRest = host.processes();
  }
  world.home = world.env.CLAUDE_ORCHESTRATOR_HOME = host.home;
}

/** Destroys the world, with the same checks as ever, and the daemon too unless it is as good as new. */
export async function leaveSharedDaemon(world) {
  let isReusable = false;
  try {
    const isEmpty = await empty(world).catch(() => false);
    await world.destroy();
    isReusable = isEmpty && isUntouched();
  } finally {
    if (!isReusable) await stopSharedDaemon();
  }
}

export async function stopSharedDaemon() {
  const leaving = host;
  host = undefined;
  await leaving?.destroy();
}

const isUntouched = () =>
  atRest.includes(host.lockHolder()) && host.read(join(host.home, "config.json")) === host.settingsText({});

const isEmptyFolder = (path) => !existsSync(path) || readdirSync(path).length === 0;

/** Removes the test's tasks, and says whether that left no file or process of theirs. */
async function empty(world) {
  if (!isUntouched()) return false;
  const [agent] = world.agents;
  for (let left = Infinity; left > 0;) {
    const { tasks, total } = await agent.call("list_tasks", { all_projects: true });
    if (total >= left) return false;
    left = total;
    const task_ids = tasks.map(({ task_id }) => task_id);
    if (left > 0) await agent.call("stop_task", { task_ids, cleanup: true, force: true });
  }
  await world.closeClients();
  await until(
    () => world.processes().length === 0 && host.processes().every((pid) => atRest.includes(pid)),
    SETTLE_MS,
  );
  return ["tasks", "worktrees", "merges"].every((name) => isEmptyFolder(join(host.home, name)));
}
