import { conditionIn, goalCommand } from "../claude/goal.js";
import { locateCli } from "../claude/locate.js";
import {
  ceilingFor,
  clientCeiling,
  isForeignCommand,
  permissionUnder,
  refuseForeignCommands,
} from "../settings/ceiling.js";
import type { Settings } from "../settings/settings.js";
import type { TaskSpec } from "../task/events.js";
import { Refusal } from "../task/failure.js";
import type { TaskOptions } from "../task/options.js";
import { directoryOf, type TaskState } from "../task/state.js";
import { checkGoal, checkOptions, checkRoom, onceUnderWay, relativeGlobs, summaryOf } from "./admit.js";
import { type Caller, realDirectory, refuseSubagent, resolveDirectory } from "./caller.js";
import type { Core } from "./core.js";
import { refuseCycles, resolveAfter } from "./dependencies.js";
import { endOf, halt } from "./stop.js";

// SIGKILL comes after two seconds; saving a worktree takes a little more.
const PREDECESSOR_MS = 8000;

/** A new task that continues the conversation's newest one, which is stopped first if it runs. */
export async function followUp(
  core: Core,
  caller: Caller,
  id: string,
  message: string,
  given: TaskOptions,
  resolve?: TaskSpec["resolve"],
): Promise<TaskState> {
  refuseSubagent(core, caller);
  const { store } = core;
  const settings = core.settings.strict();
  const { conversation } = store.row(id);
  const newest = store.state(store.rows.conversation(conversation).at(-1)?.id ?? id);
  const { project, directory } = newest.spec;
  const options = optionsOf(caller, settings, newest, given);

  const newGoal = conditionIn(message);
  checkGoal(newGoal);
  const planned = { id: store.newId(), conversation, name: options.name };
  options.after &&= resolveAfter(store, [], options.after);
  refuseCycles(store, [{ ...planned, after: options.after }]);
  checkRoom(core, settings, 1);

  const spec = {
    id: planned.id,
    conversation,
    resumedFrom: newest.spec.id,
    project,
    directory,
    cli: locateCli(caller.env, caller.cwd),
    origin: caller.origin,
    clientCeiling: clientCeiling(caller.env),
    summary: summaryOf(message),
    goal:
      newGoal ??
      (["met", "unknown"].includes(newest.judgement?.verdict ?? "") ? undefined : newest.spec.goal),
    options,
    resolve,
  };
  // Stored before the stop, so that a refusal for a full disk changes nothing.
  const tasks = store.create([{ spec, prompt: newGoal === undefined ? message : goalCommand(newGoal) }]);
  halt(core, [newest.spec.id]);
  core.queue.enter(tasks, caller.env);
  await endOf(core, [newest.spec.id], PREDECESSOR_MS);
  // Now and not a moment later, or the answer would say that it is queued.
  core.queue.pump();
  const [state] = await onceUnderWay(tasks);
  return state ?? store.state(spec.id);
}

function optionsOf(
  caller: Caller,
  settings: Settings,
  newest: TaskState,
  { working_directory: place, ...given }: TaskOptions,
): TaskOptions {
  const { directory, options: earlier } = newest.spec;
  const isSamePlace =
    place === undefined || place === directoryOf(newest) || resolveDirectory(caller, place) === directory;
  if (!isSamePlace || (given.isolation && given.isolation !== (earlier.isolation ?? "none")))
    throw new Refusal(
      "invalid_argument",
      `A follow-up keeps its conversation's directory (${directory}) and isolation. Leave those out, or dispatch a new task.`,
    );
  if (earlier.isolation !== "worktree" && !realDirectory(directory))
    throw new Refusal(
      "invalid_argument",
      `The conversation's directory, ${directory}, no longer exists. Restore it, or dispatch a new task.`,
    );

  const ceiling = ceilingFor(settings, caller.env);
  // `setup` is carried along only for the day that the worktree has to be made again.
  const setup = isForeignCommand("setup", earlier, ceiling, settings) ? undefined : earlier.setup;
  const options = { ...earlier, name: undefined, after: undefined, setup, ...given };
  options.permission = permissionUnder(ceiling, given.permission, newest.permission);
  options.protect = relativeGlobs(options.protect, directory);
  refuseForeignCommands(options, ceiling, settings);
  checkOptions(given, options);
  return options;
}
