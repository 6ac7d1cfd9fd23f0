import { mkdirSync, readdirSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { errnoOf } from "./failure.js";
import { orNothing } from "./or-nothing.js";
import { findProcess } from "./process/process-table.js";

/**
 * Makes this process the home's one daemon, unless another is. The lock is a numbered link that names its
 * holder; a stale link is never reused, a higher number is made, so that two starters cannot both win.
 * Returns a check that it is still held. `crashed` is the pid of the daemon whose watchdog started this one.
 */
export function takeLock(home: string, crashed?: number): (() => boolean) | undefined {
  // On Windows, listening on the named pipe is itself exclusive.
  if (process.platform === "win32") return () => true;
  const folder = join(home, "lock");
  const me = holderName(process.pid);
  const numbers = (): number[] => readdirSync(folder).map(Number).filter(Number.isInteger);
  const holderOf = (number: number): string | undefined => readLink(join(folder, String(number)));
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const newest = Math.max(0, ...numbers());
  const holder = holderOf(newest);
  if (isAlive(holder) && parseInt(holder ?? "", 10) !== crashed) return undefined;
  if (crashed === undefined && isAlive(readLink(reservationIn(home)))) return undefined;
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

const reservationIn = (home: string): string => join(home, "watchdog");

/**
 * While the watchdog `pid` lives, only the daemon that it starts gets the lock. One started by a client would
 * lack the tasks' environments.
 */
export function reserveLock(home: string, pid: number | undefined): void {
  const [link, name] = [reservationIn(home), pid && holderName(pid)];
  if (readLink(link) === name) return;
  try {
    rmSync(link, { force: true });
    if (name) symlinkSync(name, link);
  } catch {
    // After a crash the tasks may then have to wait for `resume`.
  }
}

const readLink = (path: string): string | undefined => orNothing(() => readlinkSync(path));

const isAlive = (holder: string | undefined): boolean =>
  holder !== undefined && holder === holderName(parseInt(holder, 10));

/** A pid with its start time, so that a reused pid is not mistaken for the lock's holder. */
const holderName = (pid: number): string => `${pid}@${findProcess(pid)?.identity ?? "gone"}`;
