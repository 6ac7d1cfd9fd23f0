import { conditionIn, goalCommand } from "../claude/goal.js";
import { locateCli } from "../claude/locate.js";
import { requireRepository } from "../git/repository.js";
import { withLoginPath } from "../process/login-path.js";
import { ceilingFor, clientCeiling, permissionUnder, refuseForeignCommands } from "../settings/ceiling.js";
import type { Settings } from "../settings/settings.js";
import { Refusal } from "../task/failure.js";
import type { TaskOptions } from "../task/options.js";
import type { TaskState } from "../task/state.js";
import {
  checkGoal,
  checkOptions,
  checkRoom,
  type Draft,
  onceUnderWay,
  relativeGlobs,
  summaryOf,
} from "./admit.js";
import { type Caller, refuseSubagent, resolveDirectory } from "./caller.js";
import type { Core } from "./core.js";
import { refuseCycles, resolveAfter } from "./dependencies.js";

export type TaskRequest = TaskOptions & { prompt?: string; goal?: string };

/** Admits all of the tasks or none. In a batch, a refusal names the item. */
export async function dispatch(
  core: Core,
  caller: Caller,
  requests: TaskRequest[],
  isBatch = false,
): Promise<TaskState[]> {
  refuseSubagent(core, caller);
  const settings = core.settings.strict();
  const cli = locateCli(caller.env, caller.cwd);
  const blame = (index: number, error: unknown): never => {
    if (!isBatch || !(error instanceof Refusal)) throw error;
    const name = requests[index]?.name;
    throw new Refusal(
      error.code,
      `tasks[${index}]${name ? ` (${name})` : ""}: ${error.message} No task was started.`,
    );
  };
  const each = <T, R>(items: T[], work: (item: T) => R): R[] =>
    items.map((item, index) => {
      try {
        return work(item);
      } catch (error) {
        return blame(index, error);
      }
    });

  const drafts = each(requests, (request) => draftOf(core, caller, settings, cli, request));
  const checked = new Set<string>();
  for (const [index, { spec }] of drafts.entries()) {
    if (spec.options.isolation !== "worktree" || checked.has(spec.directory)) continue;
    checked.add(spec.directory);
    await requireRepository(spec.directory, await withLoginPath(caller.env)).catch((error: unknown) =>
      blame(index, error),
    );
  }

  const batch = drafts.map(({ spec }) => ({ id: spec.id, conversation: spec.id, name: spec.options.name }));
  each(drafts, ({ spec: { options } }) => (options.after &&= resolveAfter(core.store, batch, options.after)));
  refuseCycles(
    core.store,
    batch.map((task, index) => ({ ...task, after: drafts[index]?.spec.options.after })),
  );
  checkRoom(core, settings, drafts.length);

  const tasks = core.store.create(drafts);
  core.queue.enter(tasks, caller.env);
  return onceUnderWay(tasks);
}

function draftOf(
  core: Core,
  caller: Caller,
  settings: Settings,
  cli: string,
  { prompt, goal: condition, ...given }: TaskRequest,
): Draft {
  const text = prompt ?? condition;
  if (text === undefined || (prompt !== undefined && condition !== undefined))
    throw new Refusal("invalid_argument", "Give either prompt or goal, and not both.");
  const goal = condition ?? conditionIn(text);
  checkGoal(goal);

  const ceiling = ceilingFor(settings, caller.env);
  const { working_directory: place, ...options } = { ...settings.defaults, ...given };
  const directory = resolveDirectory(caller, place);
  options.permission = permissionUnder(ceiling, given.permission, settings.defaults.permission);
  options.protect = relativeGlobs(options.protect, directory);
  refuseForeignCommands(options, ceiling, settings);
  checkOptions(given, options);

  const id = core.store.newId();
  const { project, origin } = caller;
  return {
    spec: {
      id,
      conversation: id,
      project,
      directory,
      cli,
      origin,
      clientCeiling: clientCeiling(caller.env),
      summary: summaryOf(goal ?? text),
      goal,
      options,
    },
    prompt: goal === undefined ? text : goalCommand(goal),
  };
}
