import { filter, firstValueFrom, of, startWith, timeout } from "rxjs";
import type { Status } from "../task/events.js";
import { Refusal } from "../task/failure.js";
import { someOf } from "../task/text.js";
import { type Caller, refuseSubagent } from "./caller.js";
import type { Core } from "./core.js";
import { reliantOn } from "./dependencies.js";
import { diffOf } from "./diff.js";
import { refuseUnreadable, removeRecord } from "./remove.js";

// Most processes are gone by then, so that the next call finds the task whole; a stubborn one delays nobody.
const PROMPT_END_MS = 300;
const CLEANUP_END_MS = 30_000;

export interface Stopped {
  id: string;
  status: Status;
  removed?: boolean;
  note?: string;
}

/** Marks all of them before any slot is freed, so that none starts meanwhile. */
export function halt({ store }: Core, ids: string[]): void {
  for (const id of ids)
    if (store.live.get(id)?.state.ending === undefined) store.emit(id, { type: "ending", status: "stopped" });
}

export async function endOf({ store }: Core, ids: string[], patienceMs: number): Promise<void> {
  const over$ = store.change$.pipe(
    startWith(undefined),
    filter(() => ids.every((id) => !store.live.has(id))),
  );
  await firstValueFrom(over$.pipe(timeout({ first: patienceMs, with: () => of(undefined) })));
}

export async function stop(
  core: Core,
  caller: Caller,
  ids: string[],
  { cleanup = false, force = false } = {},
): Promise<Stopped[]> {
  refuseSubagent(core, caller);
  const { store } = core;
  ids.forEach((id) => store.row(id));
  if (cleanup) ids.forEach((id) => refuseUnreadable(core, id));
  if (cleanup && !force) await refuseLossyCleanup(core, caller, ids);

  halt(core, ids);
  await endOf(core, ids, cleanup ? CLEANUP_END_MS : PROMPT_END_MS);
  const answers: Stopped[] = ids.map((id) => ({
    id,
    status: store.live.get(id)?.state.ending?.status ?? store.rows.get(id)?.status ?? "stopped",
  }));
  if (!cleanup) return answers;
  for (const answer of answers) {
    answer.removed = await removeRecord(core, answer.id, caller.env, force);
    if (!answer.removed)
      answer.note = "Kept: it has unmerged work, or is still ending. Use merge_task, or cleanup with force.";
  }
  return answers;
}

async function refuseLossyCleanup(core: Core, { env }: Caller, ids: string[]): Promise<void> {
  const { store } = core;
  for (const id of ids) {
    const row = store.row(id);
    const isAtWork = row.hasWorktree && store.live.has(id) && (await diffOf(core, id, env)).length > 0;
    if (row.unmerged || isAtWork)
      throw new Refusal(
        "invalid_state",
        `Task ${id} has unmerged work, so nothing was stopped or removed. Use merge_task, stop it without cleanup, or add force to discard the work.`,
      );
    const reliant = reliantOn(store, row).filter((other) => !ids.includes(other));
    if (reliant.length > 0)
      throw new Refusal(
        "invalid_state",
        `${someOf(reliant)} still build on task ${id}, so nothing was stopped or removed. Name those too, stop it without cleanup, or add force.`,
      );
  }
}
