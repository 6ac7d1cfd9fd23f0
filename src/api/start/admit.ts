import { first, firstValueFrom, forkJoin, map, of, timeout, type Observable } from "rxjs";
import { accountOf } from "../../agent/billing.js";
import { goalCommand } from "../../agent/goal.js";
import type { Fact } from "../../system/fact.js";
import { Refusal } from "../../system/failure.js";
import { requireRepository } from "../../system/git/repository.js";
import { globBelow } from "../../system/platform.js";
import type { Environment } from "../../system/process/environment.js";
import { withLoginPath } from "../../system/process/login-shell.js";
import { oneLine } from "../../system/text.js";
import { ceilingFor, clientCeiling, permissionUnder, refuseForeignCommands } from "../../task/ceiling.js";
import { warning, type TaskSpec } from "../../task/events.js";
import type { LiveTask } from "../../task/live-task.js";
import { GLOB_OPTIONS, type TaskOptions } from "../../task/options.js";
import type { Settings } from "../../task/settings.js";
import { spentBudget } from "../../task/start-order.js";
import { isOver, type TaskState } from "../../task/state.js";
import { cliOf, type Caller } from "../caller.js";
import type { Needs } from "../ports.js";
import { taskView, type TaskView } from "../task-view.js";
import { refuseCycles, resolveAfter } from "./after.js";
import { checkGoal, checkOptions } from "./check-options.js";
import { overriddenBy } from "./project-defaults.js";

const MAX_QUEUED = 1000;
const SUMMARY_LENGTH = 80;
// A first task waits for the login shell's PATH.
const START_MS = 10_000;

export type Admitting = Needs<
  "store" | "scheduler" | "settings" | "projectFiles" | "worktrees" | "sandboxes" | "log"
>;

/** A task that is asked for: a conversation's first, or a follow-up. */
export interface Draft extends Partial<
  Omit<TaskSpec, "id" | "seq" | "cli" | "origin" | "summary" | "options">
> {
  project: string;
  directory: string;
  text: string;
  /** The goal that `text` sets, if it does. */
  newGoal?: string;
  /** The options that the call passed, and the defaults that they override. */
  given: TaskOptions;
  inherited: TaskOptions;
  warning?: Fact;
}

/** Lets a batch say which of its items a refusal is about. */
export type Blame = (index: number, error: unknown) => never;

export const eachOrBlame = <T, R>(items: T[], blame: Blame, work: (item: T) => R): R[] =>
  items.map((item, index) => {
    try {
      return work(item);
    } catch (error) {
      return blame(index, error);
    }
  });

const rethrow: Blame = (_index, error) => {
  throw error;
};

/** Checks the tasks, stores them and queues them: all, or none. */
export function admit(needs: Admitting, drafts: Draft[], blame = rethrow): LiveTask[] {
  const { store, scheduler, caller } = needs;
  const created = store.create(specsOf(needs, drafts, blame));
  for (const [at, { id }] of created.entries())
    for (const fact of warningsOn(drafts[at] as Draft, caller)) store.emit(id, warning(fact));
  scheduler.enter(created, caller.env);
  return created;
}

/** The tasks as they would be stored. Refuses if one of them cannot start. */
export function specsOf(
  needs: Admitting,
  drafts: Draft[],
  blame: Blame,
): { spec: Omit<TaskSpec, "seq">; prompt: string }[] {
  const { store, caller } = needs;
  const settings = needs.settings.strict();
  const cli = drafts.every(({ kind }) => kind === "verify") ? "" : cliOf(caller);
  const tasks = eachOrBlame(drafts, blame, (draft) => ({
    spec: specOf(caller, settings, draft, store.newId(), cli),
    prompt: draft.newGoal === undefined ? draft.text : goalCommand(draft.newGoal),
  }));

  const specs = tasks.map(({ spec }) => spec);
  eachOrBlame(specs, blame, ({ options, resumedFrom }) => {
    const isInherited = resumedFrom && options.after === drafts[0]?.inherited.after;
    if (!isInherited) options.after &&= resolveAfter(needs, resumedFrom ? [] : specs, options.after);
  });
  refuseCycles(store, specs);
  checkRoom(needs, settings, drafts);
  for (const { id, landing } of specs)
    if (landing?.isBatch && landing.tasks.length === 0)
      landing.tasks = specs.map((other) => other.id).filter((other) => other !== id);
  return tasks;
}

function specOf(
  caller: Caller,
  settings: Settings,
  draft: Draft,
  id: string,
  cli: string,
): Omit<TaskSpec, "seq"> {
  const { text, newGoal, given, inherited, ...asked } = draft;
  delete asked.warning;
  checkGoal(newGoal);
  const ceiling = ceilingFor(settings, caller.env);
  const options = { ...inherited, ...given, working_directory: undefined };
  options.permission = permissionUnder(ceiling, given.permission, inherited.permission);
  for (const name of GLOB_OPTIONS)
    options[name] = options[name]?.map((glob) => globBelow(draft.directory, glob));
  refuseForeignCommands(options, ceiling, settings, draft.projectFile?.commands);
  checkOptions(given, options);
  return {
    id,
    ...asked,
    conversation: draft.conversation ?? id,
    cli,
    origin: caller.origin,
    clientCeiling: clientCeiling(caller.env),
    account: accountOf(caller.env),
    summary: oneLine(text, SUMMARY_LENGTH),
    goal: newGoal ?? draft.goal,
    options,
    projectFile: overriddenBy(draft.projectFile, given),
    // Code that was written in the sandbox is checked in the sandbox, unless a call asks for "full".
    isSandboxed:
      [given.permission ?? inherited.permission, ceiling].includes("sandboxed") ||
      (draft.isSandboxed && options.permission !== "full") ||
      undefined,
    hasDefaultVerify:
      (draft.hasDefaultVerify && given.verify === undefined && Boolean(options.verify)) || undefined,
    sharedChecks: draft.sharedChecks?.length ? draft.sharedChecks : undefined,
  };
}

function checkRoom({ store, scheduler }: Admitting, settings: Settings, drafts: Draft[]): void {
  const spent = spentBudget(store.rows, settings, Date.now());
  // An automatic continuation waits in the queue instead, since nobody would see a refusal.
  if (spent && drafts.some(({ kind, continuations }) => !kind && !continuations))
    throw new Refusal(
      "budget",
      `Today's ${spent}, so nothing new starts until midnight. Only the user can raise it, in config.json.`,
    );
  const waiting = store.live.size - scheduler.active;
  const startingAtOnce = waiting === 0 ? Math.max(0, settings.max_concurrent - scheduler.active) : 0;
  if (waiting + drafts.length - startingAtOnce > MAX_QUEUED)
    throw new Refusal(
      "invalid_state",
      `${waiting} tasks are queued, and the limit is 1,000. Wait for some, or stop some.`,
    );
}

/** Some models fill every optional argument, but an empty value for these two changes what the task does. */
function warningsOn({ given, inherited, conversation, warning }: Draft, { loginFault }: Caller): Fact[] {
  const noTools = given.allowed_tools?.length === 0;
  const noCheck = given.verify === "" && inherited.verify && !conversation;
  const causes = {
    login_shell: loginFault,
    no_tools:
      noTools &&
      "allowed_tools is [], so it has no tools at all, and can neither read nor change a file. Leave it out for all tools.",
    no_check:
      noCheck && 'verify is "", so the default check does not run. Leave it out to have the work checked.',
  };
  return [
    ...(warning ? [warning] : []),
    ...Object.entries(causes).flatMap(([code, cause]) => (cause ? { code, cause } : [])),
  ];
}

/** Waits until each task has its process or cannot have one yet, and returns its view as it was then. */
export async function onceUnderWay({ store, scheduler }: Admitting, tasks: LiveTask[]): Promise<TaskView[]> {
  await scheduler.decided();
  const isUnderWay = (state: TaskState): boolean =>
    isOver(state) ||
    state.agentRan ||
    state.spec.kind !== undefined ||
    state.waiting !== undefined ||
    state.spec.options.isolation === "worktree";
  const view$ = (task: LiveTask): Observable<TaskView> =>
    (isUnderWay(task.state) ? of(task.state) : task.state$).pipe(
      first(isUnderWay),
      timeout({ first: START_MS, with: () => of(task.state) }),
      map(() => taskView(store, task.id)),
    );
  return firstValueFrom(forkJoin(tasks.map(view$)));
}

/** Refuses a worktree for a directory that is in no repository. */
export async function checkIsolation(
  { isolation }: TaskOptions,
  directory: string,
  env: Environment,
): Promise<void> {
  if (isolation === "worktree") await requireRepository(directory, await withLoginPath(env));
}
