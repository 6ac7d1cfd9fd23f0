import type { Step } from "../system/git/trees.js";
import type { Denial } from "../system/sandbox/denials.js";
import { clip } from "../system/text.js";
import type { Ending, Merge, Stamped, TaskSpec, Turn, Worktree } from "./events.js";
import { addUsd, dayOf } from "./spend.js";
import { phaseOf, type Phase, type TaskState } from "./state.js";
import { idsOf } from "./steps.js";

// Lists that a subagent can grow at will are capped, so that a task's state stays small.
const MAX_TOUCHED = 5000;
const MAX_DENIALS = 50;
const MAX_EARLIER_TEXTS = 10;
const EARLIER_TEXT_LENGTH = 100_000;
const MAX_WARNINGS = 20;
const MAX_SPANS = 20;
const MAX_STEERING = 20;
const STEERING_LENGTH = 4000;

/** The events that can still change a task which has ended. */
const AFTER_THE_END = ["reported", "dismissed", "merged", "unmerged", "undone", "worktree", "stale"];

export function initialState(spec: TaskSpec, at: number): TaskState {
  return {
    spec,
    permission: spec.options.permission ?? "full",
    isSandboxed: spec.isSandboxed,
    createdAt: at,
    updatedAt: at,
    waiting: { status: "queued", activity: "waiting to start" },
    ranMs: 0,
    spans: [],
    workedMs: 0,
    time: {},
    limitHits: 0,
    outages: 0,
    agentRan: false,
    logCount: 0,
    earlierTexts: [],
    warnings: [],
    touched: [],
    background: [],
    requests: [],
    inbox: [],
    listening: true,
    spend: {},
    denials: [],
    judgement: spec.goal === undefined ? undefined : { verdict: "pending" },
    mergedSteps: [],
    merges: [],
    reported: false,
  };
}

/** The one reducer: live tasks and tasks read from the journal go through it alike. */
export function reduce(state: TaskState, event: Stamped): TaskState {
  if (state.endedAt === undefined)
    return { ...state, ...changeBy(state, event), time: timeUntil(state, event), updatedAt: event.at };
  return AFTER_THE_END.includes(event.type) ? { ...state, ...changeBy(state, event) } : state;
}

function timeUntil(state: TaskState, event: Stamped): TaskState["time"] {
  const [phase, until] = [phaseOf(state), ranUntil(state, event)];
  const add = (time: TaskState["time"], to: Phase, passed: number): TaskState["time"] =>
    passed === 0 ? time : { ...time, [to]: (time[to] ?? 0) + passed };
  return add(add(state.time, phase, since(state.updatedAt, until)), "waiting", since(until, event.at));
}

/** An interruption is recorded by the next daemon, and nothing ran while there was none. */
const ranUntil = ({ updatedAt }: TaskState, event: Stamped): number =>
  event.type === "ending" && event.status === "interrupted"
    ? Math.max(updatedAt, event.aliveAt ?? 0)
    : event.at;

function changeBy(state: TaskState, event: Stamped): Partial<TaskState> {
  switch (event.type) {
    case "waiting": {
      const { status, activity, resumeAt, next } = event;
      return {
        ...leaveSlot(state, event.at),
        waiting: { status, activity, resumeAt, next },
        listening: true,
        ...withoutChild(state),
      };
    }
    case "started":
      return {
        waiting: undefined,
        pause: undefined,
        startedAt: state.startedAt ?? event.at,
        runningSince: event.at,
        workingSince: event.at,
      };
    case "sandboxed":
      return { isSandboxed: true };
    case "denied":
      return { denials: withDenials(state.denials, [event.denial]) };
    case "lowered":
      return { permission: event.permission };
    case "worktree":
      return { worktree: unmergedIn(event.worktree, state) };
    case "merged":
      return { ...withMerge(state, event.steps, event.merge), landedOn: event.onto ?? state.landedOn };
    case "landing":
      return { pendingLanding: event.pending };
    case "landed": {
      const earlier = state.landed?.filter(
        ({ task_id }) => !event.tasks.some((task) => task.task_id === task_id),
      );
      return {
        landed: [...(earlier ?? []), ...event.tasks],
        pendingLanding: undefined,
        branchRecord: event.record ?? state.branchRecord,
      };
    }
    case "considered":
      return { considered: event.tasks };
    case "held":
      return { held: event.tasks };
    case "unmerged":
      return withoutMerge(state, event.commit, event.steps);
    case "baseline":
      return { baseline: event.baseline };
    case "guarded":
      return { guarded: event.files, guardedUserFiles: event.userFiles };
    case "violated":
      return { violated: event.files };
    case "spawned":
      return {
        child: { role: event.role, pid: event.pid, identity: event.identity },
        // A subagent can change protected files again, so the last comparison no longer holds.
        ...(event.role === "agent" && {
          agentRan: true,
          isFinished: false,
          violated: undefined,
          lastLog: undefined,
        }),
      };
    case "exited":
      return {
        ...withRequests(state, [], event.at),
        child: undefined,
        background: [],
        isCostShort: state.isCostShort ?? event.isUnpriced,
      };
    case "spent":
      return withCost(state, event, event.at);
    case "billed":
      return { billing: event.billing };
    case "allowance": {
      const named = event.allowance.map(({ limit }) => limit);
      const others = state.allowance?.filter(({ limit }) => !named.includes(limit)) ?? [];
      return { allowance: [...event.allowance, ...others] };
    }
    case "session":
      // A task that has used paid overage keeps that label after the limit resets.
      return { session: event.id, billing: state.billing === "overage" ? "overage" : event.billing };
    case "log":
      return { logCount: event.n ?? state.logCount + 1, lastLog: event.text };
    case "text":
      return withText(state, event.text, false);
    case "earlier":
      return withText(state, event.text, true);
    case "finished":
      return { isFinished: true };
    case "prechecked":
      return { precheck: event.outcome };
    case "stale":
      return { verification: state.verification && { ...state.verification, stale: true } };
    case "warning":
      return state.warnings.some(({ cause }) => cause === event.fact.cause)
        ? {}
        : { warnings: including(state.warnings, event.fact, MAX_WARNINGS) };
    case "touched":
      return { touched: including(state.touched, event.path, MAX_TOUCHED) };
    case "turn":
      return withTurn(state, event.turn, event.at);
    case "background":
      return { background: event.commands };
    case "requested":
      return withRequests(state, [...state.requests, event.request], event.at);
    case "answered":
    case "withdrawn":
      return withRequests(
        state,
        state.requests.filter(({ id }) => id !== event.id),
        event.at,
      );
    case "steered":
      return { inbox: [...state.inbox, event.message] };
    case "delivered": {
      const texts = state.inbox.flatMap(({ id, text }) =>
        event.ids.includes(id) ? clip(text, STEERING_LENGTH) : [],
      );
      return {
        inbox: state.inbox.filter(({ id }) => !event.ids.includes(id)),
        steering: [...(state.steering ?? []), ...texts].slice(-MAX_STEERING),
      };
    }
    case "listening":
      return { listening: event.open };
    case "judged":
      return { judgement: event.judgement };
    case "verified":
      return { verification: event.verification, tests: event.tests };
    case "limited": {
      const { resumeAt, model, isOutage, isOverage, isDailyBudget } = event;
      const pause = { resumeAt, model, isOutage, isOverage, isDailyBudget };
      return {
        pause,
        lastPause: pause,
        outages: state.outages + (isOutage ? 1 : 0),
        limitHits: state.limitHits + (isOutage || isDailyBudget ? 0 : 1),
      };
    }
    case "ending":
      if (state.ending) return {};
      return {
        ending: endingOf(event),
        ...(event.status === "interrupted" && leaveSlot(state, ranUntil(state, event))),
      };
    case "changed":
      return {
        filesChanged: event.files,
        linesChanged: event.lines,
        workSize: event.size,
        diffFault: event.fault,
      };
    case "ended":
      return {
        ...leaveSlot(state, event.at),
        ending: endingOf(event),
        endedAt: event.at,
        waiting: undefined,
        listening: false,
        ...withoutChild(state),
        judgement: state.judgement?.verdict === "pending" ? NEVER_JUDGED : state.judgement,
      };
    case "undone":
      return { isUndone: true };
    case "dismissed":
      return { isDismissed: true };
    case "reported":
      return { reported: true };
    default:
      return {};
  }
}

const NEVER_JUDGED = {
  verdict: "not_met",
  reason: "The task ended before the goal was judged met.",
} as const;

const endingOf = ({ status, error }: Ending): Ending => ({ status, error });

const including = <T>(list: T[], item: T, limit: number): T[] =>
  list.length >= limit || list.includes(item) ? list : [...list, item];

const since = (start: number | undefined, now: number): number => Math.max(0, now - (start ?? now));

/** The worktree with each merged step replaced by what its merge left out, if anything. */
function unmergedIn(
  worktree: Worktree,
  { mergedSteps, merges }: Pick<TaskState, "mergedSteps" | "merges">,
): Worktree {
  const rests = merges.flatMap(({ rest = [] }) => rest);
  const left = (step: Step): Step[] =>
    mergedSteps.includes(step.id)
      ? rests.filter(({ restOf }) => restOf?.[0] === step.id).flatMap(left)
      : [step];
  return { ...worktree, steps: worktree.steps.flatMap(left) };
}

function withMerge(
  { mergedSteps, merges, worktree }: TaskState,
  ids: string[],
  merge: Merge | undefined,
): Partial<TaskState> {
  const steps = worktree?.steps.filter((step) => ids.includes(step.id)) ?? [];
  const merged = {
    mergedSteps: [...mergedSteps, ...ids],
    merges: merge ? [...merges, { ...merge, steps }] : merges,
  };
  return { ...merged, worktree: worktree && unmergedIn(worktree, merged) };
}

function withoutMerge(
  { mergedSteps, merges, worktree }: TaskState,
  commit: string,
  steps: Step[],
): Partial<TaskState> {
  const ids = idsOf(steps);
  const isRestored = ({ id, restOf = [] }: Step): boolean => [id, ...restOf].some((one) => ids.includes(one));
  return {
    mergedSteps: mergedSteps.filter((id) => !ids.includes(id)),
    merges: merges.filter((merge) => merge.commit !== commit),
    worktree: worktree && {
      ...worktree,
      steps: [...steps, ...worktree.steps.filter((step) => !isRestored(step))],
    },
  };
}

/** If the CLI's exit was never seen, it died with the daemon, and the cost of its last request is unknown. */
const withoutChild = ({ child, isCostShort }: TaskState): Partial<TaskState> => ({
  child: undefined,
  isCostShort: child?.role === "agent" || isCostShort,
});

const leaveSlot = (state: TaskState, at: number): Partial<TaskState> => ({
  ranMs: state.ranMs + since(state.runningSince, at),
  runningSince: undefined,
  spans:
    state.runningSince === undefined
      ? state.spans
      : [...state.spans.slice(1 - MAX_SPANS), [state.runningSince, at]],
  workedMs: state.workedMs + since(state.workingSince, at),
  workingSince: undefined,
  requests: [],
  background: [],
});

const withRequests = (state: TaskState, requests: TaskState["requests"], at: number): Partial<TaskState> => ({
  requests,
  workedMs: state.workedMs + since(state.workingSince, at),
  workingSince: requests.length === 0 && state.runningSince !== undefined ? at : undefined,
});

/** Replaces the task's text, and keeps the old one if a turn ended with it. Past the limit, one from the middle is dropped. */
function withText(
  { text, isFinalText, earlierTexts }: TaskState,
  next: string,
  isFinal: boolean,
): Partial<TaskState> {
  const all = isFinalText && text ? [...earlierTexts, clip(text, EARLIER_TEXT_LENGTH)] : earlierTexts;
  const kept = all.length > MAX_EARLIER_TEXTS ? all.toSpliced(MAX_EARLIER_TEXTS / 2, 1) : all;
  return { text: next, isFinalText: isFinal, earlierTexts: kept };
}

/** The CLI's result repeats, without their fixes, the calls that the sandbox refused. */
function withDenials(known: Denial[], more: Denial[]): Denial[] {
  const isNew = ({ tool, input }: Denial): boolean =>
    !known.some((other) => other.fix && other.tool === tool && other.input === input);
  return [...known, ...more.filter(isNew)].slice(0, MAX_DENIALS);
}

function withCost(
  state: TaskState,
  { costUsd, sessionCostUsd }: Pick<Turn, "costUsd" | "sessionCostUsd">,
  at: number,
): Partial<TaskState> {
  const day = dayOf(at);
  return {
    costUsd: costUsd === undefined ? state.costUsd : addUsd(state.costUsd ?? 0, costUsd),
    spend: costUsd ? { ...state.spend, [day]: addUsd(state.spend[day] ?? 0, costUsd) } : state.spend,
    sessionCostUsd: sessionCostUsd ?? state.sessionCostUsd,
  };
}

function withTurn(state: TaskState, turn: Turn, at: number): Partial<TaskState> {
  return {
    ...(turn.text !== undefined && withText(state, turn.text, true)),
    ...withCost(state, turn, at),
    turns: (state.turns ?? 0) + turn.turns,
    durationMs: (state.durationMs ?? 0) + turn.durationMs,
    denials: withDenials(state.denials, turn.denials),
    structuredOutput: turn.structuredOutput ?? state.structuredOutput,
  };
}
