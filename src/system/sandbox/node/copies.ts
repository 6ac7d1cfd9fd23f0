// Yarn gives up if ~/.npmrc or ~/.yarnrc.yml exists and cannot be read, and has no setting to look elsewhere.
import fs from "node:fs";

export function readCopiesInstead(copies: Record<string, string>): void {
  const copyOf = new Map<unknown, string>(Object.entries(copies));
  if (copyOf.size === 0) return;
  for (const name of ["readFile", "readFileSync"] as const) {
    const read = fs[name] as (...args: unknown[]) => unknown;
    Reflect.set(fs, name, (path: unknown, ...rest: unknown[]) => read(copyOf.get(path) ?? path, ...rest));
  }
}
