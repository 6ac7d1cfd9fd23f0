import { CEILING_VARIABLE, clientCeiling } from "../task/ceiling.js";
import type { TaskSpec } from "../task/events.js";
import { Refusal, toFailure } from "../task/failure.js";
import { stricter } from "../task/options.js";
import type { TaskRow } from "../task/row.js";
import { checkOf, statusOf, type TaskState } from "../task/state.js";
import type { Resumed } from "../wire/resources.js";
import { admit, onceUnderWay, type Admitting, type Draft } from "./admit.js";
import { refuseSubagent } from "./caller.js";
import { followUp } from "./follow-up.js";
import { halt } from "./halt.js";
import type { Needs } from "./ports.js";
import { taskIdOf } from "./task-id.js";
import { markReported } from "./wait.js";

const STOP_MS = 30_000;
const GO_ON =
  "You were interrupted, and the commands that you were running were ended. Look at the state of your files, and continue where you left off.";

/** Continues the tasks, or all of the project's that were interrupted. A landing that has given up on them follows again. */
export async function resume(needs: Admitting, taskIds: string[]): Promise<Resumed> {
  const { store, caller } = needs;
  refuseSubagent(caller);
  const newestOf = ({ conversation }: TaskRow): TaskRow[] => store.rows.conversation(conversation).slice(-1);
  const chosen =
    taskIds.length > 0
      ? [...new Set(taskIds.flatMap((id) => newestOf(store.row(taskIdOf(needs, id)))))]
      : store.rows
          .all()
          .filter((row) => row.project === caller.project && newestOf(row)[0] === row)
          .filter(({ id, status }) => (store.live.get(id)?.state.ending?.status ?? status) === "interrupted");

  const resumed: Resumed = { tasks: [], landings: [], refused: [] };
  const continued: TaskRow[] = [];
  const refused = (id: string, error: unknown): number =>
    resumed.refused.push({ task_id: id, error: toFailure(error, "invalid_state") });
  // Side by side, so that all are stored before a landing that waits for them can start.
  await Promise.all(
    chosen.map(async (row) => {
      const { id, name } = row;
      try {
        const { spec } = await goOn(needs, store.state(id));
        continued.push(row);
        supersede(needs, id);
        resumed.tasks.push({ task_id: spec.id, resumed_from: id, name });
      } catch (error) {
        refused(id, error);
      }
    }),
  );
  for (const { spec } of landingsPast(needs, continued))
    await landAgain(asFirstAsked(needs, spec), spec).then(
      (landing) => resumed.landings.push(landing.spec.id),
      (error: unknown) => refused(spec.id, error),
    );
  return resumed;
}

/** A terminal has no ceiling of its own, and must not lift the editor's. */
const asFirstAsked = (needs: Admitting, spec: TaskSpec): Admitting => {
  const { env } = needs.caller;
  const ceiling = stricter(spec.clientCeiling, clientCeiling(env));
  return { ...needs, caller: { ...needs.caller, env: { ...env, [CEILING_VARIABLE]: ceiling } } };
};

function goOn(needs: Admitting, state: TaskState): Promise<TaskState> {
  const { spec, ending, isFinished } = state;
  if (!ending || ending.status === "completed")
    throw new Refusal(
      "invalid_state",
      `Task ${spec.id} is ${statusOf(state)}, so there is nothing to resume.`,
    );
  const check = checkOf(state);
  // Only its checks were cut short, and those need no model.
  const needsNoModel = check && (spec.kind === "verify" || (isFinished && ending.status === "interrupted"));
  return followUp(
    asFirstAsked(needs, spec),
    spec.id,
    needsNoModel ? `verify: ${check}` : GO_ON,
    {},
    {
      kind: needsNoModel ? "verify" : undefined,
    },
  );
}

/** The landings that came to these tasks while they were down. One that was stopped stays so. */
function landingsPast({ store }: Needs<"store">, tasks: TaskRow[]): TaskState[] {
  const landings = store.rows
    .all()
    .filter(({ kind, id }) => kind === "landing" && !store.unreadable.has(id))
    .map(({ id }) => store.state(id));
  const newest = tasks.flatMap(
    ({ conversation, createdAt }) =>
      landings.findLast(
        ({ spec, endedAt = Infinity }) => spec.landing?.tasks.includes(conversation) && endedAt >= createdAt,
      ) ?? [],
  );
  return [...new Set(newest)].filter(
    ({ startedAt, ending }) => startedAt !== undefined && ending?.status !== "stopped",
  );
}

async function landAgain(needs: Admitting, spec: TaskSpec): Promise<TaskState> {
  const { project, directory, summary: text, landing, options: inherited, projectFile, isSandboxed } = spec;
  const draft: Draft = {
    project,
    directory,
    text,
    kind: "landing",
    landing,
    given: {},
    inherited,
    projectFile,
    isSandboxed,
  };
  const tasks = admit(needs, [draft]);
  // It began when the daemon came back, and would only hold what now goes on.
  await halt(needs.store, [spec.id], STOP_MS);
  supersede(needs, spec.id);
  const [state] = (await onceUnderWay(needs, tasks)) as [TaskState];
  return state;
}

/** A wait is for what took its place. */
const supersede = (needs: Admitting, id: string): void =>
  markReported({ ...needs, caller: { ...needs.caller, origin: "agent" } }, [id]);
