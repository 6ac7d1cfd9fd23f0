import { concat, concatMap, defer, EMPTY, of, type ObservableInput } from "rxjs";
import { fail, log, type Judgement, type TaskEvent } from "../events.js";
import type { AgentEnd } from "../ports.js";
import { checkOf } from "../state.js";
import {
  firstMessage,
  HONEST_WAY_OUT,
  messageForLostSession,
  nextMessage,
  rulesFor,
  type AgentMessage,
} from "./messages.js";
import { onOutage, onOverage, onSpending, onUsageLimit } from "./pause.js";
import { stage, type Stage } from "./run.js";
import type { Check, Work } from "./until-accepted.js";

/** For a task that only checks what is there. */
export const noWork: Work = (_run, _feedback, ready$) => ready$;

/** Runs the subagent until it is done, and says what its ending means for the task. */
export const runAgent: Work = (run, feedback, ready$) => {
  const invoke = (message: AgentMessage): Stage =>
    stage(run, "crashed", () => {
      const { spec, judgement } = run.task.state;
      const goal = judgement?.verdict === "pending" ? spec.goal : undefined;
      const changesSystemPrompt = run.history.changesSystemPrompt(spec);
      return run.agent({ ...message, goal, rules: rulesFor(run), changesSystemPrompt, ready$ }).pipe(
        concatMap((event) => {
          if (event.type === "overage") return onOverage(run, event);
          if (event.type === "spent")
            return concat(
              [event],
              defer(() => onSpending(run)),
            );
          return event.type === "agent_end" ? onEnd(message, event) : [event];
        }),
      );
    });

  const onEnd = (
    message: AgentMessage,
    { failure, usageLimit, isOutage, judgement }: AgentEnd,
  ): ObservableInput<TaskEvent> => {
    if (usageLimit) return onUsageLimit(run, usageLimit);
    if (failure && isOutage) return onOutage(run, failure);
    if (!failure)
      return concat(
        judgement ? onGoalVerdict(judgement) : EMPTY,
        stage(run, "crashed", () => of<TaskEvent>({ type: "finished" })),
      );
    if (failure.code !== "session_not_found" || !message.session)
      return [{ type: "ending", status: "failed", error: failure }];
    const { note, ...again } = messageForLostSession(run, message);
    return concat([note], invoke(again));
  };

  return stage(run, "crashed", () => {
    const { state } = run.task;
    if (feedback === undefined) return invoke(firstMessage(run));
    // A retry may undo the work that met the goal, so the goal is judged again.
    const reopened: TaskEvent[] = state.judgement
      ? [{ type: "judged", judgement: { verdict: "pending" } }]
      : [];
    return concat(reopened, invoke(nextMessage(state, `${feedback} ${HONEST_WAY_OUT}`)));
  });
};

/** A verdict against the goal fails the task. One that could not be read is left to `goalShown`. */
function onGoalVerdict(judgement: Judgement): TaskEvent[] {
  const { verdict, reason = "" } = judgement;
  const events: TaskEvent[] = [
    { type: "judged", judgement },
    log(`goal ${verdict.replace("_", " ")}: ${reason}`),
  ];
  if (verdict === "met" || verdict === "unknown") return events;
  const finding = verdict === "impossible" ? "was judged impossible" : "was not met";
  return [...events, fail("goal_not_met", `The goal ${finding}.`)];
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
