// A hold is about the work, and not about the task that was newest when a landing looked at it.
import { orNothing } from "../system/or-nothing.js";
import type { Conversation } from "../task/conversation.js";
import type { Worktree } from "../task/events.js";
import type { HeldTask } from "../task/landing.js";
import type { ReadonlyRecords } from "../task/records.js";
import type { TaskRow } from "../task/row.js";
import { suspectsIn } from "../task/state.js";
import { broughtBy, idsOf } from "../task/steps.js";
import { landingsIn } from "../work/on-branch.js";
import { holdsOf } from "./task-view.js";

/** With the landing that made it, and the branch that this aimed at. */
export type Hold = HeldTask & { branch?: string; landing?: string };

/** The holds on each conversation since it last landed, oldest first. */
function verdictsIn(store: ReadonlyRecords): Map<string | undefined, Hold[]> {
  const verdicts = new Map<string | undefined, Hold[]>();
  for (const state of landingsIn(store)) {
    const { id, landing } = state.spec;
    if (landing?.isDryRun) continue;
    for (const { task_id } of state.landed ?? []) verdicts.delete(store.rows.get(task_id)?.conversation);
    for (const held of holdsOf(state)) {
      const conversation = store.rows.get(held.task_id)?.conversation;
      const hold = { ...held, branch: landing?.branch, landing: id };
      verdicts.set(conversation, [...(verdicts.get(conversation) ?? []), hold]);
    }
  }
  return verdicts;
}

/** Whether the worktree has no work of the conversation beyond what was held. */
function isSameWork({ id, tasks }: Conversation, worktree: Worktree, { task_id, steps }: Hold): boolean {
  if (!steps)
    return !tasks.slice(tasks.findIndex((task) => task.id === task_id) + 1).some((task) => task.hasChanges);
  const brought = broughtBy(worktree);
  const held = [...steps, ...idsOf(brought.filter((step) => steps.includes(step.id)))];
  // A step that covers others only puts them on another base.
  return brought.every(
    ({ id: step, conversation, covers, restOf = [] }) =>
      conversation !== id || covers?.length || [step, ...restOf].some((one) => held.includes(one)),
  );
}

/**
 * Finds the newest hold on a conversation that nothing has answered, as the records are now. With `within`, the hold
 * is on its work as that worktree has it, which may be from before a fix.
 */
export function holdsIn(
  store: ReadonlyRecords,
): (conversation: string, within?: Worktree) => Hold | undefined {
  const verdicts = verdictsIn(store);

  // Follow-ups can make two conversations build on each other, so `above` ends the search.
  function holdOn(id: string, within: Worktree | undefined, above: string[]): Hold | undefined {
    const [conversation, holds] = [store.rows.conversation(id), verdicts.get(id)];
    const owner = conversation?.worktreeUsers.at(-1);
    if (!holds || !owner || !conversation?.hasUnmergedWork || above.includes(id)) return undefined;
    const state = store.state(owner.id);
    const worktree = within ?? state.worktree;
    if (!worktree) return undefined;
    return holds.findLast((hold) => {
      const { code, task_id } = hold;
      const { tasks, after } = conversation;
      if (code === "unfinished")
        return tasks
          .slice(tasks.findIndex((task) => task.id === task_id))
          .every(({ status }) => status !== "completed");
      if (code === "depends_on_held") {
        const under = hold.under ?? after.flatMap((other) => store.rows.get(other)?.conversation ?? []);
        return under.some((other) => holdOn(other, undefined, [...above, id]));
      }
      // A fix that undid other work is suspect too, and no proof clears that.
      const isCleared =
        code === "suspect" && suspectsIn(state).length === 0 && suspectsIn(store.state(task_id)).length > 0;
      return !isCleared && isSameWork(conversation, worktree, hold);
    });
  }

  // If a record is damaged, the conversation's own row says so.
  return (conversation, within) => orNothing(() => holdOn(conversation, within, []));
}

/** The holds that still stand, of those that are in this task's record and would go with it. */
export function heldBy(store: ReadonlyRecords, { id, kind }: TaskRow): Hold[] {
  if (kind !== "landing") return [];
  const holdOn = holdsIn(store);
  const holds = store.rows.conversations().flatMap((conversation) => holdOn(conversation.id) ?? []);
  return holds.filter(({ landing }) => landing === id);
}
