import * as z from "zod";
import { started, startOf } from "../answers.js";
import { followUp } from "../start/follow-up.js";
import { defineTool, listedOptions, longText, RUNS_A_SUBAGENT } from "../tool.js";

export const sendInstruction = defineTool({
  name: "send_instruction",
  description:
    "Continue a task's conversation as a NEW task, first stopping it if it runs. Keeps the directory and inherits the options; pass one to change it.",
  annotations: RUNS_A_SUBAGENT,
  schema: z.strictObject({ task_id: z.string(), message: longText, ...listedOptions }),
  answer: started,
  run: ({ task_id, message, ...options }, call) => followUp(call, task_id, message, options),
  present: startOf,
});
