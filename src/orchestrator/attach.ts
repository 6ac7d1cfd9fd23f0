import { existsSync } from "node:fs";
import { locateCli } from "../claude/locate.js";
import { Refusal } from "../task/failure.js";
import { directoryOf } from "../task/state.js";
import { type Caller, refuseSubagent } from "./caller.js";
import type { Core } from "./core.js";
import { endOf, halt } from "./stop.js";
import { holderOf, tidy } from "./worktrees.js";

const END_MS = 30_000;

export type Attachment =
  { running: string } | { cli: string; args: string[]; directory: string; note?: string };

/** Hands a conversation to a person: no task runs on it, and its worktree stays, until `release` is called. */
export async function attach(
  core: Core,
  caller: Caller,
  id: string,
  mayStop: boolean,
): Promise<{ attachment: Attachment; release?: () => void }> {
  refuseSubagent(core, caller);
  if (caller.origin !== "person")
    throw new Refusal("not_permitted", "Only a person can attach: claude-orchestrator attach TASK.");
  const { store, attached } = core;
  const { conversation } = store.row(id);
  const cli = locateCli(caller.env, caller.cwd);
  if (attached.has(conversation))
    throw new Refusal(
      "invalid_state",
      "This conversation is open in another terminal. Leave it there first.",
    );
  const states = store.rows.conversation(conversation).map((row) => store.state(row.id));
  const last = states.findLast(({ session }) => session);
  if (!last?.session)
    throw new Refusal("invalid_state", `Task ${id} has not begun a conversation. Wait until it runs.`);
  const running = states.map(({ spec }) => spec.id).filter((member) => store.live.has(member));
  if (running[0] && !mayStop) return { attachment: { running: running[0] } };

  attached.add(conversation);
  const release = (): void => {
    attached.delete(conversation);
    core.queue.pump();
    void tidy(core, conversation, caller.env);
  };
  halt(core, running);
  await endOf(core, running, END_MS);
  const worktree = holderOf(core, conversation)?.worktree;
  const isGone = worktree && !(worktree.visible && existsSync(worktree.path));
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
