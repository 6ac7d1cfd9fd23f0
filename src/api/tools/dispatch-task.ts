import * as z from "zod";
import { taskOptions } from "../../task/options.js";
import { started, startOf } from "../answers.js";
import { dispatch } from "../start/dispatch.js";
import type { TaskView } from "../task-view.js";
import { defineTool, listedOptions, longText, RUNS_A_SUBAGENT } from "../tool.js";

export const dispatchTask = defineTool({
  name: "dispatch_task",
  description:
    "Start a Claude subagent in the background and return at once; then call wait_for_tasks. It sees nothing of this chat.",
  annotations: RUNS_A_SUBAGENT,
  schema: z.strictObject({
    prompt: longText.describe("The work, with all the context it needs"),
    ...taskOptions.shape,
  }),
  answer: started,
  run: async (request, call) => (await dispatch(call, [request]))[0] as TaskView,
  present: startOf,
});

/** The same tool, with a goal in place of the prompt. */
export const dispatchGoal = defineTool({
  name: "dispatch_goal",
  description:
    "Start a subagent that keeps working until an evaluator, which sees only its transcript, finds the goal met. Options as in dispatch_task.",
  annotations: RUNS_A_SUBAGENT,
  schema: z.strictObject({
    goal: longText.describe(
      "One measurable end state, how to prove it, what must not change, and a turn cap. At most 4,000 characters",
    ),
    ...listedOptions,
  }),
  answer: started,
  run: async (request, call) => (await dispatch(call, [request]))[0] as TaskView,
  present: startOf,
});
