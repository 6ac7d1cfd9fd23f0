import { z } from "zod";
import { dispatch, type TaskRequest } from "../../orchestrator/dispatch.js";
import { followUp } from "../../orchestrator/follow-up.js";
import type { TaskOptions } from "../../task/options.js";
import { taskOptions } from "../../task/options.js";
import { type Call, defineTool, longText, RUNS_A_SUBAGENT, taskIdOf } from "../tool.js";
import { startView } from "../views.js";

/** The options without their descriptions, which dispatch_task alone carries. */
const listedOptions = Object.fromEntries(
  Object.entries(taskOptions.shape).map(([name, option]) => [
    name,
    option.unwrap().meta({ description: undefined }).optional(),
  ]),
) as unknown as typeof taskOptions.shape;

const goal = longText.describe(
  "One measurable end state, how to prove it, what must not change, and a turn cap. At most 4,000 characters",
);

const withFullIds = <T extends TaskOptions>(call: Call, request: T): T =>
  request.after && call.caller.origin === "person"
    ? { ...request, after: request.after.map((id) => taskIdOf(call, id)) }
    : request;

const dispatchOne = async (request: TaskRequest, call: Call): Promise<Record<string, unknown>> =>
  (await dispatch(call.core, call.caller, [withFullIds(call, request)])).map(startView)[0] ?? {};

const STARTED = "`task_id`, `status`, and `pid` once the CLI runs; `activity` while it is queued.";

export const dispatchTask = defineTool({
  name: "dispatch_task",
  description:
    "Start a Claude subagent in the background and return at once; then call wait_for_tasks. It sees nothing of this chat.",
  annotations: RUNS_A_SUBAGENT,
  schema: z.strictObject({
    prompt: longText.describe("The work, with all the context it needs"),
    ...taskOptions.shape,
  }),
  answers: STARTED,
  run: dispatchOne,
});

export const dispatchGoal = defineTool({
  name: "dispatch_goal",
  description:
    "Start a subagent that keeps working until an evaluator, which sees only its transcript, finds the goal met. Options as in dispatch_task.",
  annotations: RUNS_A_SUBAGENT,
  schema: z.strictObject({ goal, ...listedOptions }),
  answers: STARTED,
  run: dispatchOne,
});

export const dispatchParallel = defineTool({
  name: "dispatch_parallel",
  description:
    "Start several subagents side by side. Each item has a prompt or a goal, and options as in dispatch_task; isolate those that edit files. One bad item refuses all.",
  annotations: RUNS_A_SUBAGENT,
  schema: z.strictObject({
    tasks: z
      .array(z.strictObject({ prompt: longText.optional(), goal: longText.optional(), ...listedOptions }))
      .min(1)
      .max(100),
  }),
  answers: "`tasks`: as `dispatch_task` answers, in order.",
  run: async ({ tasks }, { core, caller }) => ({
    tasks: (await dispatch(core, caller, tasks, true)).map((state) => ({
      ...startView(state),
      activity: undefined,
      error: undefined,
    })),
  }),
});

export const sendInstruction = defineTool({
  name: "send_instruction",
  description:
    "Continue a task's conversation as a NEW task, first stopping it if it runs. Keeps the directory and inherits the options; pass one to change it.",
  annotations: RUNS_A_SUBAGENT,
  schema: z.strictObject({ task_id: z.string(), message: longText, ...listedOptions }),
  answers: "As `dispatch_task`, and `resumed_from`: the conversation's newest task.",
  run: async ({ task_id, message, ...options }, call) =>
    startView(
      await followUp(call.core, call.caller, taskIdOf(call, task_id), message, withFullIds(call, options)),
    ),
});
