import type { TaskStore } from "../store/task-store.js";
import { Refusal } from "../task/failure.js";
import type { HeldTask } from "../task/landing.js";
import { isUnmerged, type TaskRow } from "../task/row.js";
import type { TaskState } from "../task/state.js";
import { REPORT_STATES, type ReportState } from "../task/status.js";
import { refuseSubagent } from "./caller.js";
import { noticeHandEdits } from "./hand-edits.js";
import type { Needs } from "./ports.js";
import { taskIdOf } from "./task-id.js";

// With no `since`, what needs nothing more is left out after this long.
const SETTLED_MS = 24 * 3600_000;
// Each costs a look at a worktree.
const LOOKED_AT = 50;

/** One conversation. */
export interface ReportEntry {
  rows: TaskRow[];
  newest: TaskRow;
  state: ReportState;
  /** Why the latest landing held it. */
  held?: HeldTask;
  /** The branch that the latest landing of it aimed at, and the one that has its work. */
  aimedAt?: string;
  landedOn?: string;
  /** That landing's own check. */
  checkedWith?: string;
}

export interface Report {
  /** What needs someone comes first. */
  entries: ReportEntry[];
  omitted: number;
}

export async function report(
  needs: Needs<"store" | "worktrees">,
  since: number | undefined,
  allProjects: boolean,
  looksAtFiles = true,
): Promise<Report> {
  const { store, caller } = needs;
  const own = (): TaskRow[] =>
    store.rows.all().filter(({ project }) => allProjects || project === caller.project);
  const editable = own().filter(
    (row) =>
      looksAtFiles && isUnmerged(row) && row.id === store.rows.conversation(row.conversation).at(-1)?.id,
  );
  await Promise.all(
    editable.slice(-LOOKED_AT).map(({ id }) => noticeHandEdits(needs, id).catch(() => undefined)),
  );

  const rows = own();
  const landings = new Map(
    rows.filter(({ kind }) => kind === "landing").map(({ id }) => [id, readable(store, id)]),
  );
  const holds = new Map(
    [...landings.values()].flatMap((landing) => landing?.held ?? []).map((held) => [held.task_id, held]),
  );
  const aims = new Map(
    [...landings.values()].flatMap(
      (landing) =>
        landing?.spec.landing?.tasks.map((conversation) => [conversation, landing.spec] as const) ?? [],
    ),
  );
  const entries = [...new Set(rows.map(({ conversation }) => conversation))].flatMap(
    (conversation): ReportEntry[] => {
      const members = store.rows.conversation(conversation);
      const newest = members.at(-1);
      if (!newest) return [];
      const held = isUnmerged(newest) && holds.get(newest.id);
      const merged = members.findLast(({ wasMerged }) => wasMerged);
      const landedOn = merged ? readable(store, merged.id)?.landedOn?.branch : undefined;
      return [
        {
          rows: members,
          newest,
          held,
          aimedAt: aims.get(conversation)?.landing?.branch,
          checkedWith: aims.get(conversation)?.options.verify,
          landedOn,
          state: stateOf(members, newest, held),
        },
      ];
    },
  );

  const states = new Map(entries.map(({ newest, state }) => [newest.conversation, state]));
  const isOpen = ({ task_id }: HeldTask): boolean =>
    !["landed", "done", undefined].includes(states.get(store.rows.get(task_id)?.conversation ?? ""));
  for (const entry of entries.filter(
    ({ newest }) => newest.kind === "landing" && newest.endedAt !== undefined,
  )) {
    const { id, project, status, seq } = entry.newest;
    const landing = landings.get(id);
    const held = landing?.held ?? [];
    const isSuperseded = rows.some(
      (row) =>
        row.project === project && row.seq > seq && landings.get(row.id)?.spec.landing?.isDryRun === false,
    );
    // A landing's failure is repaired once nothing that it held is left, or another has taken over.
    if (
      status === "completed"
        ? entry.state === "done"
        : isSuperseded || (held.length > 0 && !held.some(isOpen))
    )
      entry.state = landing && hasLanded(landing) ? "landed" : "done";
  }

  const isShown = ({ newest, state }: ReportEntry): boolean => {
    const isSettled = state === "landed" || state === "done" || (state === "look" && !isUnmerged(newest));
    return (newest.endedAt ?? Infinity) >= (since ?? (isSettled ? Date.now() - SETTLED_MS : 0));
  };
  const shown = entries
    .filter(isShown)
    .sort(
      (a, b) =>
        REPORT_STATES.indexOf(a.state) - REPORT_STATES.indexOf(b.state) || b.newest.seq - a.newest.seq,
    );
  return { entries: shown, omitted: entries.length - shown.length };
}

/** Takes a failure or a warning out of what needs someone. Its record and its work stay, and a follow-up is a new task. */
export function dismiss(needs: Needs<"store">, taskId: string): void {
  refuseSubagent(needs.caller);
  const { id, endedAt } = needs.store.row(taskIdOf(needs, taskId));
  if (endedAt === undefined) throw new Refusal("invalid_state", `Task ${id} has not ended. Stop it first.`);
  needs.store.commit(id, { type: "dismissed" });
}

function readable(store: TaskStore, id: string): TaskState | undefined {
  try {
    return store.state(id);
  } catch {
    return undefined;
  }
}

/** One into the user's files may have been undone. */
const hasLanded = ({ landed, merges, spec: { landing } }: TaskState): boolean =>
  Boolean(landed?.length && !landing?.isDryRun && (landing?.branch ?? merges.length > 0));

function stateOf(rows: TaskRow[], newest: TaskRow, held: HeldTask | undefined): ReportState {
  const { status, endedAt, kind } = newest;
  if (status === "needs_input") return "needs_input";
  if (endedAt === undefined) return status === "running" || status === "stopped" ? "working" : "waiting";
  if (newest.isDismissed && !newest.wasMerged) return "done";
  if (kind === "landing") return status !== "completed" ? "failed" : newest.needsLook ? "look" : "done";
  const hasWork = isUnmerged(rows.findLast(({ hasWorktree }) => hasWorktree) ?? newest);
  const hadWork = rows.some(({ hasChanges }) => hasChanges);
  if (
    !hasWork &&
    hadWork &&
    (status === "completed"
      ? rows.some(({ wasMerged }) => wasMerged)
      : rows.findLast(({ startedAt }) => startedAt)?.wasMerged)
  )
    return "landed";
  if (status !== "completed") return "failed";
  return newest.needsLook || held ? "look" : hasWork ? "ready" : "done";
}
