import {
  auditTime,
  concatMap,
  defer,
  interval,
  map,
  merge,
  mergeMap,
  startWith,
  tap,
  type Observable,
} from "rxjs";
import { dayOf } from "../task/spend.js";
import { Branches } from "./branches.js";
import { allowanceIn, Report } from "./conversation-view.js";
import type { OverviewChange } from "./overview.js";
import type { Needs } from "./ports.js";

const MAX_ROWS = 2000;
// The date, the settings and git change with no event.
const ANYWAY_MS = 5000;

/** The overview whole, and then at most every `everyMs` the rows that have changed. */
export const overviewChanges = (
  needs: Needs<"store" | "settings" | "worktrees">,
  withOlder: boolean,
  everyMs: number,
): Observable<OverviewChange> =>
  defer(() => {
    const { store, settings, caller } = needs;
    const totals = (): Omit<OverviewChange, "rows"> => {
      const rows = store.rows.all();
      return {
        total: rows.length,
        spend: store.rows.spend,
        today: dayOf(Date.now()),
        shortDays: [
          ...new Set(rows.flatMap(({ unpriced, endedAt }) => (unpriced && endedAt ? dayOf(endedAt) : []))),
        ],
        dailyBudgetUsd: settings.lenient().daily_budget_usd,
        allowance: allowanceIn(store),
      };
    };
    const since = withOlder ? 0 : undefined;
    const whole = (report: Report): OverviewChange => {
      const { shown, omitted } = report.select(since, undefined, true);
      const rows = shown.slice(0, MAX_ROWS).map((conversation) => report.view(conversation));
      return { ...totals(), rows, omitted: omitted + shown.length - rows.length, isWhole: true };
    };
    const part = (report: Report, ids: string[]): OverviewChange => ({
      ...totals(),
      rows: ids
        .flatMap((id) => store.rows.conversation(id) ?? [])
        .map((conversation) => report.view(conversation)),
      removed: ids.filter((id) => !store.rows.conversation(id)),
    });

    const changed = new Set<string>();
    let branches: Branches | undefined;
    let isGitDue = false;
    const change$ = merge(
      store.change$.pipe(map(({ conversation }) => conversation)),
      store.live$.pipe(mergeMap((task) => task.newLines$.pipe(map(() => task.state.spec.conversation)))),
    );
    return merge(
      change$.pipe(tap((id) => changed.add(id))),
      interval(ANYWAY_MS).pipe(tap(() => (isGitDue = true))),
    ).pipe(
      auditTime(everyMs),
      startWith(undefined),
      concatMap(async () => {
        const earlier = branches;
        // A log line is no reason to ask git.
        if (!branches || isGitDue || branches.isOutdated)
          branches = await Branches.ask(needs, caller.env, { since });
        isGitDue = false;
        const report = new Report(store, branches);
        const ids = report.withRelated(changed);
        changed.clear();
        if (!earlier) return whole(report);
        if (branches !== earlier) for (const id of branches.changedSince(earlier)) ids.add(id);
        return part(report, [...ids]);
      }),
    );
  });
