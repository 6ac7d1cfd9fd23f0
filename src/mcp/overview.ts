import type { Core } from "../orchestrator/core.js";
import { activityOf } from "../task/state.js";
import type { Overview } from "../wire/resources.js";

// Older tasks are left out unless they still need something.
const NEWEST = 2000;

export function overviewOf({ store, settings }: Core): Overview {
  const rows = store.rows.all();
  const shown = rows.filter(
    (row, index) => index >= rows.length - NEWEST || row.endedAt === undefined || row.unmerged,
  );
  const continued = new Set(shown.map(({ resumedFrom }) => resumedFrom));
  const tasks = shown.map(
    ({
      id,
      seq,
      project,
      name,
      summary,
      status,
      errorCode,
      createdAt,
      startedAt,
      endedAt,
      costUsd,
      unpriced,
      unmerged,
      resumedFrom,
      after,
    }) => {
      const state = store.live.get(id)?.state;
      const live = {
        activity: state && activityOf(state),
        updatedAt: state?.updatedAt,
        unmerged: unmerged && true,
        continued: continued.has(id) || undefined,
      };
      return {
        id,
        seq,
        project,
        name,
        summary,
        status,
        errorCode,
        createdAt,
        startedAt,
        endedAt,
        costUsd,
        unpriced,
        resumedFrom,
        after,
        ...live,
      };
    },
  );
  return {
    tasks,
    total: rows.length,
    spend: store.rows.spend,
    dailyBudgetUsd: settings.lenient().daily_budget_usd,
  };
}
