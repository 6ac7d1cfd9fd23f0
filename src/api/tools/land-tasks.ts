import * as z from "zod";
import { GUARDS } from "../../system/fact.js";
import { Refusal } from "../../system/failure.js";
import { taskOptions } from "../../task/options.js";
import type { ReadonlyRecords } from "../../task/records.js";
import { landingsIn, lastLandingOf } from "../../work/on-branch.js";
import { started, startOf } from "../answers.js";
import { conversationNamed } from "../identify.js";
import { admit, onceUnderWay } from "../start/admit.js";
import { landingDraft, startingPointOf } from "../start/land.js";
import type { TaskView } from "../task-view.js";
import { defineTool, RUNS_A_SUBAGENT } from "../tool.js";

export const landArguments = {
  branch: z
    .string()
    .max(200)
    .optional()
    .describe("One commit per task there, new or added to. Default: uncommitted, in the user's files"),
  verify: taskOptions.shape.verify.describe("Runs beside the project's and the tasks' own"),
  on_failure: z
    .enum(["hold", "fix"])
    .optional()
    .describe("fix: work that conflicts or breaks the check goes back to its subagent"),
  accept: z.array(z.enum(GUARDS)).optional().describe("Guards to waive"),
  dry_run: z.boolean().optional().describe("Check, but write nothing"),
};

/** A branch that landings have written takes the work of another branch only by name. A new one takes any. */
function isMeantElsewhere(store: ReadonlyRecords, conversation: string, branch?: string): boolean {
  const { landing: aim, project } = lastLandingOf(store, conversation)?.spec ?? {};
  if (aim?.branch === undefined || aim.branch === branch) return false;
  return landingsIn(store).some(
    ({ spec, branchRecord }) =>
      !spec.landing?.isDryRun && spec.project === project && branchRecord && branchRecord.branch === branch,
  );
}

export const landTasks = defineTool({
  name: "land_tasks",
  description:
    "Combine worktree tasks, check them together, and land what passes; the rest is held. Runs as a task, with no model: wait for it.",
  annotations: RUNS_A_SUBAGENT,
  schema: z.strictObject({
    task_ids: z
      .array(z.string())
      .max(1000)
      .optional()
      .describe("Default: this project's completed, unmerged work"),
    ...landArguments,
  }),
  answer: started,
  async run({ task_ids = [], ...request }, call) {
    const { store, caller } = call;
    const conversations =
      task_ids.length > 0
        ? [...new Set(task_ids.map((id) => conversationNamed(call, id)))]
        : store.rows
            .conversations()
            .filter(
              ({ newest, hasUnmergedWork }) =>
                newest.project === caller.project &&
                newest.status === "completed" &&
                hasUnmergedWork &&
                !newest.isDismissed,
            )
            .filter(({ id }) => !isMeantElsewhere(store, id, request.branch?.trim()));
    const specs = conversations.map(({ newest }) => store.state(newest.id).spec);
    if (!specs[0] && !request.branch?.trim())
      throw new Refusal("invalid_state", "This project has no completed work that is unmerged.", {
        next: [{ do: "report" }],
      });
    // A landing, named alone, stands for its branch: that is checked again, and nothing is added.
    const landing = specs.find((spec) => spec.landing);
    const ownBranch = landing?.landing?.branch;
    if (landing && (specs.length > 1 || !ownBranch || ownBranch !== (request.branch?.trim() || ownBranch)))
      throw new Refusal("invalid_argument", `${landing.id} is a landing. Name its tasks, or name none.`);
    // It belongs with its tasks, wherever it is asked for.
    const project = specs.some((spec) => spec.project === caller.project)
      ? caller.project
      : (specs[0] ?? caller).project;
    const draft = await landingDraft(
      { ...call, caller: { ...caller, project } },
      specs.filter(({ options }) => options.isolation === "worktree").map(startingPointOf),
      landing ? [] : conversations.map(({ id }) => id),
      { ...request, branch: ownBranch ?? request.branch, isNamed: task_ids.length > 0 || undefined },
    );
    return (await onceUnderWay(call, admit(call, [draft])))[0] as TaskView;
  },
  present: startOf,
});
