import * as z from "zod";
import { Refusal } from "../../task/failure.js";
import { CHANGES_ONCE, defineTool, longText, RUNS_A_SUBAGENT } from "../tool.js";
import { briefView } from "../views.js";

export const stopTask = defineTool({
  name: "stop_task",
  description: "Stop tasks and every process they started. The conversation stays resumable.",
  annotations: CHANGES_ONCE,
  schema: z.strictObject({
    task_id: z.string().optional(),
    task_ids: z.array(z.string()).min(1).optional(),
    cleanup: z.boolean().optional().describe("Also remove the record"),
    force: z.boolean().optional().describe("With cleanup: discard unmerged work"),
  }),
  run: async ({ task_id, task_ids, cleanup, force }, { operations }) => {
    const given = task_ids ?? (task_id === undefined ? [] : [task_id]);
    if (given.length === 0 || (task_ids && task_id !== undefined))
      throw new Refusal("invalid_argument", "Give either task_id or task_ids.");
    const stopped = await operations.stop(given, {
      cleanup,
      force,
    });
    const tasks = stopped.map(({ id, ...rest }) => ({ task_id: id, ...rest }));
    return task_ids ? { tasks } : { ...tasks[0] };
  },
});

export const steerTask = defineTool({
  name: "steer_task",
  description:
    "Give a running or queued task a message, which it reads at its next step. Same task, same process.",
  annotations: RUNS_A_SUBAGENT,
  schema: z.strictObject({
    task_id: z.string(),
    message: longText,
    interrupt: z.boolean().optional().describe("First end the tool that is running"),
  }),
  run: ({ task_id, message, interrupt = false }, { operations }) =>
    briefView(operations.steer(task_id, message, interrupt)),
});

export const answerTask = defineTool({
  name: "answer_task",
  description:
    "Answer the request of a task that needs_input: allow or deny a tool, or reply to its questions.",
  annotations: RUNS_A_SUBAGENT,
  schema: z.strictObject({
    task_id: z.string(),
    request_id: z.string().describe("request.id"),
    allow: z.boolean().optional(),
    answers: z.record(z.string(), z.string()).optional().describe("Question text to answer"),
    message: longText.optional().describe("Why it is denied; reaches the subagent"),
  }),
  run: async ({ task_id, request_id, ...reply }, { operations, askPerson }) => {
    const { state, isDeniedByPerson } = await operations.answer(task_id, request_id, reply, askPerson);
    return { ...briefView(state), note: isDeniedByPerson ? "The user denied it." : undefined };
  },
});
