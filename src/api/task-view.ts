// One of the two views. Every answer about a task, the terminal and the page all take their fields from it.
import { resolve } from "node:path";
import { asObject, asText } from "../agent/json.js";
import { fileOf } from "../agent/tools.js";
import { isInside, realPath } from "../system/disk.js";
import type { Action, ErrorCode, Fact, Failure } from "../system/fact.js";
import type { Denial } from "../system/sandbox/denials.js";
import { clip, plural, someOf } from "../system/text.js";
import { caveatsOf } from "../task/conversation.js";
import type { Allowance, Billing, InputRequest, Judgement, Verification } from "../task/events.js";
import type { HeldTask, LandedTask } from "../task/landing.js";
import type { Permission } from "../task/options.js";
import type { ReadonlyRecords } from "../task/records.js";
import { isUnmerged, type Kind, type TaskRow } from "../task/row.js";
import {
  activityOf,
  directoryOf,
  elapsedMs,
  isOver,
  statusOf,
  wasCutShort,
  type TaskState,
} from "../task/state.js";
import type { Status } from "../task/status.js";
import type { TaskStore } from "../task/store/task-store.js";
import { lastLandingOf } from "../work/on-branch.js";

export interface Question {
  question: string;
  multiSelect?: boolean;
  options?: { label: string; description?: string; preview?: string }[];
}

export type Request =
  Extract<InputRequest, { type: "permission" }> | { id: string; type: "question"; questions: Question[] };

/** A field without a value is undefined, and so left out of the JSON. docs/reference/tools.md explains the fields. */
export interface TaskView {
  task_id: string;
  status: Status;
  name?: string;
  kind: Kind;
  summary: string;
  conversation: string;
  /** Its place among all tasks. */
  seq: number;
  project: string;
  after?: string[];
  resumed_from?: string;
  created_at: string;
  /** Milliseconds since 1970, but for `ranMs`: its time with a slot, without a span that is still open. */
  times: Pick<TaskRow, "createdAt" | "startedAt" | "endedAt" | "ranMs" | "spans"> &
    Partial<Pick<TaskState, "runningSince" | "updatedAt">>;
  activity?: string;
  /** What would end its wait. */
  next?: Action[];
  request_id?: string;
  error_code?: ErrorCode;
  cost_usd?: number;
  unpriced?: true;
  unmerged?: true;
  reported?: true;

  // Lists leave out the rest.
  session_id?: string;
  pid?: number;
  working_directory?: string;
  branch?: string;
  permission?: Permission;
  defaults?: Record<string, unknown>;
  elapsed_ms?: number;
  idle_ms?: number;
  resume_at?: string;
  billing?: Billing;
  allowance?: Allowance[];
  continued_by?: string;
  goal?: Judgement & { condition: string };
  request?: Request;
  /** The file that the request is about, if that is not in its directory. */
  outside?: string;
  /** The messages that reached it while it ran. */
  steering?: string[];
  warnings?: Fact[];
  result?: string;

  // Once it has ended.
  error?: Failure;
  landed?: LandedTask[];
  held?: HeldTask[];
  note?: Fact;
  caveats?: string[];
  /** What takes its unmerged work to where that is meant to go. */
  delivery?: Action;
  verification?: Verification;
  tests_passed?: number;
  earlier_results?: string[];
  undelivered?: string[];
  duration_ms?: number;
  time?: Record<"waiting_ms" | "preparing_ms" | "model_ms" | "checks_ms", number>;
  num_turns?: number;
  files_changed?: string[];
  permission_denials?: Denial[];
  structured_output?: unknown;
}

const timeOf = (ms: number | undefined): string | undefined =>
  ms === undefined ? undefined : new Date(ms).toISOString();
const filled = <T>(list: T[] | undefined): T[] | undefined => (list?.length ? list : undefined);

/** The part that needs no reading of its journal, for lists. */
export function taskInList(store: Pick<TaskStore, "live">, row: TaskRow): TaskView {
  const { id, createdAt, startedAt, endedAt, ranMs, spans, costUsd } = row;
  const state = store.live.get(id)?.state;
  return {
    task_id: id,
    status: row.status,
    name: row.name,
    kind: row.kind,
    summary: row.summary,
    conversation: row.conversation,
    seq: row.seq,
    project: row.project,
    after: row.after,
    resumed_from: row.resumedFrom,
    created_at: new Date(createdAt).toISOString(),
    times: {
      createdAt,
      startedAt,
      endedAt,
      ranMs,
      spans,
      runningSince: state?.runningSince,
      updatedAt: state?.updatedAt,
    },
    activity: state && activityOf(state),
    next: state?.ending ? undefined : state?.waiting?.next,
    request_id: row.status === "needs_input" ? state?.requests[0]?.id : undefined,
    error_code: row.errorCode,
    cost_usd: costUsd,
    // One that has only just begun has no figure yet, and misses nothing.
    unpriced: endedAt === undefined && costUsd === undefined ? undefined : row.unpriced,
    unmerged: isUnmerged(row),
    reported: row.reported,
  };
}

export function taskView(store: TaskStore, id: string): TaskView {
  const [row, state] = [store.row(id), store.state(id)];
  const { spec, child, judgement } = state;
  const [now, status] = [Date.now(), statusOf(state)];
  const lastOutputAt = status === "running" ? store.live.get(id)?.lastOutputAt : undefined;
  const { tasks } = store.rows.conversationOf(row);
  const view: TaskView = {
    ...taskInList(store, row),
    status,
    session_id: state.session,
    pid: child?.role === "agent" ? child.pid : undefined,
    working_directory: directoryOf(state),
    branch: spec.landing ? spec.landing.branch : state.worktree?.tip && state.worktree.branch,
    permission: state.permission === "full" ? undefined : state.permission,
    defaults: defaultsOf(state),
    elapsed_ms: state.startedAt === undefined ? undefined : elapsedMs(state, now),
    idle_ms: lastOutputAt && Math.max(0, now - Math.max(lastOutputAt, state.workingSince ?? 0)),
    resume_at: timeOf(state.waiting?.resumeAt),
    billing: state.billing,
    allowance: state.allowance,
    continued_by: tasks.find(({ resumedFrom }) => resumedFrom === id)?.id,
    goal: judgement && { condition: spec.goal ?? "", ...judgement },
    request: status === "needs_input" ? (state.requests[0] as Request) : undefined,
    outside: status === "needs_input" ? outsideOf(state) : undefined,
    steering: state.steering,
    warnings: filled(state.warnings),
    // Before the end, only while a background command is all that is left.
    result: isOver(state) || status === "stopped" || state.background.length > 0 ? state.text : undefined,
    ...(isOver(state) && outcomeOf(state)),
    caveats: isOver(state) ? caveatsOf(tasks.filter(({ seq }) => seq <= row.seq)) : undefined,
  };
  if (!view.unmerged || !isOver(state)) return view;
  const delivery = deliveryOf(store, state);
  const aimed = <Some extends Fact>(fact: Some): Some => ({
    ...fact,
    next: fact.next?.flatMap(inPlaceOfMerge(delivery)),
  });
  return { ...view, delivery, error: view.error && aimed(view.error), warnings: view.warnings?.map(aimed) };
}

export const inPlaceOfMerge =
  (delivery: Action | undefined) =>
  (action: Action): Action | Action[] => {
    if (action.do !== "merge" || !delivery || delivery.do === "merge") return action;
    // Only a merge can leave files out.
    return action.exclude
      ? { do: "diff" }
      : { ...delivery, accept: delivery.do === "land" ? action.accept : undefined };
  };

/** Work that is meant for a branch is landed there, and not merged into the user's files. */
export function deliveryOf(store: ReadonlyRecords, { spec }: TaskState): Action {
  const last = lastLandingOf(store, spec.conversation);
  const branch = last ? last.spec.landing?.branch : spec.aim?.branch;
  if (branch === undefined) return { do: "merge", task: spec.id };
  return last && !isOver(last)
    ? { do: "wait", task: last.spec.id }
    : { do: "land", tasks: [spec.id], branch };
}

function outsideOf(state: TaskState): string | undefined {
  const [request] = state.requests;
  const input = asObject(request?.type === "permission" ? request.input : undefined);
  const named = fileOf(input) ?? asText(input["path"]);
  const directory = realPath(directoryOf(state));
  const path = named && (named.startsWith("~") ? named : realPath(resolve(directory, named)));
  return path && !isInside(directory, path) ? path : undefined;
}

function outcomeOf(state: TaskState): Partial<TaskView> {
  const { waiting = 0, preparing = 0, setup = 0, model = 0, checks = 0 } = state.time;
  const [error, { landing }] = [state.ending?.error, state.spec];
  const next = landing ? error?.next?.map(aimedAt(landing.tasks, landing.branch)) : error?.next;
  return {
    error: error && { ...error, next: wasCutShort(state.ending) ? INTERRUPTED.next : next },
    note: state.ending?.status === "interrupted" ? INTERRUPTED : undefined,
    ...(landing && { landed: state.landed ?? [], held: holdsOf(state), note: landingNote(state) }),
    verification: state.verification && { ...state.verification, commands: undefined },
    tests_passed: state.tests?.passed,
    earlier_results: filled(state.earlierTexts.filter((text) => text !== state.text)),
    undelivered: filled(state.inbox.map(({ text }) => text)),
    duration_ms: state.durationMs,
    time: { waiting_ms: waiting, preparing_ms: preparing + setup, model_ms: model, checks_ms: checks },
    num_turns: state.turns,
    files_changed: filled(state.filesChanged ?? state.touched),
    permission_denials: filled(state.denials.map(({ tool, input, fix }) => ({ tool, input, fix }))),
    structured_output: state.structuredOutput,
  };
}

/** A landing with no arguments would take all that is ready, into the user's files. */
const aimedAt =
  (tasks: string[], branch: string | undefined) =>
  (action: Action): Action =>
    action.do === "land" ? { ...action, tasks, branch } : action;

/** A landing's holds, with actions that land the same task on the same target. */
export const holdsOf = ({ held = [], spec }: TaskState): HeldTask[] =>
  held.map((hold) => ({
    ...hold,
    next: (hold.next ?? [{ do: "land" }]).map(aimedAt([hold.task_id], spec.landing?.branch)),
  }));

const INTERRUPTED: Fact = {
  code: "interrupted",
  cause: "The daemon or the machine went down under it.",
  next: [{ do: "resume" }, { do: "continue" }],
};

/** What to do about a task that did not complete. */
export const wayOn = ({ ending }: TaskState): Action[] =>
  wasCutShort(ending) ? (INTERRUPTED.next ?? []) : (ending?.error?.next ?? [{ do: "continue" }]);

/** The options that it took from the project file. Of a long value only the beginning is shown. */
function defaultsOf({ spec: { projectFile, options } }: TaskState): TaskView["defaults"] {
  const shown = (value: unknown): unknown =>
    JSON.stringify(value).length <= 300
      ? value
      : clip(typeof value === "string" ? value : JSON.stringify(value), 300);
  const applied = filled(projectFile?.applied);
  return applied && Object.fromEntries(applied.map((name) => [name, shown(options[name] ?? null)]));
}

/** Whether a landing's work is where it put it. One into the user's files may have been undone. */
export const hasLanded = ({ landed, merges, spec: { landing } }: TaskState): boolean =>
  Boolean(landed?.length && !landing?.isDryRun && (landing?.branch ?? merges.length > 0));

export function landingSummary(state: TaskState): string {
  const { branch, isDryRun, tasks } = state.spec.landing ?? {};
  const count = state.landed?.length ?? 0;
  if (branch !== undefined && tasks?.length === 0 && state.ending?.status === "completed")
    return `Checked ${branch}`;
  const wasUndone = count > 0 && !isDryRun && !hasLanded(state);
  const where = branch === undefined ? `in your files${wasUndone ? " (undone since)" : ""}` : `on ${branch}`;
  return `${isDryRun ? "Would land" : "Landed"} ${plural(count, "task")} ${where}`;
}

/** What it did. What has become of a branch is for git to say, and `withBranchNotes` adds that. */
function landingNote(state: TaskState): Fact {
  const [summary, branch] = [landingSummary(state), state.spec.landing?.branch];
  if (!hasLanded(state)) return { code: "landing", cause: `${summary}.` };
  const red = state.verification?.still_failing;
  const lead = `${summary}.${red ? ` Still failing, as before this work: ${someOf(red, 5)}.` : ""}`;
  return branch === undefined
    ? { code: "landing", cause: `${lead} They are uncommitted.`, next: [{ do: "undo" }] }
    : { code: "landing", cause: lead };
}
