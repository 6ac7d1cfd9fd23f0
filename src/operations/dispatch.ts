import { conditionIn } from "../claude/goal.js";
import { Refusal } from "../task/failure.js";
import type { TaskOptions } from "../task/options.js";
import type { TaskState } from "../task/state.js";
import { admit, type Admitting, type Blame, type Draft, eachOrBlame, onceUnderWay } from "./admit.js";
import { type Caller, refuseSubagent, resolveDirectory } from "./caller.js";

export type TaskRequest = TaskOptions & { prompt?: string; goal?: string };

/** Begins a conversation for each request. In a batch, a refusal names the item. */
export async function dispatch(
  needs: Admitting,
  requests: TaskRequest[],
  isBatch = false,
): Promise<TaskState[]> {
  const { caller } = needs;
  refuseSubagent(caller);
  const { defaults } = needs.settings.strict();
  const blame: Blame = (index, error) => {
    if (!isBatch || !(error instanceof Refusal)) throw error;
    const name = requests[index]?.name;
    throw new Refusal(
      error.code,
      `tasks[${index}]${name ? ` (${name})` : ""}: ${error.message} No task was started.`,
    );
  };
  const drafts = eachOrBlame(requests, blame, (request) => draftOf(caller, defaults, request));

  const checked = new Set<string>();
  for (const [index, { directory, given, inherited }] of drafts.entries()) {
    const options = { ...inherited, ...given };
    const place = `${options.isolation} ${directory}`;
    if (checked.has(place)) continue;
    checked.add(place);
    await needs
      .workspaceOf({ options })
      .admit(directory, caller.env)
      .catch((error: unknown) => blame(index, error));
  }
  return onceUnderWay(needs, admit(needs, drafts, blame));
}

function draftOf(caller: Caller, defaults: TaskOptions, { prompt, goal, ...given }: TaskRequest): Draft {
  const text = prompt ?? goal;
  if (text === undefined || (prompt !== undefined && goal !== undefined))
    throw new Refusal("invalid_argument", "Give either prompt or goal, and not both.");
  const newGoal = goal ?? conditionIn(text);
  const directory = resolveDirectory(caller, given.working_directory ?? defaults.working_directory);
  return {
    project: caller.project,
    directory,
    text: newGoal ?? text,
    newGoal,
    given,
    inherited: defaults,
    hasDefaultVerify: true,
  };
}
