import { ceilingFor, refuseForeignCommands } from "../task/ceiling.js";
import { log, type TaskEvent } from "../task/events.js";
import { stricter } from "../task/options.js";
import { type Run, type Stage, stage } from "./run.js";

/** The ceiling may have come down since the dispatch, or the task may now run for another client. */
export const applyCeiling = (run: Pick<Run, "task" | "settings" | "clientEnv">): Stage =>
  stage(run, "not_permitted", (): TaskEvent[] => {
    const { state } = run.task;
    const settings = run.settings.strict();
    const ceiling = stricter(ceilingFor(settings, run.clientEnv), state.spec.clientCeiling);
    refuseForeignCommands(state.spec.options, ceiling, settings);
    const permission = stricter(state.permission, ceiling);
    return permission === state.permission
      ? []
      : [{ type: "lowered", permission }, log(`permission lowered to ${permission} by max_permission`)];
  });
