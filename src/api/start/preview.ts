// What a plan would do. It is checked as its dispatch would be, and nothing is stored or started.
import { enclosingRoot } from "../../system/git/repository.js";
import type { Conversation } from "../../task/conversation.js";
import type { Billing, TaskSpec } from "../../task/events.js";
import { commandsIn } from "../../task/options.js";
import { hasWorkOf, tipsOf } from "../../work/on-branch.js";
import { Branches } from "../branches.js";
import { BEFORE_CONTEXT } from "../protocol.js";
import { specsOf, type Admitting } from "./admit.js";
import { billingFor, draftsOf, type Batch, type TaskRequest } from "./dispatch.js";
import { planNote, startOfPlan } from "./plan-note.js";

const ownText = (prompt: string): string | undefined => prompt.split(BEFORE_CONTEXT)[0];

export type WorkPlace = "branch" | "base" | "under_way" | "unlanded";

interface PlannedTask {
  name?: string;
  title: string;
  /** The names or ids that it waits for. */
  after: string[];
  /** Those beside the plan's. */
  checks: string[];
  /** A task of the same name and words whose work is done or under way, and where that work is. */
  twin?: { task_id: string; place: WorkPlace };
  /** There is such a task, but its words were others. */
  isReworded?: true;
  /** The tasks of the same name for this branch that a new try replaces. */
  replaces: string[];
}

export interface Preview {
  tasks: PlannedTask[];
  landing?: { branch?: string; base?: string };
  checks: string[];
  billing?: Billing;
  note?: string;
}

export async function preview(
  needs: Admitting,
  requests: TaskRequest[],
  batch: Batch,
  file?: string,
): Promise<Preview> {
  const { store, caller } = needs;
  const { drafts, blame } = await draftsOf(needs, requests, batch);
  const all = specsOf(needs, drafts, blame);
  const [tasks, landing] = [all.slice(0, requests.length), all[requests.length]?.spec];
  const { branch, projectChecks = [], givenChecks = [] } = landing?.landing ?? {};
  const from = landing && (await startOfPlan(needs, landing));
  const base = from?.start.base;
  const own = tasks.map(({ spec }) => commandsIn(spec.options.verify));
  const common = (own[0] ?? []).filter((script) => own.every((list) => list.includes(script)));
  const checks = [...new Set([...projectChecks, ...givenChecks, ...common])];
  const branches = await Branches.ask(needs, caller.env, { project: caller.project });

  const placeOf = async ({ id, newest, hasUnmergedWork }: Conversation): Promise<WorkPlace | undefined> => {
    const landedOn = branches.byId.get(id);
    const [place, commit] = [landedOn?.placeOf(id), landedOn?.commits.get(id)];
    if (place === "branch" && landedOn?.name === branch) return place;
    if (place === "base" && landedOn?.baseName === base) return place;
    // The user may be on another branch by now, which has the work too.
    if (from && landedOn && commit && (place === "base" || place === "branch"))
      if (await hasWorkOf(from.repo.git, from.scratch, from.start.commit, commit, tipsOf(landedOn.writers)))
        return "base";
    if (!isForBranch(id) || newest.isDismissed || newest.status === "blocked") return undefined;
    if (newest.endedAt === undefined) return "under_way";
    return newest.status === "completed" && hasUnmergedWork ? "unlanded" : undefined;
  };
  const isForBranch = (id: string): boolean => store.state(id).spec.aim?.branch === branch;
  /** Whether a new try takes its place: it has ended or is blocked, and its work is on no branch. */
  const isReplaceable = ({ id, newest }: Conversation, place: WorkPlace | undefined): boolean =>
    isForBranch(id) &&
    !newest.isDismissed &&
    (place ?? "unlanded") === "unlanded" &&
    (branches.byId.get(id)?.placeOf(id) ?? "dropped") === "dropped";
  const replaced = new Set<string>();
  const buildsOnReplaced = ({ after }: Conversation): boolean =>
    after.some((id) => replaced.has(store.rows.get(id)?.conversation ?? id));

  const earlierRuns = async (
    { options: { name }, directory }: Omit<TaskSpec, "seq">,
    prompt: string,
  ): Promise<Pick<PlannedTask, "twin" | "replaces" | "isReworded">> => {
    const namesakes = (branch === undefined || name === undefined ? [] : store.rows.conversations()).filter(
      ({ id, tasks: [first] }) =>
        first.name === name &&
        first.project === caller.project &&
        store.journal.has(id) &&
        enclosingRoot(store.state(id).spec.directory) === enclosingRoot(directory),
    );
    const isSame = ({ id }: Conversation): boolean => ownText(store.prompt(id)) === ownText(prompt);
    const places = new Map<Conversation, WorkPlace | undefined>();
    for (const other of namesakes) places.set(other, await placeOf(other));
    const [twin] = [...places].flatMap(([other, place]) => {
      const isTwin = place && !(place === "unlanded" && buildsOnReplaced(other)) && isSame(other);
      return isTwin ? { task_id: other.newest.id, place } : [];
    });
    const earlier = namesakes.filter((other) => !twin && isReplaceable(other, places.get(other)));
    for (const { id } of earlier) replaced.add(id);
    const isReworded = !twin && namesakes.some((other) => places.get(other) && !isSame(other));
    return { twin, isReworded: isReworded || undefined, replaces: earlier.map(({ newest }) => newest.id) };
  };
  // A task is judged after those that it waits for, which may come later in the plan.
  const runs = new Map<string, Awaited<ReturnType<typeof earlierRuns>>>();
  const judge = async (id: string): Promise<void> => {
    const task = tasks.find(({ spec }) => spec.id === id);
    if (!task || runs.has(id)) return;
    for (const other of task.spec.options.after ?? []) await judge(other);
    runs.set(id, await earlierRuns(task.spec, task.prompt));
  };
  for (const { spec } of tasks) await judge(spec.id);
  return {
    tasks: tasks.map(({ spec, prompt }, at) => ({
      name: spec.options.name,
      title: prompt.trim().split("\n", 1).join(),
      after: (spec.options.after ?? []).map(
        (id) => all.find((other) => other.spec.id === id)?.spec.options.name ?? id,
      ),
      checks: own[at]?.filter((script) => !checks.includes(script)) ?? [],
      replaces: [],
      ...runs.get(spec.id),
    })),
    landing: landing && { branch, base },
    checks,
    billing: tasks[0] && (await billingFor(needs, tasks[0].spec)),
    note: landing && from && (await planNote(from, landing, drafts.slice(0, -1), file)),
  };
}
