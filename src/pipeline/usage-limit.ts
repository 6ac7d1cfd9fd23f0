import { fail, log, type TaskEvent } from "../task/events.js";
import type { Run } from "./run.js";

/** Sends the task back to the queue until the limit resets, or fails it. */
export function onUsageLimit(
  { task, settings }: Pick<Run, "task" | "settings">,
  resetsAt: number | undefined,
): TaskEvent[] {
  const now = Date.now();
  if (!settings.lenient().wait_out_limits) {
    const when =
      resetsAt === undefined
        ? "The CLI did not say when it resets"
        : `It resets at ${new Date(resetsAt).toISOString()}`;
    return [
      fail(
        "rate_limited",
        `The subscription's usage limit is reached. ${when}; send_instruction then continues the conversation.`,
      ),
    ];
  }
  // A reset that is unknown or already past must not become a loop of rejected starts.
  const backOffMs = Math.min(2000 * 4 ** task.state.limitHits, 15 * 60_000);
  const resumeAt = resetsAt !== undefined && resetsAt > now ? resetsAt : now + backOffMs;
  return [
    log(`usage limit reached: going on at ${new Date(resumeAt).toISOString()}`),
    { type: "limited", resumeAt },
  ];
}
