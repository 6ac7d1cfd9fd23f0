import { concatMap, EMPTY, type ObservableInput } from "rxjs";
import type { AgentEnd } from "../claude/agent.js";
import { fail, type TaskEvent } from "../task/events.js";
import { onGoalVerdict } from "./goal-verdict.js";
import { type AgentMessage, firstMessage, messageForLostSession, nextMessage } from "./messages.js";
import { type Stage, stage } from "./run.js";
import type { Work } from "./until-accepted.js";
import { onUsageLimit } from "./usage-limit.js";

/** Runs the subagent until it is done, and says what its ending means for the task. */
export const runAgent: Work = (run, feedback, ready$) => {
  const invoke = (message: AgentMessage): Stage =>
    stage(run, "crashed", () => {
      const { spec, judgement } = run.task.state;
      const goal = judgement?.verdict === "pending" ? spec.goal : undefined;
      const changesSystemPrompt = run.history.changesSystemPrompt(spec);
      return run
        .agent({ ...message, goal, changesSystemPrompt, ready$ })
        .pipe(concatMap((event) => (event.type === "agent_end" ? onEnd(message, event) : [event])));
    });

  const onEnd = (
    message: AgentMessage,
    { failure, usageLimit, judgement }: AgentEnd,
  ): ObservableInput<TaskEvent> => {
    if (usageLimit) return onUsageLimit(run, usageLimit.resetsAt);
    if (!failure) return judgement ? onGoalVerdict(judgement) : EMPTY;
    const again = failure.code === "session_not_found" && message.session && messageForLostSession(run);
    return again ? invoke(again) : [fail(failure.code, failure.message)];
  };

  return stage(run, "crashed", () =>
    invoke(feedback === undefined ? firstMessage(run) : nextMessage(run.task.state, feedback)),
  );
};
