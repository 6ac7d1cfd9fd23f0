import { conditionIn } from "../../agent/goal.js";
import { CONTINUE } from "../../system/fact.js";
import { Refusal } from "../../system/failure.js";
import { ceilingFor, isForeignCommand } from "../../task/ceiling.js";
import type { TaskSpec } from "../../task/events.js";
import { isFixable } from "../../task/landing.js";
import type { TaskOptions } from "../../task/options.js";
import { budgetLeft, budgetUsed, directoryOf, type TaskState } from "../../task/state.js";
import { landingsIn } from "../../work/on-branch.js";
import { realDirectory, refuseSubagent, resolveDirectory, type Caller } from "../caller.js";
import { halt } from "../halt.js";
import { holdsIn } from "../holds.js";
import { conversationNamed } from "../identify.js";
import type { TaskView } from "../task-view.js";
import { admit, onceUnderWay, type Admitting } from "./admit.js";
import { addToProtect } from "./project-defaults.js";

// SIGKILL comes after two seconds; saving a worktree takes a little more.
const PREDECESSOR_MS = 8000;

interface Purpose extends Pick<
  TaskSpec,
  "resolve" | "kind" | "base" | "aim" | "continuations" | "sharedChecks"
> {
  /** The task finishes earlier work, and so gets only what is left of that `max_budget_usd`. */
  sharesBudget?: boolean;
}

/** A new task that continues the conversation's newest one, which is stopped first if it runs. */
export async function followUp(
  needs: Admitting,
  taskId: string,
  message: string,
  asked: TaskOptions,
  { sharesBudget, ...purpose }: Purpose = {},
): Promise<TaskView> {
  const { store, caller } = needs;
  refuseSubagent(caller);
  const settings = needs.settings.strict();
  const conversation = conversationNamed(needs, taskId);
  const newest = store.state(conversation.newest.id);
  const { project, directory, options, goal, projectFile } = newest.spec;
  if (newest.spec.landing)
    throw new Refusal(
      "invalid_state",
      `${conversation.id} is a landing, and has no conversation. Continue one of its tasks, or land them again.`,
      { next: [{ do: newest.ending?.status === "interrupted" ? "resume" : "report" }] },
    );
  const protect = addToProtect(needs, { directory, defaults: options, projectFile }, asked.protect);
  const given = { ...asked };
  if (protect) delete given.protect;
  if (given.base !== undefined && given.base !== options.base)
    throw new Refusal(
      "invalid_argument",
      "A follow-up keeps its conversation's base. Leave it out, or dispatch a new task.",
    );
  refuseMove(caller, newest, given);

  // `setup` is inherited only in case the worktree has to be made again, so a ceiling drops it and does not refuse.
  const ceiling = ceilingFor(settings, caller.env);
  const dropsSetup = isForeignCommand("setup", options, ceiling, settings, projectFile?.commands);
  const setup = dropsSetup ? undefined : options.setup;
  const verdict = newest.judgement?.verdict;
  // Without a verdict, a check decides.
  const isChecked = purpose.kind !== undefined || newest.ending?.status === "completed";
  const isGoalOpen = verdict !== "met" && !(verdict === "unknown" && isChecked);
  if (sharesBudget && !purpose.kind && (budgetLeft(newest) ?? Infinity) <= 0)
    throw new Refusal(
      "budget",
      `Task ${newest.spec.id} has used up max_budget_usd. A new instruction begins a new budget.`,
      CONTINUE,
    );
  const hadRedStart = options.base === "dispatch" && newest.verification?.attempts === 0;
  // It takes the place of a task that never got its turn, and so waits for what that one did.
  const after = newest.startedAt === undefined ? options.after : undefined;
  // Stored before the stop, so that a refusal for a full disk changes nothing.
  const tasks = admit(needs, [
    {
      conversation: conversation.id,
      resumedFrom: newest.spec.id,
      project,
      directory,
      text: message,
      newGoal: conditionIn(message),
      goal: isGoalOpen ? goal : undefined,
      given,
      projectFile,
      inherited: {
        ...options,
        name: conversation.name,
        after,
        setup,
        protect: protect ?? options.protect,
        permission: newest.permission,
      },
      hasDefaultVerify: newest.spec.hasDefaultVerify,
      sharedChecks: given.verify === undefined ? newest.spec.sharedChecks : undefined,
      isSandboxed: newest.isSandboxed,
      // After a merge, or if its starting files failed the check, go on from the user's files and not from the old base.
      base: purpose.resolve || newest.mergedSteps.length > 0 || hadRedStart ? undefined : newest.spec.base,
      aim: newest.spec.aim,
      spentBefore: sharesBudget ? budgetUsed(newest) : undefined,
      ...(!purpose.kind && !purpose.continuations && !purpose.resolve && ontoTarget(store, newest)),
      ...purpose,
    },
  ]);
  needs.scheduler.offer(project, caller.env, conversation.id);
  await halt(store, [newest.spec.id], PREDECESSOR_MS);
  return (await onceUnderWay(needs, tasks))[0] as TaskView;
}

/** Work that conflicts with its target, or breaks a check there, can be mended only on top of that. */
function ontoTarget(
  store: Admitting["store"],
  { spec, endedAt }: TaskState,
): Pick<TaskSpec, "resolve" | "base" | "aim"> | undefined {
  const hold = endedAt === undefined ? undefined : holdsIn(store)(spec.conversation);
  if (!hold || !isFixable(hold)) return undefined;
  const { branch } = hold;
  const base =
    landingsIn(store).findLast(({ spec }) => spec.landing?.branch === branch)?.spec.landing?.base ?? "HEAD";
  return {
    resolve: { exclude: [] },
    base: undefined,
    aim: branch === undefined ? undefined : { branch, base },
  };
}

function refuseMove(
  caller: Caller,
  newest: TaskState,
  { working_directory: place, isolation }: TaskOptions,
): void {
  const { directory, options: earlier } = newest.spec;
  const isSamePlace =
    place === undefined || place === directoryOf(newest) || resolveDirectory(caller, place) === directory;
  if (!isSamePlace || (isolation && isolation !== (earlier.isolation ?? "none")))
    throw new Refusal(
      "invalid_argument",
      `A follow-up keeps its conversation's directory (${directory}) and isolation. Leave those out, or dispatch a new task.`,
    );
  if (earlier.isolation !== "worktree" && !realDirectory(directory))
    throw new Refusal(
      "invalid_argument",
      `The conversation's directory, ${directory}, no longer exists. Restore it, or dispatch a new task.`,
    );
}
