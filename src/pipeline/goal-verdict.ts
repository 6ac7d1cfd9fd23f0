import { fail, type Judgement, log, type TaskEvent } from "../task/events.js";

/** A verdict that could not be read is no failure; one against the goal is. */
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
    fail("goal_not_met", `The goal ${finding} (see goal.reason); send_instruction continues toward it.`),
  ];
}
