/** Dollars by local day. */
export type Spend = Record<string, number>;

/** Sums dollars without the noise of binary fractions. */
export const addUsd = (a: number, b: number): number => Math.round((a + b) * 1e9) / 1e9;

export function dayOf(at: number): string {
  const offsetMs = new Date(at).getTimezoneOffset() * 60_000;
  return new Date(at - offsetMs).toISOString().slice(0, 10);
}

export function addSpend(total: Spend, more: Spend | undefined, sign = 1): void {
  for (const day in more) total[day] = addUsd(total[day] ?? 0, sign * (more[day] ?? 0));
}
