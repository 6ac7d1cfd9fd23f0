import type { JSX } from "preact";
import { allowanceText, costText, dollars } from "../format.js";
import { useFeed } from "./use-feed.js";

const DAYS = 14;
const DAY_MS = 24 * 3600_000;

/** By the daemon's days, which the budget goes by, and not the browser's. */
export function Spend(): JSX.Element {
  const { spend, today, shortDays, dailyBudgetUsd, allowance } = useFeed();
  const days = Array.from({ length: DAYS }, (_, at) =>
    new Date(Date.parse(today) - (DAYS - 1 - at) * DAY_MS).toISOString().slice(0, 10),
  );
  const most = Math.max(...days.map((day) => spend[day] ?? 0)) || 1;
  const costOf = (...some: string[]): string =>
    costText(
      some.reduce((sum, day) => sum + (spend[day] ?? 0), 0),
      some.some((day) => shortDays.includes(day)),
    );
  return (
    <section class="bar" aria-label="Spend">
      <p>
        <strong>{costOf(today)}</strong>{" "}
        <span class="soft">today{dailyBudgetUsd !== undefined && ` of ${dollars(dailyBudgetUsd)}`}</span>
      </p>
      <ol class="days">
        {days.map((day) => (
          <li
            key={day}
            title={`${day}: ${costOf(day)}`}
            aria-label={`${day}: ${costOf(day)}`}
            style={{ height: `${((spend[day] ?? 0) / most) * 100}%` }}
          />
        ))}
      </ol>
      <p class="soft">
        {costOf(...days)} in {DAYS} days
      </p>
      {allowance && <p class="soft">Your plan has {allowanceText(allowance)}.</p>}
    </section>
  );
}
