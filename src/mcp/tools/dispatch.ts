import * as z from "zod";
import type { TaskRequest } from "../../operations/dispatch.js";
import { taskOptions } from "../../task/options.js";
import type { TaskState } from "../../task/state.js";
import type { Started } from "../../wire/answers.js";
import { type Call, defineTool, longText, RUNS_A_SUBAGENT } from "../tool.js";
import { defaultsView, startView } from "../views.js";
import { landArguments } from "./plans.js";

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

async function dispatchOne(request: TaskRequest, { operations }: Call): Promise<Started> {
  const [state] = (await operations.dispatch([request])) as [TaskState];
  return { ...startView(state), defaults: defaultsView([state]) };
}

export const dispatchTask = defineTool({
  name: "dispatch_task",
  description:
    "Start a Claude subagent in the background and return at once; then call wait_for_tasks. It sees nothing of this chat.",
  annotations: RUNS_A_SUBAGENT,
  schema: z.strictObject({
    prompt: longText.describe("The work, with all the context it needs"),
    ...taskOptions.shape,
  }),
  run: dispatchOne,
});

export const dispatchGoal = defineTool({
  name: "dispatch_goal",
  description:
    "Start a subagent that keeps working until an evaluator, which sees only its transcript, finds the goal met. Options as in dispatch_task.",
  annotations: RUNS_A_SUBAGENT,
  schema: z.strictObject({ goal, ...listedOptions }),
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
    defaults: z.strictObject(listedOptions).optional().describe("Options for every item"),
    land: z
      .strictObject(landArguments)
      .optional()
      .describe(
        "Arguments of land_tasks: lands the batch when it is done. Items default to worktrees of the files as they are now",
      ),
  }),
  abridged: ["defaults", "land"],
  run: async ({ tasks, ...batch }, { operations }) => {
    const states = await operations.dispatch(tasks, batch);
    const started = states.map((state) => ({
      ...startView(state),
      activity: undefined,
      error: undefined,
    }));
    const landing = started[tasks.length];
    return {
      tasks: started.slice(0, tasks.length),
      landing: landing && { task_id: landing.task_id },
      billing: landing && states[0] && (await operations.billingFor(states[0].spec.id)),
      defaults: defaultsView(states.slice(0, tasks.length)),
    };
  },
});

export const verifyTask = defineTool({
  name: "verify_task",
  description:
    "Run an ended task's checks again, with no model and at no cost, as a NEW task. A pass completes its work.",
  annotations: RUNS_A_SUBAGENT,
  schema: z.strictObject({ task_id: z.string(), verify: listedOptions.verify.describe("Default: its own") }),
  run: async ({ task_id, verify }, { operations }) =>
    startView(await operations.verifyAgain(task_id, verify || undefined)),
});

export const sendInstruction = defineTool({
  name: "send_instruction",
  description:
    "Continue a task's conversation as a NEW task, first stopping it if it runs. Keeps the directory and inherits the options; pass one to change it.",
  annotations: RUNS_A_SUBAGENT,
  schema: z.strictObject({ task_id: z.string(), message: longText, ...listedOptions }),
  run: async ({ task_id, message, ...options }, { operations }) =>
    startView(await operations.followUp(task_id, message, options)),
});
