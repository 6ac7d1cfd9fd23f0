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

/** One of the daemon's helper programs, which are this same one. */
export const ownCommand = (...args: string[]): Command => ({
  file: process.execPath,
  args: [...process.execArgv, fileURLToPath(ENTRY_URL), "daemon", ...args],
});
