import { mkdirSync, readdirSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { errnoOf } from "../task/failure.js";
import { findProcess } from "./process-table.js";

/**
 * Makes this process the home's one daemon, unless another is. The lock is a numbered link that names its
 * holder; a stale link is never reused, a higher number is made, so that two starters cannot both win.
 * Returns a check that it is still held.
 */
export function takeLock(home: string): (() => boolean) | undefined {
  // On Windows, listening on the named pipe is itself exclusive.
  if (process.platform === "win32") return () => true;
  const folder = join(home, "lock");
  const me = holderName(process.pid);
  const numbers = (): number[] => readdirSync(folder).map(Number).filter(Number.isInteger);
  const holderOf = (number: number): string | undefined => {
    try {
      return readlinkSync(join(folder, String(number)));
    } catch {
      return undefined;
    }
  };

  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const newest = Math.max(0, ...numbers());
  const holder = holderOf(newest);
  if (holder && holder === holderName(parseInt(holder, 10))) return undefined;
  const mine = newest + 1;
  try {
    // A link is made whole or not at all, and needs no free block on a full disk.
    symlinkSync(me, join(folder, String(mine)));
  } catch (error) {
    if (errnoOf(error) === "EEXIST") return undefined;
    throw error;
  }
  const all = numbers();
  if (all.some((number) => number > mine)) return undefined;
  for (const number of all) if (number < mine) rmSync(join(folder, String(number)), { force: true });
  return () => holderOf(mine) === me;
}

/** With its start time, so that a reused pid is not taken for the holder. */
const holderName = (pid: number): string => `${pid}@${findProcess(pid)?.identity ?? "gone"}`;
