import { randomUUID } from "node:crypto";
import { ceilingFor } from "../task/ceiling.js";
import { log } from "../task/events.js";
import { Refusal } from "../task/failure.js";
import { stricter } from "../task/options.js";
import { statusOf, type TaskState } from "../task/state.js";
import { refuseSubagent } from "./caller.js";
import type { Needs } from "./ports.js";
import { taskIdOf } from "./task-id.js";

// Undelivered messages are held in memory.
const MAX_INBOX_LENGTH = 4_000_000;

/** Once this returns the message is on disk, and the task cannot complete without having read it. */
export function steer(
  needs: Needs<"store" | "settings">,
  taskId: string,
  text: string,
  interrupt: boolean,
): TaskState {
  const { store, settings, caller } = needs;
  refuseSubagent(caller);
  const id = taskIdOf(needs, taskId);
  const state = store.state(id);
  if (state.ending || !state.listening) {
    const why = state.ending
      ? `is ${statusOf(state) === "running" ? "ending" : statusOf(state)}`
      : "has finished its turn";
    throw new Refusal(
      "invalid_state",
      `Task ${id} ${why}, so the message was not taken. Send it with send_instruction.`,
    );
  }
  // Steering a freer task would be a way round this client's ceiling.
  if (stricter(state.permission, ceilingFor(settings.lenient(), caller.env)) !== state.permission)
    throw new Refusal(
      "not_permitted",
      `Task ${id} has more permission than max_permission allows this client. send_instruction continues it under the ceiling.`,
    );
  if (state.inbox.reduce((sum, message) => sum + message.text.length, text.length) > MAX_INBOX_LENGTH)
    throw new Refusal(
      "invalid_state",
      `Task ${id} has not read its earlier messages, and the limit is 4,000,000 characters. Wait, or use send_instruction.`,
    );

  store.commit(id, { type: "steered", message: { id: randomUUID(), text, interrupt } });
  store.emit(id, log(`steering accepted${interrupt ? ", with an interrupt" : ""}: ${text}`));
  return store.state(id);
}
