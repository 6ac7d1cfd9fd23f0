import * as z from "zod";
import { CONTINUE } from "../../system/fact.js";
import { Refusal } from "../../system/failure.js";
import { commandsIn } from "../../task/options.js";
import { statusOf } from "../../task/state.js";
import { started, startOf } from "../answers.js";
import { refuseBusy, refuseSubagent } from "../caller.js";
import { afterStop } from "../halt.js";
import { conversationNamed } from "../identify.js";
import { followUp } from "../start/follow-up.js";
import { defineTool, listedOptions, RUNS_A_SUBAGENT } from "../tool.js";

export const verifyTask = defineTool({
  name: "verify_task",
  description:
    "Run an ended task's checks again, with no model and at no cost, as a NEW task. A pass completes its work.",
  annotations: RUNS_A_SUBAGENT,
  schema: z.strictObject({ task_id: z.string(), verify: listedOptions.verify.describe("Default: its own") }),
  answer: started,
  async run({ task_id, verify }, call) {
    const { store } = call;
    refuseSubagent(call.caller);
    await afterStop(store, conversationNamed(call, task_id).id);
    const conversation = conversationNamed(call, task_id);
    refuseBusy(call, conversation);
    const author = store.state(
      conversation.tasks.findLast(({ kind }) => kind !== "verify")?.id ?? conversation.id,
    );
    const { id } = author.spec;
    // No check can make up for a missing output or lost files.
    if (!author.isFinished || ["no_output", "worktree_lost"].includes(author.ending?.error?.code ?? ""))
      throw new Refusal(
        "invalid_state",
        `The subagent never finished task ${id}, which is ${statusOf(author)}, so no check can complete it.`,
        CONTINUE,
      );
    const given = commandsIn(verify).length > 0 ? { verify } : {};
    const commands = commandsIn(given.verify ?? store.state(conversation.newest.id).spec.options.verify);
    if (commands.length === 0) throw new Refusal("invalid_argument", `Task ${id} has no check. Pass verify.`);
    return followUp(call, id, `verify: ${commands.join("; ")}`, given, {
      kind: "verify",
      sharesBudget: true,
    });
  },
  present: startOf,
});
