import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { endProcesses } from "../process/end-strays.js";
import { homePrefix } from "../process/marker.js";
import { type TaskEvent, waitingOutLimit } from "../task/events.js";
import type { TaskState } from "../task/state.js";
import type { Core } from "./core.js";
import { recoverMerges } from "./merge-intent.js";
import { holderRowOf, tidy } from "./worktrees.js";

// Clients should find interrupted tasks already ended, but not wait on a slow repository for that.
const SETTLE_MS = 5000;

const INTERRUPTED: TaskEvent = { type: "ending", status: "interrupted" };

/** Picks up after a daemon that did not leave in good order. */
export async function recover(core: Core): Promise<void> {
  const { store, queue, home } = core;
  const tasks = [...store.live.values()];
  const known = tasks.flatMap(({ state: { child } }) =>
    child?.identity ? { pid: child.pid, identity: child.identity } : [],
  );
  await endProcesses({ markerPrefix: homePrefix(home), known });
  recoverMerges(core);
  for (const { id, state } of tasks) {
    const event = afterCrash(state);
    if (event) store.emit(id, event);
  }
  queue.open();
  await Promise.race([queue.settled(), sleep(SETTLE_MS, undefined, { ref: false })]);

  const worktrees = join(home, "worktrees");
  for (const conversation of existsSync(worktrees) ? readdirSync(worktrees) : []) {
    const holder = holderRowOf(core, conversation);
    if (holder && !holder.unmerged) void tidy(core, conversation, process.env);
  }
}

function afterCrash({ ending, waiting, limitedUntil }: TaskState): TaskEvent | undefined {
  if (ending || waiting) return undefined;
  return limitedUntil === undefined ? INTERRUPTED : { type: "waiting", ...waitingOutLimit(limitedUntil) };
}

/** Ends what runs and leaves what waits, for the next daemon. */
export async function windDown(core: Core): Promise<void> {
  core.queue.close();
  for (const { id, state } of core.store.live.values())
    if (afterCrash(state) === INTERRUPTED) core.store.emit(id, INTERRUPTED);
  await core.queue.settled();
  while (core.conversationTurns.isBusy) await sleep(20);
}
