import { EMPTY, of } from "rxjs";
import { fail, type Judgement, log, type TaskEvent } from "../task/events.js";
import { checkOf } from "../task/state.js";
import type { Check } from "./until-accepted.js";

/** A verdict against the goal fails the task. One that could not be read is left to `goalShown`. */
export function onGoalVerdict(judgement: Judgement): TaskEvent[] {
  const { verdict, reason = "" } = judgement;
  const events: TaskEvent[] = [
    { type: "judged", judgement },
    log(`goal ${verdict.replace("_", " ")}: ${reason}`),
  ];
  if (verdict === "met" || verdict === "unknown") return events;
  const finding = verdict === "impossible" ? "was judged impossible" : "was not met";
  return [
    ...events,
    fail("goal_not_met", `The goal ${finding}.`),
  ];
}

/** With no verdict, only a check that passes shows that the goal was met. */
export const goalShown: Check = {
  after: ({ task: { state } }) =>
    state.judgement?.verdict === "unknown" && !checkOf(state)
      ? of(
          fail(
            "goal_not_met",
            "The goal's verdict could not be read, and there is no verify to show it met. A check that passes completes it.",
{ next: [{ do: "diff" }, { do: "verify", option: "verify" }] },
          ),
        )
      : EMPTY,
};
