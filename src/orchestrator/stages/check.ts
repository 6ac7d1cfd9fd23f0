import { concat, concatMap, EMPTY, type ObservableInput } from "rxjs";
import { forgetLoginPaths } from "../../process/login-path.js";
import { describeExit, type ShellResult } from "../../process/shell.js";
import { fail, log, type TaskEvent } from "../../task/events.js";
import { directoryOf } from "../../task/state.js";
import { plural, someOf } from "../../task/text.js";
import { fingerprint, violations } from "../../workspace/fingerprint.js";
import { withConflictMarkers } from "../../workspace/worktree-save.js";
import { agent, budgetLeft } from "./agent.js";
import { nextLeg } from "./leg.js";
import { later, type Run, shell, type Stage, stage } from "./stage.js";

const DEFAULT_RETRIES = 2;

/** Checks the subagent's word for ourselves. A failed `verify` goes back to it, and is then checked again. */
export const check = (run: Run): Stage =>
  stage(run, "verify_failed", () => {
    const script = run.task.state.spec.options.verify;
    if (!script?.trim()) return concat(lookAtProtected(run), verdicts(run));
    const verify$ = shell(run, script).pipe(
      concatMap((event) =>
        event.type === "shell_result"
          ? stage(run, "verify_failed", () => onVerified(run, script, event))
          : [event],
      ),
    );
    // Before it as well as after: a doctored test could put itself right as it runs.
    return concat(
      lookAtProtected(run),
      stage(run, "verify_failed", () => concat([log(`verify: ${script}`)], verify$)),
    );
  });

function onVerified(run: Run, script: string, result: ShellResult): Stage {
  const passed = result.code === 0;
  const attempts = (run.task.state.verification?.attempts ?? 0) + 1;
  const verified: TaskEvent = {
    type: "verified",
    verification: { passed, attempts, exit_code: result.code, output: result.output },
  };
  return concat(
    [verified, log(passed ? "verify passed" : `verify ${describeExit(result)}`)],
    lookAtProtected(run),
    verdicts(run),
    passed ? EMPTY : stage(run, "verify_failed", () => retryOrFail(run, script, result, attempts)),
  );
}

function retryOrFail(
  run: Run,
  script: string,
  result: ShellResult,
  attempts: number,
): ObservableInput<TaskEvent> {
  const { state } = run.task;
  const failed = (why: string): TaskEvent[] => [
    fail("verify_failed", `verify ${describeExit(result)} (see verification.output). ${why}`),
  ];
  if (result.code === 126 || result.code === 127) {
    forgetLoginPaths();
    return failed(
      "The command could not be run, so no retry was paid for. Correct it, and pass it to send_instruction.",
    );
  }
  if (attempts > (state.spec.options.verify_retries ?? DEFAULT_RETRIES))
    return failed(`It failed ${plural(attempts, "time")}; send_instruction continues the conversation.`);
  if ((budgetLeft(state) ?? Infinity) <= 0)
    return failed(
      "Nothing is left of max_budget_usd for a retry; send_instruction continues the conversation.",
    );
  const feedback = `Your work was checked with this command, which ${describeExit(result)}:\n${script}\n\nThe end of its output:\n${result.output}\n\nFix the cause, without weakening the check.`;
  return concat(agent(run, nextLeg(state, [feedback])), check(run));
}

const lookAtProtected = (run: Run): Stage =>
  stage(run, "protected_path", () => {
    const { state } = run.task;
    const { guarded } = state;
    if (!guarded) return EMPTY;
    return later(async () => {
      const now = await fingerprint(directoryOf(state), state.spec.options.protect ?? []);
      return [{ type: "violated", files: { ...state.violated, ...violations(guarded, now) } }];
    });
  });

/** The failures that no retry is paid for. */
const verdicts = (run: Run): Stage =>
  stage(run, "verify_failed", () => {
    const { violated = {}, spec, structuredOutput, worktree } = run.task.state;
    const changed = Object.keys(violated);
    if (changed.length > 0)
      return [
        fail(
          "protected_path",
          `Protected files were changed, added or removed: ${someOf(changed, 20)}. Have them put back with send_instruction, or discard the work.`,
        ),
      ];
    if (spec.options.output_schema && structuredOutput === undefined)
      return [
        fail(
          "no_output",
          "It ended without the output that output_schema asks for; send_instruction can ask again.",
        ),
      ];
    if (!worktree?.conflicts) return EMPTY;
    return later(async () => {
      const marked = await withConflictMarkers(worktree);
      if (marked.length === 0) return [{ type: "worktree", worktree: { ...worktree, conflicts: undefined } }];
      return [
        fail(
          "verify_failed",
          `Conflict markers remain in ${someOf(marked, 20)}; send_instruction can have them resolved.`,
        ),
      ];
    });
  });
