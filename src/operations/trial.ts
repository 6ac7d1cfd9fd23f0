import { lastValueFrom } from "rxjs";
import { removeFolder } from "../process/disk.js";
import { cachesOf } from "../sandbox/open.js";
import { combined } from "../sandbox/settings.js";
import { ceilingFor } from "../task/ceiling.js";
import type { LiveTask } from "../task/live-task.js";
import type { TaskState } from "../task/state.js";
import type { Trial } from "../wire/trial.js";
import { admit, type Admitting, type Draft } from "./admit.js";
import { refuseSubagent } from "./caller.js";
import { settlePermissions } from "./default-permission.js";
import { halt } from "./halt.js";
import { narrowestSetting, type Attempt } from "./narrowest-setting.js";
import type { Needs } from "./ports.js";
import { placeOf } from "./project-defaults.js";
import { removeRecord } from "./remove.js";

/** Tries a project's defaults with no model: a worktree, `setup` and `verify`. It leaves no task behind. */
export async function trial(needs: Admitting, asked: string, signal: AbortSignal): Promise<Trial> {
  const { caller, settings } = needs;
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
  // `init` and `doctor` say themselves that there is no sandbox.
  const first = await runOnce(needs, { ...draft, warning: undefined }, signal);
  const { time, ending, verification, tests, warnings } = first;
  const found = { time, error: ending?.error, status: ending?.status, verification, tests, warnings };
  const hasFailed = ending?.error?.code === "setup_failed" || verification?.passed === false;
  if (!first.isSandboxed || !hasFailed || !projectFile) return found;

  // What `setup` made under other settings must be neither reused nor kept.
  const fresh = { ...draft.inherited, setup_inputs: undefined };
  const attempt = async (changes: Partial<Draft>): Promise<Attempt> =>
    attemptOf(await runOnce(needs, { ...draft, inherited: fresh, ...changes }, signal));
  const narrowest = await narrowestSetting(
    attemptOf(first),
    (more) => attempt({ projectFile: { ...projectFile, trying: combined(more) } }),
    async () =>
      ceilingFor(settings.strict(), caller.env) === "full" &&
      (await attempt({ inherited: { ...fresh, permission: "full" } })).passed,
  );
  if (narrowest === "full") return { ...found, needs: narrowest };
  return { ...found, needs: narrowest?.length ? combined(narrowest) : undefined };
}

const attemptOf = ({ ending, denials }: TaskState): Attempt => ({
  passed: ending?.status === "completed",
  wanted: denials.flatMap(({ setting }) => setting ?? []),
});

async function runOnce(needs: Admitting, draft: Draft, signal: AbortSignal): Promise<TaskState> {
  signal.throwIfAborted();
  const [task] = admit(needs, [draft]) as [LiveTask];
  const stop = (): void => void halt(needs.store, [task.id], 0);
  signal.addEventListener("abort", stop);
  const state = await lastValueFrom(task.state$, { defaultValue: task.state });
  signal.removeEventListener("abort", stop);
  await removeRecord(needs, task.id, needs.caller.env, true);
  return state;
}

/** Removes the prepared worktrees that no task has, and says how many. The sandbox's caches go too, unless one is in use. */
export async function clean({ caller, store, worktrees }: Needs<"store" | "worktrees">): Promise<number> {
  refuseSubagent(caller);
  const removed = await worktrees.pool.trim(0);
  if (![...store.live.values()].some(({ state }) => state.isSandboxed))
    await removeFolder(cachesOf(worktrees.home));
  return removed;
}
