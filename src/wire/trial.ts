import type { Ending } from "../task/events.js";
import type { TaskState } from "../task/state.js";

/** What came of trying a project file. */
export type Trial = Pick<TaskState, "time" | "verification" | "tests" | "warnings"> & Partial<Ending>;
