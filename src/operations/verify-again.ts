import { Refusal } from "../task/failure.js";
import { statusOf, type TaskState } from "../task/state.js";
import type { Admitting } from "./admit.js";
import { refuseSubagent } from "./caller.js";
import { followUp } from "./follow-up.js";
import { refuseBusy } from "./merge.js";
import { taskIdOf } from "./task-id.js";

/** Runs a conversation's checks again, as a new task that uses no model. */
export async function verifyAgain(needs: Admitting, taskId: string, verify?: string): Promise<TaskState> {
  const { store } = needs;
  const { conversation } = store.row(taskIdOf(needs, taskId));
  refuseSubagent(needs.caller);
  refuseBusy(needs, conversation);
  const rows = store.rows.conversation(conversation);
  const author = store.state(rows.findLast(({ kind }) => kind !== "verify")?.id ?? conversation);
  if (!hasFinished(author))
    throw new Refusal(
      "invalid_state",
      `The subagent never finished task ${author.spec.id}, which is ${statusOf(author)}, so no check can complete it. Continue it with send_instruction.`,
    );
  const script = verify ?? store.state(rows.at(-1)?.id ?? conversation).spec.options.verify;
  if (!script?.trim())
    throw new Refusal("invalid_argument", `Task ${author.spec.id} has no check. Pass verify.`);
  return followUp(
    needs,
    author.spec.id,
    `verify: ${script}`,
    { verify: script },
    { kind: "verify", sharesBudget: true },
  );
}

function hasFinished({ isFinished, ending, agentRan }: TaskState): boolean {
  const code = ending?.error?.code;
  if (code === "no_output" || code === "worktree_lost") return false;
  // Older records do not say so, but these endings come only after the subagent's last word.
  return (
    isFinished ||
    (agentRan && (ending?.status === "completed" || code === "verify_failed" || code === "protected_path"))
  );
}
