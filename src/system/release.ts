import { fileURLToPath } from "node:url";
import { ENTRY_URL } from "../daemon/greeting.js";
import type { Command } from "./process/run-process.js";

/** One of the daemon's helper programs, which are this same one. */
export const ownCommand = (...args: string[]): Command => ({
  file: process.execPath,
  args: [...process.execArgv, fileURLToPath(ENTRY_URL), "daemon", ...args],
});
