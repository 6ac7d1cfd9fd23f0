import type { Allowance } from "../task/events.js";
import type { Needs } from "./ports.js";

/** What is left of the subscription's limits, by the newest task that was paid for. A limit that has reset since is left out. */
export function allowance({ store }: Needs<"store">): Allowance[] | undefined {
  const newest = store.rows.all().findLast(({ costUsd }) => costUsd);
  try {
    const known = newest && store.state(newest.id).allowance;
    const current = known?.filter(({ resets_at }) => !resets_at || Date.parse(resets_at) > Date.now());
    return current?.length ? current : undefined;
  } catch {
    // Its own row says that its record is damaged.
    return undefined;
  }
}
