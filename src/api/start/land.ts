import { asapScheduler, auditTime, filter, firstValueFrom, merge, startWith } from "rxjs";
import type { Fix } from "../../land/port.js";
import { checkBranch } from "../../land/to-branch.js";
import { isInside } from "../../system/disk.js";
import type { Guard } from "../../system/fact.js";
import { Refusal } from "../../system/failure.js";
import { enclosingRoot } from "../../system/git/repository.js";
import { plural, someOf } from "../../system/text.js";
import type { LandingPlan } from "../../task/landing.js";
import type { ReadonlyTask } from "../../task/live-task.js";
import { commandsIn, type TaskOptions } from "../../task/options.js";
import type { TaskRow } from "../../task/row.js";
import type { TaskState } from "../../task/state.js";
import { halt } from "../attach.js";
import { refuseToWrite } from "../changes/merge.js";
import type { Admitting, Draft } from "./admit.js";
import { followUp } from "./follow-up.js";
import { placeOf } from "./project-defaults.js";

export const STOP_MS = 30_000;

export interface LandRequest {
  branch?: string;
  verify?: TaskOptions["verify"];
  on_failure?: "hold" | "fix";
  accept?: Guard[];
  dry_run?: boolean;
}

/** A landing of conversations that exist, or with none named, of the batch that it is admitted with. */
export async function landingDraft(
  needs: Admitting,
  directories: string[],
  tasks: string[],
  request: LandRequest,
): Promise<Draft> {
  const { caller, worktrees } = needs;
  const { verify, accept = [] } = request;
  const branch = request.branch?.trim() || undefined;
  refuseToWrite(needs);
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
  if (branch !== undefined) await checkBranch(await worktrees.open(root, { clientEnv: caller.env }), branch);

  const { defaults, projectFile } = placeOf(needs, directory);
  const { setup, setup_inputs, test_report } = defaults;
  const where = branch === undefined ? "in your files" : `on ${branch}`;
  return {
    project: caller.project,
    directory,
    text: `${request.dry_run ? "Try landing" : "Land"} ${plural(directories.length, "task")} ${where}`,
    kind: "landing",
    landing: {
      tasks,
      branch,
      fixes: request.on_failure === "fix",
      accept,
      isDryRun: request.dry_run ?? false,
      owedChecks: verify === undefined && tasks.length > 0 ? owedChecks(needs.store, branch) : undefined,
    },
    given: verify === undefined ? {} : { verify },
    inherited: {
      isolation: "worktree",
      setup,
      setup_inputs,
      test_report,
      verify: commandsIn(defaults.verify).length > 0 ? defaults.verify : undefined,
    },
    projectFile,
  };
}

export const landingsIn = (store: Admitting["store"]): TaskState[] =>
  store.rows
    .all()
    .filter(({ kind, id }) => kind === "landing" && !store.unreadable.has(id))
    .map(({ id }) => store.state(id));

/** Landing held work again must not get round the check that held it, or that it was never put to. */
function owedChecks(store: Admitting["store"], branch: string | undefined): LandingPlan["owedChecks"] {
  const owed: LandingPlan["owedChecks"] = {};
  for (const { spec, held = [] } of landingsIn(store)) {
    const { verify } = spec.options;
    // The project's check runs anyway, as it is by now.
    const given =
      verify && !spec.projectFile?.applied.includes("verify")
        ? commandsIn(verify).map((script) => ({ script }))
        : undefined;
    for (const { task_id, check } of held) {
      const row = store.rows.get(task_id);
      if (!row?.unmerged) continue;
      // Another task's check may need that task's work, which only the same target has.
      const others = check && verify === undefined && spec.landing?.branch === branch ? [check] : [];
      owed[row.conversation] = given ?? [...(owed[row.conversation] ?? []), ...others];
    }
  }
  return owed;
}

/** For a landing: continues a conversation on top of a base, and resolves when that has ended or the landing halts. */
export async function continueOnBase(
  needs: Admitting,
  landing: ReadonlyTask,
  { id, message, options, base, sharedChecks }: Fix,
): Promise<TaskState> {
  const { store } = needs;
  const purpose = { resolve: { exclude: [] }, base, sharedChecks, sharesBudget: true };
  const { conversation } = await followUp(needs, id, message, options, purpose);
  // After a crash the fix goes on as another task.
  const newest = (): TaskRow => store.rows.conversation(conversation)?.newest ?? store.row(id);
  const ended$ = store.change$.pipe(
    auditTime(0, asapScheduler),
    startWith(undefined),
    filter(() => newest().endedAt !== undefined),
  );
  await firstValueFrom(merge(ended$, landing.halt$));
  // When the daemon stops, the fix is interrupted or stays queued like any task, for `resume`.
  if (landing.state.ending && landing.state.ending.status !== "interrupted")
    await halt(store, [newest().id], STOP_MS);
  return store.state(newest().id);
}
