import { statSync, writeFile } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Ports } from "../api/ports.js";
import { endProcesses } from "../system/process/end-strays.js";
import { homePrefix } from "../system/process/environment.js";
import { waitingOut, warning, type TaskEvent } from "../task/events.js";
import { commitEach } from "../task/records.js";
import type { TaskState } from "../task/state.js";

// Clients should find interrupted tasks already ended, but not wait on a slow repository for that.
const SETTLE_MS = 5000;

const PAST_THE_CAP =
  "Its stored log was full when the daemon died, so its later lines and words are missing, and outside git its later files are not listed. Its work is unharmed.";

const INTERRUPTED = { type: "ending", status: "interrupted" } as const;

const pulsePath = (home: string): string => join(home, "pulse");

/** Tells the next daemon how long the tasks ran, if this one dies. They may go for minutes without an event. */
export const pulse = (home: string): void => writeFile(pulsePath(home), "", { mode: 0o600 }, () => undefined);

/** Cleans up after a daemon that crashed or was killed. */
export async function recover(
  { store, scheduler, merges, worktrees, migration }: Ports,
  home: string,
): Promise<void> {
  const tasks = [...store.live.values()];
  const aliveAt = statSync(pulsePath(home), { throwIfNoEntry: false })?.mtime.getTime();
  const known = tasks.flatMap(({ state: { child } }) =>
    child?.identity ? { pid: child.pid, identity: child.identity } : [],
  );
  await endProcesses({ markerPrefix: homePrefix(home), known });
  await merges.recover();
  void migration.runAll({ clientEnv: process.env });
  for (const { id, state } of tasks) {
    const event = afterCrash(state);
    if (event === INTERRUPTED && store.isLogFull(id))
      store.emit(id, warning({ code: "log_cut", cause: PAST_THE_CAP }));
    // A landing costs nothing, and knows how far it got.
    if (event === INTERRUPTED && state.spec.landing)
      store.emit(id, { type: "waiting", status: "queued", activity: "waiting to start again" });
    else if (event) store.emit(id, event === INTERRUPTED ? { ...INTERRUPTED, aliveAt } : event);
  }
  scheduler.open();
  await Promise.race([scheduler.settled(), sleep(SETTLE_MS, undefined, { ref: false })]);
  for (const conversation of worktrees.sweep())
    void commitEach(store, worktrees.removeIfUnused(conversation, process.env));
}

function afterCrash({ ending, waiting, pause }: TaskState): TaskEvent | undefined {
  if (ending || waiting) return undefined;
  return pause ? { type: "waiting", ...waitingOut(pause) } : INTERRUPTED;
}

/** Ends what runs and leaves what waits, for the next daemon. */
export async function interruptRunning({ store, scheduler, worktrees }: Ports): Promise<void> {
  scheduler.close();
  for (const { id, state } of store.live.values())
    if (afterCrash(state) === INTERRUPTED) store.emit(id, { ...INTERRUPTED, aliveAt: Date.now() });
  await scheduler.settled();
  while (worktrees.conversationLock.isBusy) await sleep(20);
}
