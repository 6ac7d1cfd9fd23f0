import type { Catalogue } from "./catalogue.js";
import { newsFor, waitForLanding, waitForOthers, waitForPlan } from "./dependencies.js";
import { waitingOut, type TaskSpec, type Waiting } from "./events.js";
import { isQueue } from "./landing.js";
import { isUnmerged } from "./row.js";
import type { Settings } from "./settings.js";
import { dayOf } from "./spend.js";
import type { TaskState } from "./state.js";

/** A task that has not ended, as the scheduler sees it. */
export interface Candidate {
  state: TaskState;
  /** Set while its pipeline runs. A landing runs without a slot. */
  run?: { hasSlot: boolean };
  /** The account whose usage limit applies. A task recovered from disk has none until a client connects. */
  account?: string;
  /** A person has its conversation open in a terminal. */
  isAttached: boolean;
}

export interface Tasks {
  /** Oldest first. */
  live: Candidate[];
  /** Tasks that met paid overage, also if they have ended since: to find that out again would cost money. */
  inOverage?: Candidate[];
  rows: Catalogue;
  /** Projects, the one served longest ago first. */
  served: string[];
}

export interface StartOrder {
  /** The tasks that get a slot now, in order. */
  start: string[];
  /** The landings that start now. They take no slot, since they may wait for a task that needs one. */
  land: string[];
  /** What each of the others waits for. */
  waiting: Map<string, Waiting>;
  served: string[];
  /** When the next usage limit resets, which changes the order without any event. */
  validUntil: number;
}

const NEEDS_RESUME = "waiting to be resumed, since its credentials went with the last daemon";

const queued = (activity: string, resumeAt?: number): Waiting => ({ status: "queued", activity, resumeAt });

export const spentOn = (rows: Catalogue, now: number): number => rows.spend[dayOf(now)] ?? 0;

/** What to say if the day's budget is spent. */
export const spentBudget = (
  rows: Catalogue,
  { daily_budget_usd: budget }: Settings,
  now: number,
): string | undefined =>
  budget !== undefined && spentOn(rows, now) >= budget ? `daily_budget_usd ($${budget}) is spent` : undefined;

/** Who runs next, and what the others wait for. `settings` is an error while the file has a fault. */
export function startOrder(
  { live, inOverage = [], rows, served }: Tasks,
  settings: Settings | Error,
  now: number,
): StartOrder {
  const mayPay = !(settings instanceof Error) && settings.allow_overage;
  const paused = [...live, ...inOverage].filter(
    ({ state: { pause } }) => pause && pause.resumeAt > now && !(pause.isOverage && mayPay),
  );
  const forAll = obstacleToAll(rows, settings, now);
  const waiting = new Map<string, Waiting>();
  const ready: TaskSpec[] = [];
  const land: string[] = [];
  // One at a time in each project, or each would move the other's target.
  const landings = new Map(
    live.flatMap(({ run, state: { spec } }) => (run && spec.landing ? [[spec.project, spec.id]] : [])),
  );
  const queues = new Map(
    live.flatMap(({ account, state }) =>
      account && !state.ending && state.spec.landing && isQueue(state.spec.landing)
        ? state.spec.landing.tasks.map((conversation) => [conversation, state] as const)
        : [],
    ),
  );
  for (const task of live.filter(({ run, state }) => !run && !state.ending)) {
    const { id, landing, project, conversation } = task.state.spec;
    const obstacle =
      obstacleTo(task, rows, paused, queues.get(conversation), canSetUp(task.state, live)) ??
      (task.state.spec.kind && !(settings instanceof Error) ? undefined : forAll);
    if (obstacle) waiting.set(id, obstacle);
    else if (!landing) ready.push(task.state.spec);
    else if (landings.has(project))
      waiting.set(id, queued(`waiting for the landing ${landings.get(project)}`));
    else {
      landings.set(project, id);
      land.push(id);
    }
  }
  const slots = settings instanceof Error ? 0 : settings.max_concurrent;
  const free = slots - live.filter(({ run }) => run?.hasSlot).length;
  const chosen = roundRobin(inTurn(ready, queues, rows, free), served, free);
  for (const { id } of ready)
    if (!chosen.start.includes(id)) waiting.set(id, queued("waiting for a free slot (max_concurrent)"));
  return {
    start: chosen.start,
    land,
    served: chosen.served,
    waiting,
    validUntil: Math.min(...paused.flatMap(({ state }) => state.pause?.resumeAt ?? [])),
  };
}

/**
 * Work keeps its slot from its plan's other tasks until it has landed, so that the next one starts from it and takes
 * over its worktree. A landing's fix comes first, since others may wait for that work.
 */
function inTurn(
  ready: TaskSpec[],
  queues: Map<string, TaskState>,
  rows: Catalogue,
  free: number,
): TaskSpec[] {
  const room = new Map(
    [...new Set(queues.values())].map((landing) => [
      landing,
      free - newsFor(rows, landing).filter((row) => row.status === "completed" && isUnmerged(row)).length,
    ]),
  );
  const isFix = ({ resolve }: TaskSpec): boolean => resolve?.askedBy !== undefined;
  return [...ready.filter(isFix), ...ready.filter((spec) => !isFix(spec))].filter((spec) => {
    const landing = queues.get(spec.conversation);
    if (!landing) return true;
    const left = room.get(landing) ?? 0;
    room.set(landing, left - 1);
    return left > 0 || isFix(spec);
  });
}

function obstacleToAll(rows: Catalogue, settings: Settings | Error, now: number): Waiting | undefined {
  if (settings instanceof Error) return queued(`waiting for valid settings: ${settings.message}`);
  const spent = spentBudget(rows, settings, now);
  return spent ? queued(`waiting for tomorrow: ${spent}`) : undefined;
}

/** Whether `other`'s rate limit also blocks `task`. */
function isHeldBy(task: Candidate, other: Candidate): boolean {
  const { model, isOutage } = other.state.pause ?? {};
  if (task === other) return true;
  if (isOutage || task.account !== other.account) return false;
  const [own, theirs] = [task.state.spec.options.model, other.state.spec.options.model];
  // A task whose model is not known starts, and at worst is rejected at no cost.
  return model === undefined || own === theirs || (own?.toLowerCase().includes(model) ?? false);
}

/** Whether it is time for a plan's landing to set up its worktree: a task has its own, and the model now works. */
const canSetUp = ({ spec: { landing }, considered }: TaskState, live: Candidate[]): boolean =>
  Boolean(landing?.isBatch && isQueue(landing) && !considered) &&
  live.some(
    ({ state: { spec, baseline, worktree } }) =>
      baseline && worktree?.setupKey && landing?.tasks.includes(spec.conversation),
  );

/** `queue` is the landing that puts the task's work on a branch as soon as it passes. */
function obstacleTo(
  task: Candidate,
  rows: Catalogue,
  paused: Candidate[],
  queue: TaskState | undefined,
  isTimeToSetUp: boolean,
): Waiting | undefined {
  const { state, account, isAttached } = task;
  const { id, conversation, options, resumedFrom, landing } = state.spec;
  const after = state.startedAt === undefined ? options.after : undefined;
  const others = landing
    ? !isTimeToSetUp && newsFor(rows, state).length === 0 && waitForPlan(rows, landing.tasks)
    : after && (waitForOthers(rows, after) ?? (queue && waitForLanding(rows, after, queue)));
  if (!account && !(others && others.status === "blocked"))
    return { ...queued(NEEDS_RESUME, state.waiting?.resumeAt), next: [{ do: "resume" }] };
  if (others) return others;
  const earlier = resumedFrom && rows.conversation(conversation)?.unfinished;
  if (earlier && earlier.id !== id) return queued(`waiting for ${earlier.id} to end`);
  if (isAttached) return queued("waiting for the person who attached to this conversation");
  // A task that uses no model is not held by a usage limit.
  const [longest] = (state.spec.kind ? [] : paused)
    .flatMap((other) => (isHeldBy(task, other) && other.state.pause) || [])
    .sort((a, b) => b.resumeAt - a.resumeAt);
  return longest && waitingOut(longest);
}

/** Each free slot goes to the oldest ready task of the project that was served longest ago. */
function roundRobin(ready: TaskSpec[], served: string[], free: number): Pick<StartOrder, "start" | "served"> {
  const left = [...ready];
  const start: string[] = [];
  while (start.length < free && left.length > 0) {
    const places = left.map(({ project }) => served.indexOf(project));
    const [{ id, project }] = left.splice(places.indexOf(Math.min(...places)), 1) as [TaskSpec];
    start.push(id);
    served = [...served.filter((other) => other !== project), project];
  }
  return { start, served };
}
