import { filter, firstValueFrom, of, startWith, timeout } from "rxjs";
import type { TaskStore } from "../task/store/task-store.js";

const END_MS = 30_000;

/** Stops the tasks, and waits a while for their ends. All are marked before a slot is freed, so that none starts meanwhile. */
export async function halt(store: TaskStore, ids: string[], waitMs = END_MS): Promise<void> {
  // Also for a task that is ending already: it keeps its cause, but stops waiting for git.
  for (const id of ids) store.emit(id, { type: "ending", status: "stopped" });
  await untilEnded(store, ids, waitMs);
}

/** A stop is answered before a slow process is gone, so the next call on that conversation waits for its end. */
export function afterStop(store: TaskStore, conversation: string): Promise<void> {
  const stopping = store
    .liveStates()
    .filter(({ spec, ending }) => spec.conversation === conversation && ending?.status === "stopped")
    .map(({ spec }) => spec.id);
  return untilEnded(store, stopping, END_MS);
}

async function untilEnded(store: TaskStore, ids: string[], waitMs: number): Promise<void> {
  const over$ = store.change$.pipe(
    startWith(undefined),
    filter(() => ids.every((id) => !store.live.has(id))),
  );
  await firstValueFrom(over$.pipe(timeout({ first: waitMs, with: () => of(undefined) })));
}
