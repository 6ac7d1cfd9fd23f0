import type { ShellResult } from "../../process/shell.js";
import { log, warning, type TaskEvent } from "../../task/events.js";
import { resultOf } from "../../task/result-of.js";
import { someOf } from "../../task/wording.js";
import type { Run } from "../run.js";

/** Runs `setup` again if the task has changed its inputs. Returns its result if it failed. */
export async function* setUpAgain(
  run: Run,
  logName: string,
): AsyncGenerator<TaskEvent, ShellResult | undefined> {
  const { task, workspace, shell } = run;
  const script = task.state.spec.options.setup;
  const key = await workspace.setupKey(run);
  if (!script || !key) return undefined;
  if (key === task.state.worktree?.setupKey) {
    const edited = await workspace.editedInstall(run);
    if (edited.length > 0)
      yield warning({ code: "edited_install", cause: `The subagent or a check changed what setup had installed (${someOf(edited, 3)}). The check ran with that, and no merge brings it; a landing checks the work without it.`, paths: edited });
    return undefined;
  }
  const noted = (setupKey: string | undefined): TaskEvent[] =>
    task.state.worktree
      ? [{ type: "worktree", worktree: { ...task.state.worktree, setupKey, isSetUpAgain: true } }]
      : [];
  // A run that fails may leave half an install, which is right for no inputs.
  yield* [log(`setup again, since its inputs changed: ${script}`), ...noted(undefined)];
  const result = yield* resultOf<ShellResult>(shell(script, { log: logName }));
  if (result?.code !== 0) return result;
  yield* noted(await workspace.setupKey(run));
  return undefined;
}
