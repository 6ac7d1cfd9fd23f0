import type { Fingerprints } from "./events.js";

/** The files that differ, each with what it should be. */
export function violations(before: Fingerprints, now: Fingerprints): Fingerprints {
  const [was, is] = [new Map(Object.entries(before)), new Map(Object.entries(now))];
  const differing = [...new Set([...was.keys(), ...is.keys()])].filter(
    (path) => (was.get(path) ?? null) !== (is.get(path) ?? null),
  );
  return Object.fromEntries(differing.sort().map((path) => [path, was.get(path) ?? null]));
}
