import { readFileSync, statSync } from "node:fs";
import { fileURLToPath } from "node:url";
import type { Command } from "./process/run-process.js";

/** The package's folder, from src/ and from the bundle alike. */
export const PACKAGE_URL = new URL("../../", import.meta.url);

/** The file that starts every one of our processes. */
export const ENTRY_URL = new URL(
  import.meta.url.endsWith(".ts") ? "../index.ts" : "../index.js",
  import.meta.url,
);

/** Which code a process runs. `builtAt` orders two builds of one version. */
export interface Release {
  version: string;
  builtAt: number;
}

export function ownRelease(): Release {
  const { version } = JSON.parse(readFileSync(new URL("package.json", PACKAGE_URL), "utf8")) as {
    version: string;
  };
  return { version, builtAt: statSync(ENTRY_URL).mtimeMs };
}

/** The command that runs this program again with other arguments, as one of the daemon's helpers. */
export const ownCommand = (...args: string[]): Command => ({
  file: process.execPath,
  args: [...process.execArgv, fileURLToPath(ENTRY_URL), "daemon", ...args],
});

const numbersIn = (version: string): number[] => version.match(/\d+/g)?.map(Number) ?? [];

/** Below zero if `a` is older. A numeric `localeCompare` would load ICU's collation, which takes 14 ms. */
export function compareVersions(a: string, b: string): number {
  const [left, right] = [numbersIn(a), numbersIn(b)];
  const differences = left.slice(0, right.length).map((part, at) => part - (right[at] ?? 0));
  return differences.find((difference) => difference !== 0) ?? left.length - right.length;
}
