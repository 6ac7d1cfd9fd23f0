import { filter, firstValueFrom, forkJoin, of, timeout } from "rxjs";
import { clearsGoal } from "../claude/goal.js";
import { checkOutputSchema } from "../claude/output-schema.js";
import type { Settings } from "../settings/settings.js";
import type { TaskSpec } from "../task/events.js";
import { Refusal } from "../task/failure.js";
import type { LiveTask } from "../task/live-task.js";
import type { TaskOptions } from "../task/options.js";
import { isOver, type TaskState } from "../task/state.js";
import { oneLine } from "../task/text.js";
import { spentBudget } from "./budget.js";
import type { Core } from "./core.js";

// What new tasks and follow-ups have in common.

const MAX_QUEUED = 1000;
const MAX_GOAL_LENGTH = 4000;
const SUMMARY_LENGTH = 80;
// A first task waits for the login shell's PATH, and a follow-up for the task that it stops.
const START_MS = 10_000;

export interface Draft {
  spec: Omit<TaskSpec, "seq">;
  prompt: string;
}

export const summaryOf = (text: string): string => oneLine(text, SUMMARY_LENGTH);

export function checkRoom({ store, queue }: Core, settings: Settings, count: number): void {
  const spent = spentBudget(store, settings);
  if (spent)
    throw new Refusal(
      "budget",
      `Today's ${spent}, so nothing new starts until midnight. Only the user can raise it, in config.json.`,
    );
  const waiting = store.live.size - queue.active;
  const startingAtOnce = waiting === 0 ? Math.max(0, settings.max_concurrent - queue.active) : 0;
  if (waiting + count - startingAtOnce > MAX_QUEUED)
    throw new Refusal(
      "invalid_state",
      `${waiting} tasks are queued, and the limit is 1,000. Wait for some, or stop some.`,
    );
}

export function checkGoal(goal: string | undefined): void {
  if (goal === undefined) return;
  if (clearsGoal(goal))
    throw new Refusal(
      "invalid_argument",
      `The CLI takes the goal "${goal.trim()}" as an order to drop its goal. Describe the end state instead.`,
    );
  if (goal.length > MAX_GOAL_LENGTH)
    throw new Refusal(
      "invalid_argument",
      "goal is longer than the limit of 4,000 characters. Put the context in system_prompt.",
    );
}

/** `given` is what this call passed; `options` is that over the defaults or the inherited ones. */
export function checkOptions(given: TaskOptions, options: TaskOptions): void {
  if (given.setup && options.isolation !== "worktree")
    throw new Refusal(
      "invalid_argument",
      'setup runs in a new worktree. Pass isolation "worktree", or leave setup out.',
    );
  if (options.output_schema) checkOutputSchema(options.output_schema);
  const outside = options.protect?.find((glob) => glob.split("/").includes(".."));
  if (outside)
    throw new Refusal(
      "invalid_argument",
      `protect has "${outside}", which leaves the working directory. Give globs below it, or a higher working_directory.`,
    );
}

/** An absolute glob would match nothing in a worktree, and so protect nothing. */
export const relativeGlobs = (globs: string[] | undefined, directory: string): string[] | undefined =>
  globs?.map((glob) => (glob.startsWith(`${directory}/`) ? `.${glob.slice(directory.length)}` : glob));

/** Waits until each task has its process or cannot have one yet, and returns it as it was then. */
export function onceUnderWay(tasks: LiveTask[]): Promise<TaskState[]> {
  const isUnderWay = (state: TaskState): boolean =>
    isOver(state) ||
    state.agentRan ||
    state.waiting !== undefined ||
    state.spec.options.isolation === "worktree";
  const states = tasks.map((task) =>
    isUnderWay(task.state)
      ? of(task.state)
      : firstValueFrom(
          task.state$.pipe(filter(isUnderWay), timeout({ first: START_MS, with: () => of(task.state) })),
        ),
  );
  return firstValueFrom(forkJoin(states));
}
