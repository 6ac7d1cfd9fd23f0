import { isUnmerged } from "../task/row.js";
import { dayOf } from "../task/spend.js";
import { activityOf } from "../task/state.js";
import type { Overview } from "../wire/resources.js";
import type { Needs } from "./ports.js";

// Older tasks are left out unless they still need something.
const NEWEST = 2000;

export function overview({ store, settings }: Needs<"store" | "settings">): Overview {
  const rows = store.rows.all();
  const shown = rows.filter(
    (row, index) => index >= rows.length - NEWEST || row.endedAt === undefined || row.unmerged,
  );

  const tasks = shown.map((row) => {
    const state = store.live.get(row.id)?.state;
    return {
      ...row,
      spend: undefined,
      unmerged: isUnmerged(row),

      activity: state && activityOf(state),
      updatedAt: state?.updatedAt,
      runningSince: state?.runningSince,
      requestId: row.status === "needs_input" ? state?.requests[0]?.id : undefined,
    };
  });
  return {
    tasks,
    total: rows.length,
    spend: store.rows.spend,
    today: dayOf(Date.now()),
    shortDays: [
      ...new Set(shown.flatMap(({ unpriced, endedAt }) => (unpriced && endedAt ? dayOf(endedAt) : []))),
    ],
    dailyBudgetUsd: settings.lenient().daily_budget_usd,
  };
}
