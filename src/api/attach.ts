import { Refusal } from "../system/failure.js";
import { commitEach } from "../task/records.js";
import { directoryOf } from "../task/state.js";
import { isIntact } from "../work/checkout.js";
import { cliOf, refuseSubagent } from "./caller.js";
import { halt } from "./halt.js";
import { conversationNamed } from "./identify.js";
import type { Needs } from "./ports.js";

/** The task that is in the way, or how to open the conversation. */
type Attachment = { running: string } | { cli: string; args: string[]; directory: string; note?: string };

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
  const last = tasks.map((row) => store.state(row.id)).findLast(({ session }) => session);
  if (!last?.session)
    throw new Refusal("invalid_state", `Task ${newest.id} has not begun a conversation. Wait until it runs.`);
  const running = tasks.map(({ id }) => id).filter((member) => store.live.has(member));
  if (running[0] && !mayStop) return { attachment: { running: running[0] } };

  const detach = scheduler.attach(conversation);
  const release = (): void => {
    detach();
    void commitEach(store, worktrees.removeIfUnused(conversation, caller.env));
  };
  await halt(store, running);
  const worktree = worktrees.ownerOf(conversation)?.worktree;
  const isGone = worktree && !(worktree.visible && isIntact(worktree.path));
  const note = isGone
    ? "Its worktree was merged or empty, and is gone: this session works in your own tree."
    : undefined;
  const directory = isGone ? last.spec.directory : directoryOf(last);
  return { attachment: { cli, args: ["--resume", last.session], directory, note }, release };
}
