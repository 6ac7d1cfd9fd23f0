// Events as earlier releases stored them, in today's shape. The files themselves are never rewritten.
import type { Failure } from "../../system/fact.js";
import type { Stamped } from "../events.js";
import { FIXABLE, type HeldTask } from "../landing.js";
import type { TaskState } from "../state.js";

/** 0.1.0 stored finished sentences. They become causes, and show as they were written. */
interface StoredIn010 {
  text?: string;
  error?: Failure & { message?: string };
  tasks?: (HeldTask & { reason?: HeldTask["code"]; detail?: string; isFixable?: boolean })[];
}

/** The events that a stored one stands for. `state` is the task before it. */
export function migrate(event: Stamped, state: TaskState): Stamped[] {
  const { text, error, tasks = [] } = event as StoredIn010;
  switch (event.type) {
    case "warning":
      return [
        text === undefined ? event : { type: "warning", at: event.at, fact: { code: "stored", cause: text } },
      ];
    case "held":
      return [{ ...event, tasks: tasks.map(asHold) }];
    case "ending":
    case "ended": {
      // The first releases did not note the subagent's last word, but these endings come only after it.
      const isFinished =
        state.agentRan &&
        (event.status === "completed" || ["verify_failed", "protected_path"].includes(error?.code ?? ""));
      return [
        ...(isFinished && !state.isFinished ? [{ type: "finished", at: event.at } as const] : []),
        error?.message === undefined
          ? event
          : { ...event, error: { code: error.code, cause: error.message } },
      ];
    }
    default:
      return [event];
  }
}

function asHold({
  reason,
  detail = "",
  isFixable,
  ...held
}: NonNullable<StoredIn010["tasks"]>[number]): HeldTask {
  return reason ? { ...held, code: reason, cause: detail, ...(isFixable && FIXABLE) } : held;
}
