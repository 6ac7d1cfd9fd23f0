import { billingAtStart } from "../../agent/ask-cli.js";
import { conditionIn } from "../../agent/goal.js";
import { settingsFiles, withSettingsEnv } from "../../agent/user-settings.js";
import { messageOf, Refusal, Untrusted } from "../../system/failure.js";
import { withLoginPath } from "../../system/process/login-shell.js";
import type { Base, Billing, TaskSpec } from "../../task/events.js";
import { commandsIn, type TaskOptions } from "../../task/options.js";
import { pinBases, resolveBase } from "../../work/base.js";
import { refuseSubagent } from "../caller.js";
import type { Needs } from "../ports.js";
import type { TaskView } from "../task-view.js";
import {
  admit,
  checkIsolation,
  eachOrBlame,
  onceUnderWay,
  type Admitting,
  type Blame,
  type Draft,
} from "./admit.js";
import { settlePermissions } from "./default-permission.js";
import { landingDraft, startingPointOf, type LandRequest, type StartingPoint } from "./land.js";
import { addToProtect, overriddenBy, placeOf } from "./project-defaults.js";

export type TaskRequest = TaskOptions & { prompt?: string; goal?: string };

export interface Batch {
  /** Options for every item. */
  defaults?: TaskOptions;
  land?: LandRequest;
}

/** Begins a conversation for each request, and a landing after them if asked. In a batch, a refusal names the item. */
export async function dispatch(
  needs: Admitting,
  requests: TaskRequest[],
  batch?: Batch,
): Promise<TaskView[]> {
  const { drafts, blame } = await draftsOf(needs, requests, batch);
  const tasks = admit(needs, drafts, blame);
  const specs = tasks.map(({ state }) => state.spec);
  await pinBases(needs.worktrees, specs, { clientEnv: needs.caller.env }).catch((error: unknown) =>
    needs.log(`could not pin a base: ${messageOf(error)}`),
  );
  return onceUnderWay(needs, tasks);
}

/** A draft for each request, and then the landing's. */
export async function draftsOf(
  needs: Admitting,
  requests: TaskRequest[],
  batch?: Batch,
): Promise<{ drafts: Draft[]; blame: Blame }> {
  const { caller, worktrees } = needs;
  const user = { clientEnv: caller.env };
  refuseSubagent(caller);
  const blame: Blame = (index, error) => {
    if (!batch || !(error instanceof Refusal) || error instanceof Untrusted) throw error;
    const name = requests[index]?.name;
    const item = index < requests.length ? `tasks[${index}]${name ? ` (${name})` : ""}` : "land";
    const { code, cause, ...details } = error.fact;
    throw new Refusal(code, `${item}: ${cause} No task was started.`, details);
  };
  // First, so that a fault in the settings is not blamed on an item.
  needs.settings.strict();
  const drafts = eachOrBlame(requests, blame, (request) => draftOf(needs, request, batch));

  const places = new Map<string, Promise<Base | undefined>>();
  const isolated: StartingPoint[] = [];
  for (const [index, draft] of drafts.entries()) {
    const { directory } = draft;
    const options = { ...draft.inherited, ...draft.given };
    const base = options.isolation === "worktree" ? options.base : undefined;
    const prepare = async (): Promise<Base | undefined> => {
      await checkIsolation(options, directory, caller.env);
      return base === undefined ? undefined : resolveBase(worktrees, directory, base, user);
    };
    const key = JSON.stringify([options.isolation, directory, base]);
    places.set(key, places.get(key) ?? prepare());
    draft.base = await places.get(key)?.catch((error: unknown) => blame(index, error));
    if (options.isolation === "worktree") isolated.push(startingPointOf({ ...draft, options }));
  }
  await settlePermissions(needs, drafts, batch?.land !== undefined);
  if (batch?.land) {
    const draft = await landingDraft(needs, isolated, "batch", batch.land).catch((error: unknown) =>
      blame(requests.length, error),
    );
    const { branch, base } = draft.landing ?? {};
    if (branch !== undefined && base !== undefined) for (const one of drafts) one.aim = { branch, base };
    drafts.push(draft);
  }
  return { drafts, blame };
}

function draftOf(
  needs: Admitting,
  { prompt, goal, ...own }: TaskRequest,
  { defaults: forAll = {}, land }: Batch = {},
): Draft {
  const text = prompt ?? goal;
  if (text === undefined || (prompt !== undefined && goal !== undefined))
    throw new Refusal("invalid_argument", "Give either prompt or goal, and not both.");
  const newGoal = goal ?? conditionIn(text);
  // The batch's permission was asked for, so it is refused above the ceiling and not lowered to it.
  const given = { ...(forAll.permission && { permission: forAll.permission }), ...own };
  const place = placeOf(needs, own.working_directory ?? forAll.working_directory);
  const { directory, defaults, projectFile } = place;
  const protect = addToProtect(needs, place, own.protect ?? forAll.protect);
  if (protect) delete given.protect;
  // A plan is safe to work beside only if each task has its own copy: of the branch, or of the files as they are now.
  const base = defaults.base ?? (land?.branch?.trim() ? undefined : "dispatch");
  const forLanding: TaskOptions = land ? { isolation: "worktree", base } : {};
  return {
    project: needs.caller.project,
    directory,
    text: newGoal ?? text,
    newGoal,
    given,
    inherited: { ...defaults, ...forLanding, ...forAll, ...(protect && { protect }) },
    projectFile: overriddenBy(projectFile, protect ? { ...forAll, protect: undefined } : forAll),
    hasDefaultVerify: true,
    sharedChecks: land && own.verify === undefined ? commandsIn(forAll.verify ?? defaults.verify) : undefined,
  };
}

/** Who will be billed for a task that runs for this client, if the CLI can tell. */
export async function billingFor(
  { caller }: Needs<"store">,
  spec: Pick<TaskSpec, "options" | "directory" | "cli">,
): Promise<Billing | undefined> {
  // A sandboxed CLI does not read the project's settings.
  const files = settingsFiles(caller.env, spec.options.permission === "sandboxed" ? [] : [spec.directory]);
  return spec.cli
    ? billingAtStart(spec.cli, withSettingsEnv(await withLoginPath(caller.env), files))
    : undefined;
}
