import type { Conversation } from "../task/conversation.js";
import { Refusal } from "../task/failure.js";
import { someOf } from "../task/wording.js";
import type { Needs } from "./ports.js";

/** The id that a client means. A name stands for the project's newest conversation of that name, and a person may type only an id's beginning. */
export function taskIdOf({ store, caller }: Needs<"store">, given: string): string {
  const id = given.trim().toLowerCase();
  if (id === "" || store.rows.get(id)) return id;
  const named = store.rows
    .all()
    .filter((row) => row.project === caller.project && row.name?.trim() === given.trim());
  const conversation = [...new Set(named.map((row) => row.conversation))].at(-1);
  if (conversation) return store.rows.conversation(conversation)?.newest.id ?? id;
  if (caller.origin !== "person") return id;
  const matches = store.rows
    .all()
    .map((row) => row.id)
    .filter((other) => other.startsWith(id));
  if (matches.length > 1)
    throw new Refusal(
      "invalid_argument",
      `"${id}" begins several task ids: ${someOf(matches)}. Type more of it.`,
    );
  return matches[0] ?? id;
}

export const conversationNamed = (needs: Needs<"store">, given: string): Conversation =>
  needs.store.rows.conversationOf(needs.store.row(taskIdOf(needs, given)));
