import type { ConversationView } from "../../api/conversation-view.js";
import type { Guard } from "../../system/fact.js";
import { askUser } from "./dialog.js";
import { call, Refused } from "./server.js";

const QUESTIONS: Record<Guard, string> = {
  unfinished: "Its work may be unfinished. Take it anyway?",
  suspect: "It may pass only because the tests or the check were changed. Take it anyway?",
  held: "It is known to break the check. Merge it anyway?",
  other_branch: "Put it on the branch that you are on now?",
};

/** Tries a merge without writing, and asks about each guard that refuses it. Gives those that were waived, or nothing after a no. */
export async function waivedFor(row: ConversationView, given: Guard[] = []): Promise<Guard[] | undefined> {
  const { task_id, name } = row;
  try {
    await call("merge_task", { task_id, dry_run: true, accept: given });
    return given;
  } catch (error) {
    // Any other refusal is shown when the merge is done for real.
    const guard = error instanceof Refused ? error.next.find(({ accept }) => accept)?.accept : undefined;
    if (!guard) return given;
    const isWaived = await askUser({
      title: name,
      lines: [(error as Refused).message, QUESTIONS[guard]],
      yes: "Take it",
    });
    return isWaived ? waivedFor(row, [...given, guard]) : undefined;
  }
}
