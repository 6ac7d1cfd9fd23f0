import type { Fingerprints } from "../task/events.js";
import type { Run } from "../task/run/run.js";
import type { CheckedWorktree } from "../work/workspace.js";
import type { CheckLock } from "./check-lock.js";
import type { CheckResult } from "./result.js";
import type { StartingRuns } from "./starting-runs.js";

/** A task's run, with the ports that only checks use. */
export interface CheckRun extends Run {
  checkLock: CheckLock;
  startingRuns: StartingRuns;
  /** What `verify` last gave. It names every test, which is too much for the journal. */
  latest: { result?: CheckResult };
  /** Absent for a task in the user's own tree. */
  worktree?: CheckedWorktree;
  fingerprint: (directory: string, globs: string[]) => Promise<Fingerprints>;
}
