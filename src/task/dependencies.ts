import { someOf } from "../system/text.js";
import type { Catalogue } from "./catalogue.js";
import type { Waiting } from "./events.js";
import { isQueue } from "./landing.js";
import { labelOf, type TaskRow } from "./row.js";
import type { TaskState } from "./state.js";

/** The task itself and its follow-ups, oldest first. */
function withFollowUps(rows: Catalogue, id: string): TaskRow[] {
  const row = rows.get(id);
  return row ? rows.conversationOf(row).tasks.filter(({ seq }) => seq >= row.seq) : [];
}

/** The newest completed task among the one that `after` names and its follow-ups. */
export const completedFor = (rows: Catalogue, id: string): TaskRow | undefined =>
  withFollowUps(rows, id).findLast(({ status }) => status === "completed");

/** The unfinished landing that is this conversation, or that waits for it. */
export const planOf = (live: TaskState[], conversation: string): string | undefined =>
  live.find(
    ({ spec, ending }) => !ending && spec.landing && [spec.id, ...spec.landing.tasks].includes(conversation),
  )?.spec.id;

/** A landing waits until each of its conversations has ended or is blocked for good. */
export function waitForPlan(rows: Catalogue, conversations: string[]): Waiting | undefined {
  const open = conversations
    .flatMap((conversation) => rows.conversation(conversation)?.newest ?? [])
    // A blocked task whose way is clear again is about to be queued.
    .filter(
      ({ endedAt, status, after = [] }) =>
        endedAt === undefined && (status !== "blocked" || waitForOthers(rows, after)?.status !== "blocked"),
    );
  return open.length > 0
    ? { status: "queued", activity: `waiting for ${someOf(open.map(labelOf), 5)}` }
    : undefined;
}

/** The ended tasks that a landing which lands work as it passes has yet to look at. */
export const newsFor = (rows: Catalogue, { spec: { landing }, considered = [] }: TaskState): TaskRow[] =>
  (landing && isQueue(landing) ? landing.tasks : [])
    .flatMap((conversation) => rows.conversation(conversation)?.newest ?? [])
    .filter(({ id, endedAt }) => endedAt !== undefined && !considered.includes(id));

/** A task of a plan starts from the branch, so it waits until the work that it follows has landed or is held for good. */
export function waitForLanding(rows: Catalogue, after: string[], landing: TaskState): Waiting | undefined {
  const news = newsFor(rows, landing);
  const open = after
    .flatMap((id) => withFollowUps(rows, id).at(-1) ?? [])
    .filter((row) => row.endedAt === undefined || news.includes(row));
  return open.length > 0
    ? { status: "queued", activity: `waiting for ${someOf(open.map(labelOf), 5)} to land` }
    : undefined;
}

interface Awaited {
  id: string;
  name?: string;
  newest?: TaskRow;
}

const openIn = (rows: Catalogue, after: string[]): Awaited[] =>
  after
    .filter((id) => !completedFor(rows, id))
    .map((id) => ({ id, name: rows.get(id)?.name, newest: withFollowUps(rows, id).at(-1) }));

/** Those that need someone. A message to a blocked task only waits too, so what blocks that one takes its place. */
const stuckIn = (rows: Catalogue, after: string[], seen = new Set<string>()): Awaited[] =>
  openIn(rows, after).flatMap((task) => {
    const { status, after: under = [] } = task.newest ?? {};
    if (seen.has(task.id) || ["queued", "running", "needs_input"].includes(status ?? "")) return [];
    seen.add(task.id);
    const causes = status === "blocked" ? stuckIn(rows, under, seen) : [];
    return causes.length > 0 ? causes : task;
  });

/** Why a task with this `after` cannot start yet, if it cannot. */
export function waitForOthers(rows: Catalogue, after: string[]): Waiting | undefined {
  const open = openIn(rows, after);
  if (open.length === 0) return undefined;
  const stuck = stuckIn(rows, after);
  if (stuck.length === 0)
    return { status: "queued", activity: `waiting for ${someOf(open.map(labelOf), 5)}` };
  const causes = stuck.map(
    (task) => `${labelOf(task)} ${task.newest ? `is ${task.newest.status}` : "was removed"}`,
  );
  const first = stuck[0]?.newest?.id;
  return stuck.every(({ newest }) => newest)
    ? {
        status: "blocked",
        activity: `${someOf(causes, 5)}; starts when a follow-up completes that`,
        next: [{ do: "continue", task: first }],
      }
    : {
        status: "blocked",
        activity: `${someOf(causes, 5)}; so this can never start`,
        next: [{ do: "stop" }],
      };
}
