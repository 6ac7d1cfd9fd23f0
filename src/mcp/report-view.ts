import type { Operations } from "../operations/operations.js";
import type { ReportEntry } from "../operations/report.js";
import type { LineCount } from "../task/events.js";
import { messageOf } from "../task/failure.js";
import { gistOf } from "../task/output-digest.js";
import { isUnmerged } from "../task/row.js";
import { addUsd } from "../task/spend.js";
import { activityOf, isOver, statusOf, suspectsIn, wasCutShort, type TaskState } from "../task/state.js";
import type { ReportState } from "../task/status.js";
import { oneLine } from "../task/text.js";
import { someOf } from "../task/wording.js";
import type { Answers } from "../wire/answers.js";
import type { Desk } from "../wire/desk.js";
import { isShort, landingSummary, pushCommand } from "./views.js";

type ReportRow = Answers["get_report"]["tasks"][number];

const WHY_LENGTH = 200;
const RESUME = "`claude-orchestrator resume` in a terminal";
const MAX_DESK_ROWS = 2000;

export function reportRow(operations: Operations, entry: ReportEntry, withProject: boolean): ReportRow {
  const { rows, newest, state, landedOn } = entry;
  const costs = rows.flatMap(({ costUsd }) => costUsd ?? []);
  const after = [...new Set(rows.flatMap((row) => row.after ?? []))];
  const row = {
    task_id: newest.id,
    name: rows.findLast(({ name }) => name)?.name ?? rows[0]?.summary,
    kind: newest.kind === "landing" ? newest.kind : undefined,
    state,
    cost_usd: costs.length > 0 ? costs.reduce(addUsd) : undefined,
    unpriced: rows.some(isShort) || undefined,
    project: withProject ? newest.project : undefined,
  };
  try {
    const task = operations.snapshot(newest.id).state;
    const changed = rows
      .filter(({ hasChanges }) => hasChanges)
      .map(({ id }) => operations.snapshot(id).state);
    const sum = (side: keyof LineCount): number =>
      changed.reduce((total, { linesChanged }) => total + (linesChanged?.[side] ?? 0), 0);
    const [why, next] = task.spec.landing && isOver(task) ? ofLanding(task, state) : ofTask(task, entry);
    return {
      ...row,
      why: why && oneLine(why, WHY_LENGTH),
      next,
      after: after.length > 0 ? after.map((id) => nameOf(operations, id)) : undefined,
      proof: task.verification?.proof,
      branch: task.spec.landing?.branch ?? (state === "landed" ? landedOn : undefined),
      ...(changed.length > 0 && {
        files: new Set(changed.flatMap(({ filesChanged = [] }) => filesChanged)).size - sum("renames"),
        // An earlier release counted no lines.
        ...(changed.every(({ linesChanged }) => linesChanged) && {
          added: sum("added"),
          removed: sum("removed"),
        }),
      }),
    };
  } catch (error) {
    return { ...row, why: oneLine(messageOf(error), WHY_LENGTH) };
  }
}

/** The report of every project, with what the dashboard needs to offer the right actions. It looks at no worktree. */
export async function deskView(operations: Operations, withOlder: boolean): Promise<Desk> {
  const { entries, omitted } = await operations.report(withOlder ? 0 : undefined, true, false);
  const merged = entries.filter(
    ({ newest, rows }) => newest.kind !== "landing" && rows.some(({ merges }) => merges),
  );
  const sizeOfMerge = (commit?: string): number | undefined =>
    commit === undefined
      ? undefined
      : Math.max(1, merged.filter(({ rows }) => rows.some(({ merges }) => merges?.includes(commit))).length);
  const rows = entries.slice(0, MAX_DESK_ROWS).map((entry) => ({
    ...reportRow(operations, entry, true),
    conversation: entry.newest.conversation,
    members: entry.rows.map(({ id }) => id),
    status: entry.newest.status,
    unmerged: isUnmerged(entry.rows.findLast(({ hasWorktree }) => hasWorktree) ?? entry.newest),
    undoes: sizeOfMerge(entry.rows.flatMap(({ merges = [] }) => merges).at(-1)),
    held: entry.held ? { ...entry.held, branch: entry.aimedAt, verify: entry.checkedWith } : undefined,
  }));
  return { rows, omitted: omitted + entries.length - rows.length, allowance: operations.allowance() };
}

function nameOf(operations: Operations, id: string): string {
  try {
    return operations.snapshot(id).row.name ?? id;
  } catch {
    return id;
  }
}

function ofTask(
  task: TaskState,
  { state, held, aimedAt, landedOn }: ReportEntry,
): [why?: string, next?: string] {
  const { ending, verification, warnings } = task;
  // Named in full: with no arguments a landing takes all that is ready, into the user's files.
  const land = (...more: string[]): string =>
    `land_tasks with ${[`task_ids ["${task.spec.id}"]`, ...(aimedAt ? [`branch ${JSON.stringify(aimedAt)}`] : []), ...more].join(", ")}`;
  switch (state) {
    case "needs_input":
      return [activityOf(task), "get_task_status, then answer_task"];
    case "failed": {
      const error = ending?.error;
      const output = error?.code === "verify_failed" && verification?.passed === false && verification.output;
      return [
        error
          ? `${error.code}: ${output ? gistOf(output, WHY_LENGTH - 20) : error.message}`
          : `It was ${ending?.status}.`,
        wasCutShort(ending) ? `${RESUME}, or send_instruction` : "send_instruction",
      ];
    }
    case "look": {
      if (suspectsIn(task).length > 0)
        return [
          `suspect: ${verification?.findings?.[0]?.detail ?? "it builds on work whose pass is suspect"}`,
          `get_task_diff, then ${land('accept ["suspect"]')}`,
        ];
      if (held?.reason === "private")
        return [`held, private: ${held.detail}`, `send_instruction to take that text out, then ${land()}`];
      if (held) {
        const next = held.isFixable
          ? land('on_failure "fix"')
          : held.reason === "suspect"
            ? "get_task_diff, then send_instruction"
            : `once that is mended, ${land()}`;
        return [`held, ${held.reason}: ${held.detail}`, next];
      }
      return verification?.stale
        ? ["stale: its files were edited after the check", "verify_task"]
        : [warnings[0], "get_task_result"];
    }
    case "ready":
      return [
        verification?.passed ? "Its check passed." : "It has no check.",
        aimedAt ? land() : "land_tasks",
      ];
    case "working":
    case "waiting":
      if (task.waiting?.needsResume) return [activityOf(task), RESUME];
      return [activityOf(task), statusOf(task) === "blocked" ? undefined : "wait_for_tasks"];
    case "landed":
      return [landedOn ? `It is on the branch ${landedOn}.` : "It is merged into your files."];
    default:
      if (task.isUndone) return ["It was undone."];
      if (task.isDismissed)
        return [
          `Dismissed. It had ${ending?.error ? `failed (${ending.error.code.replaceAll("_", " ")})` : `been ${ending?.status}`}.`,
        ];
      return [task.text && oneLine(task.text, WHY_LENGTH / 2)];
  }
}

function ofLanding(task: TaskState, state: ReportState): [why?: string, next?: string] {
  const { landed = [], held = [], ending, verification, warnings } = task;
  const checked = verification?.passed && landed.length > 0 ? ", which passed together" : "";
  const kept =
    held.length > 0
      ? `; held ${someOf(
          held.map(({ name, task_id }) => name ?? task_id),
          5,
        )}`
      : "";
  const summary = `${landingSummary(task)}${checked}${kept}.`;
  const problem =
    held.length === 0 && state === "failed"
      ? (ending?.error?.message ?? `It was ${ending?.status}.`)
      : warnings[0];
  return [
    problem ? `${summary} ${problem}` : summary,
    state === "failed" && ending?.status === "interrupted"
      ? RESUME
      : (pushCommand(task) ?? (state === "failed" ? "get_task_result" : undefined)),
  ];
}
