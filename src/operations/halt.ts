import { filter, firstValueFrom, of, startWith, timeout } from "rxjs";
import type { TaskStore } from "../store/task-store.js";

/** Stops the tasks, and waits a while for their ends. All are marked before a slot is freed, so that none starts meanwhile. */
export async function halt(store: TaskStore, ids: string[], waitMs: number): Promise<void> {
  // Also one that is ending already: that keeps its cause, but must stop waiting for git.
  for (const id of ids) store.emit(id, { type: "ending", status: "stopped" });
  const over$ = store.change$.pipe(
    startWith(undefined),
    filter(() => ids.every((id) => !store.live.has(id))),
  );
  await firstValueFrom(over$.pipe(timeout({ first: waitMs, with: () => of(undefined) })));
}
