import type { TaskSnapshot } from "../operations/inspect.js";
import type { Failure } from "../task/failure.js";
import { isUnmerged, type TaskRow } from "../task/row.js";
import { activityOf, directoryOf, elapsedMs, isOver, statusOf, type TaskState } from "../task/state.js";
import { clip, shellWord } from "../task/text.js";
import { plural } from "../task/wording.js";
import type { Brief, ListedTask, Request, Started, TaskResult, TaskStatus } from "../wire/answers.js";

// How a task looks to a client. A field without a value is undefined, and so left out of the JSON.

const timeOf = (ms: number | undefined): string | undefined =>
  ms === undefined ? undefined : new Date(ms).toISOString();

const filled = <T>(list: T[] | undefined): T[] | undefined => (list?.length ? list : undefined);

export const briefView = (state: TaskState): Brief => ({ task_id: state.spec.id, status: statusOf(state) });

/** One that has only just begun has no figure yet, and misses nothing. */
export const isShort = ({ unpriced, endedAt, costUsd }: TaskRow): true | undefined =>
  endedAt === undefined && costUsd === undefined ? undefined : unpriced;

const agentPid = ({ child }: TaskState): number | undefined =>
  child?.role === "agent" ? child.pid : undefined;

export const startView = (state: TaskState): Started => ({
  ...briefView(state),
  pid: agentPid(state),
  resumed_from: state.spec.resumedFrom,
  activity: state.waiting?.activity,
  error: errorOf(state),
  warnings: filled(state.warnings),
});

/** The options that tasks took from their project file. Of a long value only the beginning is shown. */
export function defaultsView(states: TaskState[]): Started["defaults"] {
  const shown = (value: unknown): unknown =>
    JSON.stringify(value).length <= 300
      ? value
      : clip(typeof value === "string" ? value : JSON.stringify(value), 300);
  const entries = states.flatMap(({ spec: { projectFile, options } }) =>
    (projectFile?.applied ?? []).map((name): [string, unknown] => [name, shown(options[name] ?? null)]),
  );
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

const timeView = ({
  time: { waiting = 0, preparing = 0, setup = 0, model = 0, checks = 0 },
}: TaskState): TaskResult["time"] => ({
  waiting_ms: waiting,
  preparing_ms: preparing + setup,
  model_ms: model,
  checks_ms: checks,
});

const errorOf = (state: TaskState): Failure | undefined => (isOver(state) ? state.ending?.error : undefined);

const requestOf = (state: TaskState): Request | undefined =>
  statusOf(state) === "needs_input" ? (state.requests[0] as Request) : undefined;

const goalOf = ({ spec, judgement }: TaskState): TaskResult["goal"] =>
  judgement && { condition: spec.goal ?? "", ...judgement };

export function statusView({ state, row, continuedBy, ...task }: TaskSnapshot): TaskStatus {
  const { spec } = state;
  const now = Date.now();
  const lastOutputAt = statusOf(state) === "running" ? task.lastOutputAt : undefined;
  return {
    task_id: spec.id,
    name: spec.options.name,
    kind: row.kind,
    status: statusOf(state),
    summary: spec.summary,
    session_id: state.session,
    pid: agentPid(state),
    working_directory: directoryOf(state),
    branch: state.worktree?.tip && state.worktree.branch,
    permission: state.permission === "full" ? undefined : state.permission,
    activity: activityOf(state),
    elapsed_ms: state.startedAt === undefined ? undefined : elapsedMs(state, now),
    idle_ms:
      lastOutputAt === undefined
        ? undefined
        : Math.max(0, now - Math.max(lastOutputAt, state.workingSince ?? 0)),
    resume_at: timeOf(state.waiting?.resumeAt),
    cost_usd: state.costUsd,
    unpriced: isShort(row),
    billing: state.billing,
    allowance: state.allowance,
    resumed_from: spec.resumedFrom,
    continued_by: continuedBy,
    error: errorOf(state),
    goal: goalOf(state),
    request: requestOf(state),
    warnings: filled(state.warnings),
  };
}

/** Its result text. Before the end, only while a background command is all that is left. */
export const resultText = (state: TaskState): string | undefined =>
  isOver(state) || statusOf(state) === "stopped" || state.background.length > 0 ? state.text : undefined;

export function pushCommand({ spec: { landing }, landed }: TaskState): string | undefined {
  const branch = landed?.length && !landing?.isDryRun ? landing?.branch : undefined;
  return branch && `git push -u origin ${shellWord(branch)}`;
}

const wasUndone = ({ spec: { landing }, landed = [], merges }: TaskState): boolean =>
  landed.length > 0 && landing?.branch === undefined && !landing?.isDryRun && merges.length === 0;

export function landingSummary(state: TaskState): string {
  const {
    spec: { landing },
    landed = [],
  } = state;
  const where =
    landing?.branch === undefined
      ? `in your files${wasUndone(state) ? " (undone since)" : ""}`
      : `on ${landing.branch}`;
  return `${landing?.isDryRun ? "Would land" : "Landed"} ${plural(landed.length, "task")} ${where}`;
}

function landingNote(state: TaskState): string {
  if (!state.landed?.length || state.spec.landing?.isDryRun || wasUndone(state))
    return `${landingSummary(state)}.`;
  const push = pushCommand(state);
  return `${landingSummary(state)}. ${push ? `Nothing is pushed; to do so: ${push}` : "They are uncommitted, and undo_merge takes them all back."}`;
}

/** A result without its text, most important fields first. */
export function resultView({ state, row }: TaskSnapshot): TaskResult {
  if (!isOver(state))
    return {
      ...briefView(state),
      name: row.name,
      request: requestOf(state),
      activity: activityOf(state),
      resume_at: timeOf(state.waiting?.resumeAt),
    };
  return {
    ...briefView(state),
    name: row.name,
    error: errorOf(state),
    ...(state.spec.landing && {
      branch: state.spec.landing.branch,
      landed: state.landed ?? [],
      held: (state.held ?? []).map(({ task_id, name, reason, detail }) => ({
        task_id,
        name,
        reason,
        detail,
      })),
    }),
    note: state.spec.landing
      ? landingNote(state)
      : state.ending?.status === "interrupted"
        ? "The daemon or the machine went down under it; send_instruction continues it, and `claude-orchestrator resume` all such tasks with their landing."
        : undefined,
    unmerged: isUnmerged(row),
    cost_usd: state.costUsd,
    unpriced: row.unpriced,
    goal: goalOf(state),
    verification: state.verification,
    warnings: filled(state.warnings),
    earlier_results: filled(state.earlierTexts.filter((text) => text !== state.text)),
    undelivered: filled(state.inbox.map(({ text }) => text)),
    duration_ms: state.durationMs,
    time: timeView(state),
    num_turns: state.turns,
    session_id: state.session,
    files_changed: filled(state.filesChanged ?? state.touched),
    permission_denials: filled(state.denials.map(({ tool, input, fix }) => ({ tool, input, fix }))),
    structured_output: state.structuredOutput,
  };
}

export const rowView = (row: TaskRow): ListedTask => ({
  task_id: row.id,
  name: row.name,
  kind: row.kind,
  status: row.status,
  summary: row.summary,
  created_at: new Date(row.createdAt).toISOString(),
  cost_usd: row.costUsd,
  unpriced: isShort(row),
  error_code: row.errorCode,
  resumed_from: row.resumedFrom,
  unmerged: isUnmerged(row),
});
