import type { ShellResult } from "../../process/shell.js";
import { log, type TaskEvent } from "../../task/events.js";
import { resultOf } from "../../task/result-of.js";
import type { Run } from "../run.js";

/** Runs `setup` again if the task has changed its inputs. Returns its result if it failed. */
export async function* setUpAgain(
  run: Run,
  logName: string,
): AsyncGenerator<TaskEvent, ShellResult | undefined> {
  const { task, workspace, shell } = run;
  const script = task.state.spec.options.setup;
  const key = await workspace.setupKey(run);
  if (!script || !key || key === task.state.worktree?.setupKey) return undefined;
  const noted = (setupKey: string | undefined): TaskEvent[] =>
    task.state.worktree ? [{ type: "worktree", worktree: { ...task.state.worktree, setupKey } }] : [];
  // A run that fails may leave half an install, which is right for no inputs.
  yield* [log(`setup again, since its inputs changed: ${script}`), ...noted(undefined)];
  const result = yield* resultOf<ShellResult>(shell(script, { log: logName }));
  if (result?.code !== 0) return result;
  yield* noted(await workspace.setupKey(run));
  return undefined;
}
