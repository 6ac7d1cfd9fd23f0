import { randomUUID } from "node:crypto";
import * as z from "zod";
import { CONTINUE } from "../../system/fact.js";
import { Refusal } from "../../system/failure.js";
import { ceilingFor } from "../../task/ceiling.js";
import { log } from "../../task/events.js";
import { stricter } from "../../task/options.js";
import { statusOf } from "../../task/state.js";
import { brief } from "../answers.js";
import { refuseSubagent } from "../caller.js";
import { taskIdOf } from "../identify.js";
import { defineTool, longText, RUNS_A_SUBAGENT } from "../tool.js";

// Undelivered messages are held in memory.
const MAX_INBOX_LENGTH = 4_000_000;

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
  answer: brief.describe("Refused once the subagent has finished its turn; the log shows the delivery."),
  // Once this returns the message is on disk, and the task cannot complete without having read it.
  run({ task_id, message: text, interrupt = false }, call) {
    const { store, settings, caller } = call;
    refuseSubagent(caller);
    const id = taskIdOf(call, task_id);
    const state = store.state(id);
    if (state.ending || !state.listening) {
      const why = state.ending
        ? `is ${statusOf(state) === "running" ? "ending" : statusOf(state)}`
        : "has finished its turn";
      throw new Refusal("invalid_state", `Task ${id} ${why}, so the message was not taken.`, CONTINUE);
    }
    // Steering a freer task would be a way round this client's ceiling.
    if (stricter(state.permission, ceilingFor(settings.lenient(), caller.env)) !== state.permission)
      throw new Refusal(
        "not_permitted",
        `Task ${id} has more permission than max_permission allows this client. A follow-up runs under the ceiling.`,
        CONTINUE,
      );
    if (state.inbox.reduce((sum, message) => sum + message.text.length, text.length) > MAX_INBOX_LENGTH)
      throw new Refusal(
        "invalid_state",
        `Task ${id} has not read its earlier messages, and the limit is 4,000,000 characters.`,
        { next: [{ do: "wait" }, { do: "continue" }] },
      );
    store.commit(id, { type: "steered", message: { id: randomUUID(), text, interrupt } });
    store.emit(id, log(`steering accepted${interrupt ? ", with an interrupt" : ""}: ${text}`));
    return { task_id: id, status: statusOf(store.state(id)) };
  },
  present: (data) => data,
});
