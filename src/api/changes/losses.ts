// What goes with a task's record.
import type { Action } from "../../system/fact.js";
import { someOf } from "../../system/text.js";
import { isUnmerged, labelOf } from "../../task/row.js";
import { heldBy } from "../holds.js";
import { conversationNamed } from "../identify.js";
import type { Needs, Ports } from "../ports.js";
import { reliantOn } from "../start/after.js";
import { deliveryOf } from "../task-view.js";
import { diff } from "./diff.js";

interface Loss {
  /** A sentence without its full stop. */
  cause: string;
  next: Action[];
}

/** What would be lost with these tasks' records. */
export async function* lossesOf(needs: Needs<keyof Ports>, ids: string[]): AsyncGenerator<Loss> {
  const { store } = needs;
  for (const id of ids) {
    const row = store.row(id);
    const label = labelOf(row);
    const loss = (cause: string, way?: Action): Loss => ({
      cause,
      next: [...(way ? [{ task: id, ...way }] : []), { do: "discard", task: id }],
    });
    const files = row.hasWorktree && store.live.has(id) ? (await diff(needs, id)).files : [];
    if (isUnmerged(row) || files.length > 0)
      yield loss(`Task ${label} has unmerged work`, deliveryOf(store, store.state(id)));
    if (row.hasAside) yield loss(`Task ${label} left work on a branch or a stash`, { do: "diff" });
    const { worktree, merges = [] } = store.journal.has(id) ? store.state(id) : {};
    if (worktree?.keepBranch && worktree.tip)
      yield loss(`Changes that a merge left out of task ${label} are only in ${worktree.branch}`);
    if (row.kind === "landing" && merges.length > 0)
      yield loss(`Without the landing ${id}, its merge into your files can no longer be undone`, {
        do: "undo",
      });
    const held = heldBy(store, row).flatMap(({ task_id, name }) =>
      ids.includes(task_id) ? [] : (name ?? task_id),
    );
    if (held.length > 0)
      yield loss(`Only the landing ${id} records why it held ${someOf(held)}`, { do: "show" });
    const reliant = reliantOn(store, row).filter((other) => !ids.includes(other));
    if (reliant.length > 0) yield loss(`${someOf(reliant)} still build on task ${label}`, { do: "stop" });
  }
}

/** The tasks of the named conversations, newest first, and in sentences what removing them would cost. */
export async function discarding(
  needs: Needs<keyof Ports>,
  named: string[],
): Promise<{ task_ids: string[]; losses: string[] }> {
  const rows = [...new Set(named.flatMap((name) => conversationNamed(needs, name).tasks.toReversed()))];
  const task_ids = rows.map(({ id }) => id);
  const losses = rows.flatMap((row) =>
    row.endedAt === undefined ? `Task ${labelOf(row)} has not ended.` : [],
  );
  for await (const { cause } of lossesOf(needs, task_ids)) losses.push(`${cause}.`);
  return { task_ids, losses: [...new Set(losses)] };
}
