import { catchError, defer, EMPTY, mergeAll, type Observable, type ObservableInput, of } from "rxjs";
import type { Environment } from "../../process/marker.js";
import { runShell, type ShellResult } from "../../process/shell.js";
import type { TaskEvent } from "../../task/events.js";
import { type ErrorCode, toFailure } from "../../task/failure.js";
import type { LiveTask } from "../../task/live-task.js";
import { directoryOf, isHalted, type TaskState } from "../../task/state.js";
import type { Core } from "../core.js";

/** A task with a slot, and the environment of the client that it runs for. */
export interface Run {
  core: Core;
  task: LiveTask;
  env: Environment;
}

export type Stage = Observable<TaskEvent>;

/** A stage that is skipped once the task is ending, and whose error fails the task and nothing else. */
export const stage = (
  { task }: Pick<Run, "task">,
  code: ErrorCode,
  body: () => ObservableInput<TaskEvent>,
): Stage =>
  defer(() => (isHalted(task.state) ? EMPTY : body())).pipe(
    catchError((error) => of<TaskEvent>({ type: "ending", status: "failed", error: toFailure(error, code) })),
  );

/** For a stage that has to look something up before it knows what it is. */
export const later = (make: () => Promise<ObservableInput<TaskEvent>>): Stage => defer(make).pipe(mergeAll());

export const stallMs =
  ({ settings }: Core) =>
  (): number =>
    settings.lenient().stall_seconds * 1000;

export const shell = ({ core, task, env }: Run, script: string): Observable<TaskEvent | ShellResult> =>
  runShell({
    script,
    cwd: directoryOf(task.state),
    env,
    marker: core.markerOf(task.id),
    halt$: task.halt$,
    silenceMs: stallMs(core),
    onOutput: () => (task.lastOutputAt = Date.now()),
  });

/** The conversation's earlier tasks, newest first, each read only when asked for. A damaged one is left out. */
export function* predecessors({ core: { store }, task }: Run): Generator<TaskState> {
  const { conversation, seq } = task.state.spec;
  for (const row of store.rows.conversation(conversation).reverse()) {
    if (row.seq >= seq) continue;
    let state: TaskState;
    try {
      state = store.state(row.id);
    } catch {
      continue;
    }
    yield state;
  }
}
