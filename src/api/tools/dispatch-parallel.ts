import * as z from "zod";
import { defaults, optional, started, startOf, text } from "../answers.js";
import { billingFor, dispatch } from "../start/dispatch.js";
import { planNote, startOfPlan } from "../start/plan-note.js";
import { defineTool, listedOptions, longText, RUNS_A_SUBAGENT } from "../tool.js";
import { landArguments } from "./land-tasks.js";

export const planSchema = z.strictObject({
  tasks: z
    .array(z.strictObject({ prompt: longText.optional(), goal: longText.optional(), ...listedOptions }))
    .min(1)
    .max(100),
  defaults: z.strictObject(listedOptions).optional().describe("Options for every item"),
  land: z
    .strictObject(landArguments)
    .optional()
    .describe(
      "Arguments of land_tasks: lands work as it passes, with on_failure fix. Items start from the branch",
    ),
});

export const dispatchParallel = defineTool({
  name: "dispatch_parallel",
  description:
    "Start several subagents side by side. Each item has a prompt or a goal, and options as in dispatch_task; isolate those that edit files. One bad item refuses all.",
  annotations: RUNS_A_SUBAGENT,
  schema: planSchema,
  abridged: ["defaults", "land"],
  answer: z.object({
    tasks: z.array(started).describe("in order"),
    ...optional({
      landing: z.object({ task_id: text }).describe("with `land`"),
      billing: text.describe("with `land`: who is billed, as in a status"),
      note: text.describe(
        "with a branch: how far behind it is, and the uncommitted files that the tasks lack",
      ),
      defaults,
    }),
  }),
  async run({ tasks: requests, ...batch }, call) {
    const tasks = await dispatch(call, requests, batch);
    const [landing] = tasks.splice(requests.length);
    const specs = tasks.map(({ task_id }) => call.store.state(task_id).spec);
    const plan = landing && call.store.state(landing.task_id).spec;
    const [billing, note] = await Promise.all([
      landing && specs[0] && billingFor(call, specs[0]),
      // The tasks have started, so this must not fail the call.
      plan &&
        startOfPlan(call, plan)
          .then((from) => from && planNote(from, plan, specs))
          .catch(() => undefined),
    ]);
    return { tasks, landing, billing, note };
  },
  present({ tasks, landing, billing, note }) {
    const applied = tasks.flatMap((task) => Object.entries(task.defaults ?? {}));
    return {
      tasks: tasks.map((task) =>
        startOf({ ...task, activity: undefined, error: undefined, defaults: undefined }),
      ),
      landing: landing && { task_id: landing.task_id },
      billing,
      note,
      defaults: applied.length > 0 ? Object.fromEntries(applied) : undefined,
    };
  },
});
