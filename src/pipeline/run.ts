import { catchError, defer, EMPTY, of, type Observable, type ObservableInput } from "rxjs";
import type { Agent } from "../claude/agent.js";
import type { Environment } from "../process/marker.js";
import type { Shell } from "../process/shell.js";
import type { SettingsSource } from "../settings/settings.js";
import type { History } from "../store/history.js";
import type { TaskEvent } from "../task/events.js";
import type { ErrorCode } from "../task/fact.js";
import { toFailure } from "../task/failure.js";
import type { TaskView } from "../task/live-task.js";
import { isHalted } from "../task/state.js";
import type { Workspace } from "../workspace/workspace.js";
import type { CheckLock } from "./check-lock.js";
import type { Prechecks } from "./prechecks.js";

/** A task with a slot, and the ports through which its stages reach the world. */
export interface Run {
  task: TaskView;
  agent: Agent;
  workspace: Workspace;
  shell: Shell;
  /** Rejects with what to install if its commands, or its subagent, cannot be sandboxed here. */
  requireSandbox: () => Promise<void>;
  checkLock: CheckLock;
  prechecks: Prechecks;
  history: History;
  settings: SettingsSource;
  isDailyBudgetSpent: () => boolean;
  /** The environment of the client that it runs for. */
  clientEnv: Environment;
  /** Fires when it is stopped or runs out of time. */
  signal: AbortSignal;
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
