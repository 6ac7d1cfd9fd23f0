import { extname } from "node:path";
import { fileURLToPath } from "node:url";
import type { Command } from "./run-process.js";

/** One of the daemon's helper programs, which are this same one. */
export const ownCommand = (...args: string[]): Command => ({
  file: process.execPath,
  args: [
    ...process.execArgv,
    fileURLToPath(new URL(`../index${extname(import.meta.url)}`, import.meta.url)),
    "daemon",
    ...args,
  ],
});
