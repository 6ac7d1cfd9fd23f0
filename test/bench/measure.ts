import { readFileSync } from "node:fs";

export const quantile = (values, share) =>
  values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))];

export async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Each contender's median. They run by turns, in an order that rotates, after one round that is not counted. */
export async function byTurns(rounds, contenders, { warmsUp = true } = {}) {
  const names = Object.keys(contenders);
  const samples = Object.fromEntries(names.map((name) => [name, []]));
  for (let round = warmsUp ? 0 : 1; round <= rounds; round++)
    for (const [turn] of names.entries()) {
      const name = names[(turn + round) % names.length];
      const sample = await contenders[name]();
      if (round > 0) samples[name].push(sample);
    }
  return Object.fromEntries(names.map((name) => [name, quantile(samples[name], 0.5)]));
}

export const listed = (figures, unit) =>
  Object.entries(figures)
    .map(([name, value]) => `${name} ${value.toFixed(value < 10 ? 2 : 0)} ${unit}`)
    .join("; ");

/** A line of the report, for a ratio that has a ceiling. */
export const atMost = (work, figures, ratio, limit, also = true) => ({
  work,
  figures,
  result: `${ratio.toFixed(2)}×`,
  goal: `≤ ${limit}×`,
  isMet: ratio <= limit && also,
});

/** A figure from a run that went wrong would be no figure. */
export function insist(condition, what) {
  if (!condition) throw new Error(`The benchmark's work went wrong: ${JSON.stringify(what)}`);
}

/** `VmRSS` is a process's size now, and `VmHWM` its peak. */
export const residentMegabytes = (pid, field) =>
  Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;
