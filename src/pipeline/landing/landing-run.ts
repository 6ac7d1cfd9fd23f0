import type { Base } from "../../task/events.js";
import type { LandingPlan } from "../../task/landing.js";
import type { TaskOptions } from "../../task/options.js";
import type { TaskState } from "../../task/state.js";
import type { LandingSite } from "../../workspace/landing/port.js";
import type { Run } from "../run.js";

/** A landing's ports. It has no agent of its own. */
export interface LandingRun extends Omit<Run, "agent" | "workspace"> {
  plan: LandingPlan;
  site: LandingSite;
  /** Continues a conversation on top of a base, and resolves when that task has ended. */
  continueTask: (id: string, message: string, options: TaskOptions, base: Base) => Promise<TaskState>;
}
