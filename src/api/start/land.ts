import type { Fix } from "../../land/port.js";
import { checkBranch } from "../../land/to-branch.js";
import { isInside } from "../../system/disk.js";
import type { Guard } from "../../system/fact.js";
import { Refusal } from "../../system/failure.js";
import { commitAt, enclosingRoot } from "../../system/git/repository.js";
import { plural, someOf } from "../../system/text.js";
import type { TaskSpec } from "../../task/events.js";
import type { LandingPlan } from "../../task/landing.js";
import type { ReadonlyTask } from "../../task/live-task.js";
import { commandsIn, type TaskOptions } from "../../task/options.js";
import { idsOf } from "../../task/steps.js";
import { useOf, usersBase } from "../../work/branch-start.js";
import { landingsIn, landingsOn } from "../../work/on-branch.js";
import { refuseToWrite } from "../changes/merge.js";
import { halt } from "../halt.js";
import type { Admitting, Draft } from "./admit.js";
import { followUp } from "./follow-up.js";
import { placeOf } from "./project-defaults.js";

export interface LandRequest {
  branch?: string;
  verify?: TaskOptions["verify"];
  on_failure?: "hold" | "fix";
  accept?: Guard[];
  dry_run?: boolean;
  isNamed?: true;
}

/** Where a task works, and the commit that its option `base` named, if it named one. */
export interface StartingPoint {
  directory: string;
  base?: string;
}

export const startingPointOf = ({
  directory,
  base,
  options,
}: Pick<TaskSpec, "directory" | "base" | "options">): StartingPoint => ({
  directory,
  base: options.base === undefined || options.base === "dispatch" ? undefined : base?.commit,
});

/** A landing of conversations that exist, or of the batch that it is admitted with. With no work it checks a branch. */
export async function landingDraft(
  needs: Admitting,
  starts: StartingPoint[],
  tasks: string[] | "batch",
  request: LandRequest,
): Promise<Draft> {
  const { caller, worktrees, store } = needs;
  const { accept = [] } = request;
  const isBatch = tasks === "batch";
  const given = commandsIn(request.verify);
  const branch = request.branch?.trim() || undefined;
  refuseToWrite(needs);
  const directories =
    starts.length + tasks.length > 0 ? starts.map(({ directory }) => directory) : [caller.project];
  const roots = new Set(directories.flatMap((directory) => enclosingRoot(directory) ?? []));
  const [root, other] = roots;
  if (!root || other)
    throw new Refusal(
      "invalid_argument",
      other
        ? `The tasks work in several repositories (${someOf([...roots])}). Land each one's by itself.`
        : 'A landing needs tasks with isolation "worktree", in a git repository.',
    );
  const directory = isInside(root, caller.project) ? caller.project : root;
  const base = branch === undefined ? undefined : await baseFor(needs, root, branch, starts, tasks);

  const { defaults, projectFile } = placeOf(needs, directory);
  const { setup, setup_inputs, test_report } = defaults;
  const projectChecks = commandsIn(defaults.verify);
  const where = branch === undefined ? "in your files" : `on ${branch}`;
  const named = isBatch ? [] : tasks;
  return {
    project: caller.project,
    directory,
    text:
      tasks.length === 0
        ? `Check ${branch}`
        : `${request.dry_run ? "Try landing" : "Land"} ${plural(starts.length, "task")} ${where}`,
    kind: "landing",
    landing: {
      tasks: named,
      branch,
      base,
      isBatch: isBatch || undefined,
      isNamed: request.isNamed,
      fixes: (request.on_failure ?? (isBatch ? "fix" : "hold")) === "fix",
      accept,
      seenSteps: isBatch
        ? undefined
        : named.flatMap((id) => idsOf(worktrees.ownerOf(id)?.worktree.steps ?? [])),
      isDryRun: request.dry_run ?? false,
      projectChecks,
      givenChecks: given.length > 0 ? given : undefined,
      owedChecks: isBatch ? undefined : owedChecks(store, branch),
    },
    given: given.length > 0 ? { verify: request.verify } : {},
    inherited: {
      isolation: "worktree",
      setup,
      setup_inputs,
      test_report,
      verify: projectChecks.length > 0 ? defaults.verify : undefined,
    },
    projectFile,
    // With no task to say so, the check still runs code that was written in the sandbox.
    isSandboxed:
      (branch !== undefined &&
        tasks.length === 0 &&
        landingsOn(store, root, branch).some(({ isSandboxed }) => isSandboxed)) ||
      undefined,
  };
}

/** Refuses a branch that cannot take the landing. Returns what a new one would start at. */
async function baseFor(
  { worktrees, caller }: Admitting,
  root: string,
  branch: string,
  starts: StartingPoint[],
  tasks: string[] | "batch",
): Promise<string> {
  const repo = await worktrees.open(root, { clientEnv: caller.env });
  await checkBranch(repo, branch);
  if (tasks.length === 0 && !(await commitAt(repo.git, `refs/heads/${branch}`)))
    throw new Refusal(
      "invalid_state",
      `This project has no completed work that is unmerged, and no branch ${branch} to check.`,
      { next: [{ do: "report" }] },
    );
  if (tasks !== "batch" && (await useOf(repo, branch)).isBeingRebased)
    throw new Refusal(
      "invalid_state",
      `You are in the middle of a rebase or a bisection of ${branch}. Finish or abort that, and land again.`,
    );
  const [pinned, other] = new Set(starts.map(({ base }) => base));
  return pinned !== undefined && other === undefined && starts.every(({ base }) => base)
    ? pinned
    : usersBase(repo);
}

/** Landing held work again must not get round the check that held it, or that it was never put to. */
function owedChecks(store: Admitting["store"], branch: string | undefined): LandingPlan["owedChecks"] {
  const owed: NonNullable<LandingPlan["owedChecks"]> = {};
  const wereGiven = new Set<string>();
  for (const { spec, landed = [], held = [] } of landingsIn(store)) {
    const { givenChecks, projectChecks, tasks = [] } = spec.landing ?? {};
    const isProjects = spec.projectFile?.applied.includes("verify");
    // The project's check runs anyway, as it is by now.
    const given = projectChecks ? (givenChecks ?? []) : isProjects ? [] : commandsIn(spec.options.verify);
    for (const script of given) wereGiven.add(script);
    const isListed = (script: string): boolean =>
      [...(projectChecks ?? []), ...commandsIn(spec.options.verify)].includes(script);
    for (const conversation of spec.landing?.isDryRun ? [] : tasks) {
      const { tasks: rows = [], hasUnmergedWork } = store.rows.conversation(conversation) ?? {};
      const isOf = ({ task_id }: { task_id: string }): boolean => rows.some(({ id }) => id === task_id);
      if (!hasUnmergedWork || (landed.some(isOf) && !held.some(isOf))) continue;
      const { check } = held.find(isOf) ?? {};
      // Another task's check may need that task's work, which only the same target has.
      const others = check && !isListed(check.script) && spec.landing?.branch === branch ? [check] : [];
      const earlier = (owed[conversation] ?? []).filter(({ isGiven }) => !isGiven || given.length === 0);
      owed[conversation] = [
        ...earlier,
        ...given.map((script) => ({ script, isGiven: true as const })),
        ...others.map((other) => ({
          ...other,
          ...(wereGiven.has(other.script) && { isGiven: true as const }),
        })),
      ];
    }
  }
  return owed;
}

/** For a landing: continues a conversation on top of the work that passed. */
export async function startFix(
  needs: Admitting,
  landing: ReadonlyTask,
  { id, message, options, hold, ...purpose }: Fix,
): Promise<void> {
  const resolve = { exclude: [], askedBy: { landing: landing.id, hold } };
  await followUp(needs, id, message, options, { resolve, ...purpose, sharesBudget: true });
}

export async function stopFixes({ store }: Admitting, landing: ReadonlyTask): Promise<void> {
  const fixes = store
    .liveStates()
    .flatMap(({ spec }) => (spec.resolve?.askedBy?.landing === landing.id ? spec.id : []));
  await halt(store, fixes);
}
