import type { Ending } from "../task/events.js";
import type { SandboxSettings } from "../task/options.js";
import type { TaskState } from "../task/state.js";

/** What came of trying a project file. */
export type Trial = Pick<TaskState, "time" | "verification" | "tests" | "warnings"> &
  Partial<Ending> & {
    /** If it failed only for the sandbox: the least that makes it pass. */
    needs?: SandboxSettings | "full";
  };
