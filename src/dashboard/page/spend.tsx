import type { JSX } from "preact";
import { dollars } from "../../client/format.js";
import type { Overview } from "../../wire/resources.js";

const DAYS = 14;

function daysUpTo(now: number): string[] {
  const today = new Date(now);
  const dayAt = (back: number): Date =>
    new Date(Date.UTC(today.getFullYear(), today.getMonth(), today.getDate() - back));
  return Array.from({ length: DAYS }, (_, index) =>
    dayAt(DAYS - 1 - index)
      .toISOString()
      .slice(0, 10),
  );
}

export function Spend({
  overview: { spend, dailyBudgetUsd },
  now,
}: {
  overview: Overview;
  now: number;
}): JSX.Element {
  const days = daysUpTo(now).map((day) => ({ day, usd: spend[day] ?? 0 }));
  const most = Math.max(...days.map(({ usd }) => usd)) || 1;
  return (
    <section class="card stack" aria-label="Spend">
      <h2>
        {dollars(days.at(-1)?.usd)}{" "}
        <span class="soft">today{dailyBudgetUsd !== undefined && ` of ${dollars(dailyBudgetUsd)}`}</span>
      </h2>
      <ol class="days">
        {days.map(({ day, usd }) => (
          <li
            key={day}
            title={`${day}: ${dollars(usd)}`}
            aria-label={`${day}: ${dollars(usd)}`}
            style={{ height: `${(usd / most) * 100}%` }}
          />
        ))}
      </ol>
      <p class="axis soft">
        <span>{DAYS} days</span>
        <span>{dollars(days.reduce((sum, { usd }) => sum + usd, 0))}</span>
      </p>
    </section>
  );
}
