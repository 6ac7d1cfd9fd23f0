import { auditTime, defer, interval, map, merge, mergeMap, startWith, tap, type Observable } from "rxjs";
import { dayOf } from "../task/spend.js";
import { allowanceIn, Report } from "./conversation-view.js";
import type { OverviewChange } from "./overview.js";
import type { Needs } from "./ports.js";

const MAX_ROWS = 2000;
// The date and the settings change with no event.
const ANYWAY_MS = 30_000;

/** The overview whole, and then at most every `everyMs` the rows that have changed. */
export const overviewChanges = (
  { store, settings }: Needs<"store" | "settings">,
  withOlder: boolean,
  everyMs: number,
): Observable<OverviewChange> =>
  defer(() => {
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
    const first = new Report(store);
    const { shown, omitted } = first.select(withOlder ? 0 : undefined);
    const rows = shown.slice(0, MAX_ROWS).map((conversation) => first.view(conversation));

    let changed = new Set<string>();
    const change$ = merge(
      store.change$.pipe(map(({ conversation }) => conversation)),
      store.live$.pipe(mergeMap((task) => task.newLines$.pipe(map(() => task.state.spec.conversation)))),
    );
    return merge(change$.pipe(tap((id) => changed.add(id))), interval(ANYWAY_MS)).pipe(
      auditTime(everyMs),
      map((): OverviewChange => {
        const report = new Report(store);
        const ids = [...report.withRelated(changed)];
        changed = new Set();
        return {
          ...totals(),
          rows: ids
            .flatMap((id) => store.rows.conversation(id) ?? [])
            .map((conversation) => report.view(conversation)),
          removed: ids.filter((id) => !store.rows.conversation(id)),
        };
      }),
      startWith<OverviewChange>({
        ...totals(),
        rows,
        omitted: omitted + shown.length - rows.length,
        isWhole: true,
      }),
    );
  });
