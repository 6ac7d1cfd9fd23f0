import { concat, concatMap, EMPTY } from "rxjs";
import type { ShellResult } from "../../process/shell.js";
import { log, type TaskEvent } from "../../task/events.js";
import { isHalted, type TaskState } from "../../task/state.js";
import { type Run, stage } from "../run.js";
import type { Check, Rejection } from "../until-accepted.js";

export const scriptOf = ({ task }: Pick<Run, "task">): string | undefined => {
  const script = task.state.spec.options.verify;
  return script?.trim() ? script : undefined;
};

/** Runs the task's `verify` command. A failure goes back to the subagent. */
export const verify: Check = {
  after(run) {
    const script = scriptOf(run);
    if (!script) return EMPTY;
    return concat(
      run.workspace.beforeCheck(run),
      stage(run, "verify_failed", () =>
        concat([log(`verify: ${script}`)], run.shell(script)).pipe(
          concatMap((event) =>
            event.type === "shell_result" ? verdict(run.task.state, script, event) : [event],
          ),
        ),
      ),
      stage(run, "verify_failed", () => run.workspace.afterCheck(run)),
    );
  },
};

function verdict(state: TaskState, script: string, result: ShellResult): (TaskEvent | Rejection)[] {
  if (isHalted(state)) return [];
  const { code, ending, output } = result;
  const attempts = (state.verification?.attempts ?? 0) + 1;
  const verified: TaskEvent = {
    type: "verified",
    verification: { passed: code === 0, attempts, exit_code: code, output },
  };
  if (code === 0) return [verified, log("verify passed")];
  const rejection: Rejection = {
    type: "rejection",
    feedback: `Your work was checked with this command, which ${ending}:\n${script}\n\nThe end of its output:\n${output}\n\nFix the cause, without weakening the check.`,
    failure: { code: "verify_failed", message: `verify ${ending} (see verification.output).` },
    attempts,
    hopeless: result.couldNotRun
      ? "The command could not be run, so no retry was paid for. Correct it, and pass it to send_instruction."
      : undefined,
  };
  return [verified, log(`verify ${ending}`), rejection];
}
