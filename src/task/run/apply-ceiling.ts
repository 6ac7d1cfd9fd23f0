import { concat } from "rxjs";
import { Refusal } from "../../system/failure.js";
import { ceilingFor, refuseForeignCommands } from "../ceiling.js";
import { log, type TaskEvent } from "../events.js";
import { stricter, type Permission, type TaskOptions } from "../options.js";
import { fromProcedure, type Procedure } from "../procedure.js";
import { stage, type Run, type Stage } from "./run.js";

type Ceiled = Pick<Run, "task" | "settings" | "clientEnv" | "requireSandbox">;

/** From here on the task's commands run in the sandbox. Throws, before any cost, if there is none. */
export async function* confinement(run: Ceiled): Procedure {
  if (!run.task.state.isSandboxed) yield { type: "sandboxed" };
  await run.requireSandbox();
}

/** Refuses shell commands that may not run under the task's ceiling, and returns that. */
export function refuseAboveCeiling(
  run: Ceiled,
  options: TaskOptions,
  trusted = run.task.state.spec.projectFile?.commands,
): Permission {
  const settings = run.settings.strict();
  const ceiling = stricter(ceilingFor(settings, run.clientEnv), run.task.state.spec.clientCeiling);
  refuseForeignCommands(options, ceiling, settings, trusted);
  return ceiling;
}

/** The ceiling may have come down since the dispatch, or the task may now run for another client. */
export const applyCeiling = (run: Ceiled): Stage =>
  stage(run, "not_permitted", () => {
    const { state } = run.task;
    const ceiling = refuseAboveCeiling(run, state.spec.options);
    if (state.spec.landing && ceiling === "read_only")
      throw new Refusal(
        "not_permitted",
        'A landing writes, and max_permission is "read_only". Only the user can raise it.',
      );
    const permission = stricter(state.permission, ceiling);
    const lowered: TaskEvent[] =
      permission === state.permission
        ? []
        : [{ type: "lowered", permission }, log(`permission lowered to ${permission} by max_permission`)];
    return state.isSandboxed || ceiling === "sandboxed"
      ? concat(lowered, fromProcedure(confinement(run)))
      : lowered;
  });
