import type { Failure } from "../../system/fact.js";
import { Refusal, toFailure } from "../../system/failure.js";
import { enclosingRoot } from "../../system/git/repository.js";
import { CEILING_VARIABLE, clientCeiling } from "../../task/ceiling.js";
import type { TaskSpec } from "../../task/events.js";
import { stricter } from "../../task/options.js";
import { isUnmerged, type TaskRow } from "../../task/row.js";
import { checkOf, statusOf, wasCutShort, type TaskState } from "../../task/state.js";
import { landingsIn } from "../../work/on-branch.js";
import { refuseSubagent } from "../caller.js";
import { halt } from "../halt.js";
import { taskNamed } from "../identify.js";
import type { Needs } from "../ports.js";
import { markReported } from "../results.js";
import type { TaskView } from "../task-view.js";
import { admit, onceUnderWay, type Admitting } from "./admit.js";
import { billingFor } from "./dispatch.js";
import { followUp } from "./follow-up.js";

export interface Resumed {
  tasks: { task_id: string; resumed_from: string; name?: string }[];
  /** The new landings that follow them. */
  landings: string[];
  /** The tasks that were waiting for it, and now go on. */
  waiting: string[];
  billing?: string;
  refused: { task_id: string; error: Failure }[];
}

const GO_ON =
  "You were interrupted, and the commands that you were running were ended. Look at the state of your files, and continue where you left off.";

/**
 * Continues the named tasks, or all that were cut short: the project's, or from outside any project, everyone's.
 * What waits in those projects goes on too, and a landing that was cut or has given up on them follows again.
 */
export async function resume(needs: Admitting, taskIds: string[], everywhere = false): Promise<Resumed> {
  const { store, scheduler, caller } = needs;
  refuseSubagent(caller);
  const newestOf = (row: TaskRow): TaskRow => store.rows.conversationOf(row).newest;
  const named = taskIds.map((id) => newestOf(taskNamed(needs, id)));
  const own = store.rows.all().filter(({ project }) => project === caller.project);
  const isOutside = own.length === 0 && !enclosingRoot(caller.project);
  const inReach = named.length > 0 ? named : everywhere || isOutside ? store.rows.all() : own;
  const waiting = [...new Set(inReach.map(({ project }) => project))].flatMap((project) =>
    scheduler.orphansOf(project),
  );
  const chosen = [...new Set(inReach)].filter((row) =>
    named.length > 0 ? !waiting.some(({ id }) => id === row.id) : newestOf(row) === row && isDown(needs, row),
  );

  const resumed: Resumed = { tasks: [], landings: [], waiting: waiting.map(({ id }) => id), refused: [] };
  const continued: TaskRow[] = [];
  const refused = (id: string, error: unknown): void =>
    void resumed.refused.push({ task_id: id, error: toFailure(error, "invalid_state") });
  const cutLandings = chosen.filter(({ kind, status }) => kind === "landing" && status === "interrupted");
  const continuing = chosen
    .filter((row) => !cutLandings.includes(row))
    .map(async (row) => {
      try {
        const { task_id } = await goOn(needs, store.state(row.id));
        continued.push(row);
        resumed.tasks.push({ task_id, resumed_from: row.id, name: row.name });
      } catch (error) {
        refused(row.id, error);
      }
    });
  // The follow-ups are stored by now, so a landing that waits for them does not start without them.
  scheduler.enter(waiting, caller.env);
  await Promise.all(continuing);

  for (const id of new Set([...cutLandings.map((row) => row.id), ...landingsPast(needs, continued)])) {
    const { spec } = store.state(id);
    await landAgain(asFirstAsked(needs, spec), spec).then(
      (landing) => resumed.landings.push(landing.task_id),
      (error: unknown) => refused(id, error),
    );
  }
  const paid = [...resumed.tasks.map(({ task_id }) => task_id), ...resumed.waiting].find(
    (id) => !["verify", "landing", undefined].includes(store.rows.get(id)?.kind),
  );
  return {
    ...resumed,
    billing: paid === undefined ? undefined : await billingFor(needs, store.state(paid).spec),
  };
}

/** Whether it was cut short, and nobody has dealt with it since. */
function isDown({ store }: Needs<"store">, row: TaskRow): boolean {
  const { id, status, errorCode, isDismissed, wasMerged, hasChanges } = row;
  const ending = store.live.get(id)?.state.ending ?? { status, error: errorCode && { code: errorCode } };
  if (!wasCutShort(ending) || isDismissed || (wasMerged && hasChanges && !isUnmerged(row))) return false;
  if (row.kind !== "landing") return true;
  const { tasks = [] } = store.state(id).spec.landing ?? {};
  return !landingsIn(store).some(
    ({ spec }) =>
      spec.seq > row.seq &&
      !spec.landing?.isDryRun &&
      tasks.every((task) => spec.landing?.tasks.includes(task)),
  );
}

/** A terminal has no ceiling of its own, and must not lift the editor's. */
const asFirstAsked = (needs: Admitting, spec: TaskSpec): Admitting => {
  const { env } = needs.caller;
  const ceiling = stricter(spec.clientCeiling, clientCeiling(env));
  return { ...needs, caller: { ...needs.caller, env: { ...env, [CEILING_VARIABLE]: ceiling } } };
};

/** Continues one task. The follow-up is stored before the first await. `continuations` counts the automatic ones. */
export async function goOn(needs: Admitting, state: TaskState, continuations?: number): Promise<TaskView> {
  const { spec, ending, isFinished, baseline } = state;
  if (!ending || ending.status === "completed")
    throw new Refusal(
      "invalid_state",
      `Task ${spec.id} is ${statusOf(state)}, so there is nothing to resume.`,
    );
  const check = checkOf(state);
  // Only its checks were cut short, and those need no model.
  const needsNoModel = check && (spec.kind === "verify" || (isFinished && ending.status === "interrupted"));
  const started = await followUp(
    asFirstAsked(needs, spec),
    spec.id,
    needsNoModel ? `verify: ${check.join("; ")}` : GO_ON,
    {},
    {
      kind: needsNoModel ? "verify" : undefined,
      sharesBudget: true,
      continuations,
      // A fix that had not yet been given the other work still needs it.
      ...(spec.resolve && !baseline && { resolve: spec.resolve, base: spec.base }),
    },
  );
  supersede(needs, spec.id);
  return started;
}

/** The landings that ran while these tasks were down, and so held them. One that was stopped is left out. */
function landingsPast({ store }: Needs<"store">, tasks: TaskRow[]): string[] {
  const landings = landingsIn(store);
  const newest = tasks.flatMap(
    ({ conversation, createdAt }) =>
      landings.findLast(
        ({ spec, endedAt = Infinity }) => spec.landing?.tasks.includes(conversation) && endedAt >= createdAt,
      ) ?? [],
  );
  return newest.flatMap(({ spec, waiting, ending }) =>
    waiting || ending?.status === "stopped" ? [] : spec.id,
  );
}

async function landAgain(needs: Admitting, spec: TaskSpec): Promise<TaskView> {
  const { project, directory, summary: text, kind, landing, options, projectFile, isSandboxed } = spec;
  const tasks = admit(needs, [
    { project, directory, text, kind, landing, projectFile, isSandboxed, given: {}, inherited: options },
  ]);
  // A landing that is still running would only hold the tasks that now go on.
  await halt(needs.store, [spec.id]);
  supersede(needs, spec.id);
  return (await onceUnderWay(needs, tasks))[0] as TaskView;
}

/** Marks a task as reported, so that a wait returns its continuation instead. */
const supersede = (needs: Admitting, id: string): void =>
  markReported({ ...needs, caller: { ...needs.caller, origin: "agent" } }, [id]);
