import type { Settings } from "../settings/settings.js";
import type { TaskStore } from "../store/task-store.js";
import { dayOf } from "../task/spend.js";

/** What to say if the day's budget is spent. */
export function spentBudget(store: TaskStore, { daily_budget_usd: budget }: Settings): string | undefined {
  const spent = store.rows.spend[dayOf(Date.now())] ?? 0;
  return budget !== undefined && spent >= budget ? `daily_budget_usd ($${budget}) is spent` : undefined;
}
