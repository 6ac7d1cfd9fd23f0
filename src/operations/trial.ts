import { lastValueFrom } from "rxjs";
import { removeFolder } from "../process/disk.js";
import { cachesOf } from "../sandbox/open.js";
import type { LiveTask } from "../task/live-task.js";
import type { Trial } from "../wire/trial.js";
import { admit, type Admitting, type Draft } from "./admit.js";
import { refuseSubagent } from "./caller.js";
import { settlePermissions } from "./default-permission.js";
import { halt } from "./halt.js";
import type { Needs } from "./ports.js";
import { placeOf } from "./project-defaults.js";
import { removeRecord } from "./remove.js";

/** Tries a project's defaults with no model: a worktree, `setup` and `verify`. It leaves no task behind. */
export async function trial(needs: Admitting, asked: string, signal: AbortSignal): Promise<Trial> {
  const { caller, store } = needs;
  refuseSubagent(caller);
  const { directory, defaults, projectFile } = placeOf(needs, asked);
  await needs.workspaceOf({ options: defaults }).admit(directory, caller.env);
  // With no work there is nothing to prove, and no model to give an answer.
  const inherited = { ...defaults, prove: undefined, output_schema: undefined, base: undefined };
  const draft: Draft = {
    kind: "verify",
    project: caller.project,
    directory,
    text: "Trial of the project file",
    given: {},
    inherited,
    projectFile,
  };
  await settlePermissions(needs, [draft]);
  const [task] = admit(needs, [draft]) as [LiveTask];
  signal.addEventListener("abort", () => void halt(store, [task.id], 0));
  const { time, ending, verification, tests, warnings } = await lastValueFrom(task.state$, {
    defaultValue: task.state,
  });
  await removeRecord(needs, task.id, caller.env, true);
  return { time, error: ending?.error, status: ending?.status, verification, tests, warnings };
}

/** Removes the prepared worktrees that no task has, and says how many. The sandbox's caches go too, unless one is in use. */
export async function clean({ caller, store, worktrees }: Needs<"store" | "worktrees">): Promise<number> {
  refuseSubagent(caller);
  const removed = await worktrees.pool.trim(0);
  if (![...store.live.values()].some(({ state }) => state.isSandboxed))
    await removeFolder(cachesOf(worktrees.home));
  return removed;
}
