// What sends a task back to the queue for a while.
import type { Failure } from "../../system/fact.js";
import { fail, log, warning, type TaskEvent } from "../events.js";
import type { UsageLimit } from "../ports.js";
import { isHalted } from "../state.js";
import type { Run } from "./run.js";

type Pausing = Pick<Run, "task" | "settings">;

// With the waits between them, these outlast an outage of over half an hour.
const DEFAULT_API_RETRIES = 6;
const LONGEST_BACK_OFF_MS = 15 * 60_000;
const backOff = (firstMs: number, times: number): number =>
  Date.now() + Math.min(firstMs * 4 ** times, LONGEST_BACK_OFF_MS);

/** Waits until the limit resets, or fails the task. */
export function onUsageLimit(
  { task, settings }: Pausing,
  { resetsAt, model }: UsageLimit,
  isOverage?: true,
): TaskEvent[] {
  if (!settings.lenient().wait_out_limits) {
    const when =
      resetsAt === undefined
        ? "The CLI did not say when it resets"
        : `It resets at ${new Date(resetsAt).toISOString()}`;
    const other = model ? ` It holds only for ${model}: another model would run now.` : "";
    return [fail("rate_limited", `The subscription's usage limit is reached. ${when}.${other}`)];
  }
  // A reset that is unknown or already past must not become a loop of rejected starts.
  const resumeAt =
    resetsAt !== undefined && resetsAt > Date.now() ? resetsAt : backOff(2000, task.state.limitHits);
  return [
    log(`usage limit reached: going on at ${new Date(resumeAt).toISOString()}`),
    { type: "limited", resumeAt, model, isOverage },
  ];
}

/** The CLI reports overage only after one request has been paid for. */
export function onOverage(run: Pausing, limit: UsageLimit): TaskEvent[] {
  const isAllowed = run.settings.lenient().allow_overage;
  return [
    { type: "billed", billing: "overage" },
    warning({
      code: "overage",
      cause: isAllowed
        ? "The subscription's limit was reached, so it worked on as paid overage: its cost is real money. Set allow_overage to false to have tasks wait."
        : "The subscription's limit was reached, and a request was paid for as overage before allow_overage held it.",
    }),
    ...(isAllowed || isHalted(run.task.state) ? [] : onUsageLimit(run, limit, true)),
  ];
}

/** Tries again later while `api_retries` lasts. */
export function onOutage({ task: { state } }: Pausing, { code, cause, ...details }: Failure): TaskEvent[] {
  const { outages, spec } = state;
  const retries = spec.options.api_retries ?? DEFAULT_API_RETRIES;
  if (outages >= retries)
    return [fail(code, outages > 0 ? `${cause} It was tried ${outages + 1} times.` : cause, details)];
  const resumeAt = backOff(5000, outages);
  return [
    log(`the API failed: retry ${outages + 1} of ${retries} at ${new Date(resumeAt).toISOString()}`),
    { type: "limited", resumeAt, isOutage: true },
  ];
}

/** After each step that cost something: once the day's budget is spent, the scheduler holds it like any other task. */
export function onSpending({
  task: { state },
  isDailyBudgetSpent,
}: Pick<Run, "task" | "isDailyBudgetSpent">): TaskEvent[] {
  return state.listening && !isHalted(state) && isDailyBudgetSpent()
    ? [
        log("daily_budget_usd is spent: waiting"),
        { type: "limited", resumeAt: Date.now(), isDailyBudget: true },
      ]
    : [];
}
