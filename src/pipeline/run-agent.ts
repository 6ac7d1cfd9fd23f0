import { concat, concatMap, defer, EMPTY, of, type ObservableInput } from "rxjs";
import type { AgentEnd } from "../claude/agent.js";
import type { TaskEvent } from "../task/events.js";
import { onGoalVerdict } from "./goal-verdict.js";
import { firstMessage, messageForLostSession, nextMessage, type AgentMessage } from "./messages.js";
import { onOutage, onOverage, onSpending, onUsageLimit } from "./pause.js";
import { HONEST_WAY_OUT, rulesFor } from "./rules.js";
import { stage, type Stage } from "./run.js";
import type { Work } from "./until-accepted.js";

/** For a task that only checks what is there. */
export const noWork: Work = (_run, _feedback, ready$) => ready$;

/** Runs the subagent until it is done, and says what its ending means for the task. */
export const runAgent: Work = (run, feedback, ready$) => {
  const invoke = (message: AgentMessage): Stage =>
    stage(run, "crashed", () => {
      const { spec, judgement } = run.task.state;
      const goal = judgement?.verdict === "pending" ? spec.goal : undefined;
      const changesSystemPrompt = run.history.changesSystemPrompt(spec);
      return run
        .agent({ ...message, goal, rules: rulesFor(run.task.state), changesSystemPrompt, ready$ })
        .pipe(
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
    // A retry can undo what the goal was met by.
    const reopened: TaskEvent[] = state.judgement
      ? [{ type: "judged", judgement: { verdict: "pending" } }]
      : [];
    return concat(reopened, invoke(nextMessage(state, `${feedback} ${HONEST_WAY_OUT}`)));
  });
};
