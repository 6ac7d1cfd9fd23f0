import type { Fingerprints } from "../task/events.js";
import type { Run } from "../task/run/run.js";
import type { CheckedWorktree } from "../work/workspace.js";
import { CheckLock } from "./check-lock.js";
import { Prechecks } from "./prove/prechecks.js";

/** A task's run, with the ports that only checks use. */
export interface CheckRun extends Run {
  checkLock: CheckLock;
  prechecks: Prechecks;
  /** Absent for a task in the user's own tree. */
  worktree?: CheckedWorktree;
  fingerprint: (directory: string, globs: string[]) => Promise<Fingerprints>;
}
