import { catchError, defer, EMPTY, of, type Observable, type ObservableInput } from "rxjs";
import type { ErrorCode } from "../../system/fact.js";
import { toFailure } from "../../system/failure.js";
import type { TaskEvent } from "../events.js";
import type { Agent, Job, Workspace } from "../ports.js";
import type { SettingsSource } from "../settings.js";
import { isHalted } from "../state.js";

/** A task with a slot, and the ports through which its stages reach the world. */
export interface Run extends Job {
  agent: Agent;
  workspace: Workspace;
  /** Rejects with what to install if its commands, or its subagent, cannot be sandboxed here. */
  requireSandbox: () => Promise<void>;
  settings: SettingsSource;
  isDailyBudgetSpent: () => boolean;
  /** Time as it passes while the machine is awake; tests pass their own. */
  tick$?: Observable<number>;
}

export type Stage = Observable<TaskEvent>;

/** A stage that is skipped once the task is ending, and whose error fails the task and nothing else. */
export const stage = <T = TaskEvent>(
  { task }: Pick<Run, "task">,
  code: ErrorCode,
  body: () => ObservableInput<T>,
): Observable<T | TaskEvent> =>
  defer(() => (isHalted(task.state) ? EMPTY : body())).pipe(
    catchError((error) => of<TaskEvent>({ type: "ending", status: "failed", error: toFailure(error, code) })),
  );
