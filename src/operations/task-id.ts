import { Refusal } from "../task/failure.js";
import { someOf } from "../task/text.js";
import type { Needs } from "./ports.js";

/** The id that a client means. A person may type only its beginning. */
export function taskIdOf({ store, caller }: Needs<"store">, given: string): string {
  const id = given.trim().toLowerCase();
  if (caller.origin !== "person" || id === "" || store.rows.get(id)) return id;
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
