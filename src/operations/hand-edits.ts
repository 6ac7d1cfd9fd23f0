import { setTimeout as sleep } from "node:timers/promises";
import type { Needs } from "./ports.js";
import { taskIdOf } from "./task-id.js";

// A result must not wait long for a slow repository. The merge looks again.
const LOOK_MS = 3000;

/** Saves what a person has changed in an ended task's worktree, which makes its verification stale. Never throws for that. */
export async function noticeHandEdits(needs: Needs<"store" | "worktrees">, taskId: string): Promise<void> {
  const { store, worktrees, caller } = needs;
  const { id, conversation, unmerged } = store.row(taskIdOf(needs, taskId));
  if (!unmerged || worktrees.isInUse(conversation) || !store.state(id).verification?.passed) return;
  const look = worktrees.conversationLock.run(conversation, async () => {
    if (!worktrees.isInUse(conversation)) await worktrees.saveLatest(conversation, { clientEnv: caller.env });
  });
  await Promise.race([look.catch(() => undefined), sleep(LOOK_MS, undefined, { ref: false })]);
}
