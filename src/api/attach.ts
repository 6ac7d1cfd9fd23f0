import { filter, firstValueFrom, of, startWith, timeout } from "rxjs";
import { Refusal } from "../system/failure.js";
import { commitEach } from "../task/records.js";
import { directoryOf } from "../task/state.js";
import type { TaskStore } from "../task/store/task-store.js";
import { isIntact } from "../work/checkout.js";
import { cliOf, refuseSubagent } from "./caller.js";
import { conversationNamed } from "./identify.js";
import type { Needs } from "./ports.js";

/** The task that is in the way, or how to open the conversation. */
type Attachment = { running: string } | { cli: string; args: string[]; directory: string; note?: string };

const END_MS = 30_000;

/** Hands a conversation to a person: no task runs on it, and its worktree stays, until `release` is called. */
export async function attach(
  needs: Needs<"store" | "scheduler" | "worktrees">,
  taskId: string,
  mayStop: boolean,
): Promise<{ attachment: Attachment; release?: () => void }> {
  const { store, scheduler, worktrees, caller } = needs;
  refuseSubagent(caller);
  if (caller.origin !== "person")
    throw new Refusal("not_permitted", "Only a person can attach: claude-orchestrator attach TASK.");
  const { id: conversation, tasks, newest } = conversationNamed(needs, taskId);
  const cli = cliOf(caller);
  if (scheduler.isAttached(conversation))
    throw new Refusal(
      "invalid_state",
      "This conversation is open in another terminal. Leave it there first.",
    );
  const states = tasks.map((row) => store.state(row.id));
  const last = states.findLast(({ session }) => session);
  if (!last?.session)
    throw new Refusal("invalid_state", `Task ${newest.id} has not begun a conversation. Wait until it runs.`);
  const running = states.map(({ spec }) => spec.id).filter((member) => store.live.has(member));
  if (running[0] && !mayStop) return { attachment: { running: running[0] } };

  const detach = scheduler.attach(conversation);
  const release = (): void => {
    detach();
    void commitEach(store, worktrees.removeIfUnused(conversation, caller.env));
  };
  await halt(store, running, END_MS);
  const worktree = worktrees.ownerOf(conversation)?.worktree;
  const isGone = worktree && !(worktree.visible && isIntact(worktree.path));
  const note = isGone
    ? "Its worktree was merged or empty, and is gone: this session works in your own tree."
    : undefined;
  return {
    attachment: {
      cli,
      args: ["--resume", last.session],
      directory: isGone ? last.spec.directory : directoryOf(last),
      note,
    },
    release,
  };
}

/** A stop is answered before a slow process is gone, so the next call on that conversation waits for its end. */
export function afterStop(store: TaskStore, conversation: string): Promise<void> {
  const stopping = store
    .liveStates()
    .filter(({ spec, ending }) => spec.conversation === conversation && ending?.status === "stopped");
  return untilEnded(
    store,
    stopping.map(({ spec }) => spec.id),
    END_MS,
  );
}

/** Stops the tasks, and waits a while for their ends. All are marked before a slot is freed, so that none starts meanwhile. */
export async function halt(store: TaskStore, ids: string[], waitMs: number): Promise<void> {
  // Also for a task that is ending already: it keeps its cause, but stops waiting for git.
  for (const id of ids) store.emit(id, { type: "ending", status: "stopped" });
  await untilEnded(store, ids, waitMs);
}

async function untilEnded(store: TaskStore, ids: string[], waitMs: number): Promise<void> {
  const over$ = store.change$.pipe(
    startWith(undefined),
    filter(() => ids.every((id) => !store.live.has(id))),
  );
  await firstValueFrom(over$.pipe(timeout({ first: waitMs, with: () => of(undefined) })));
}
