// What a plan would do. It is checked as its dispatch would be, and nothing is stored or started.
import { enclosingRoot } from "../../system/git/repository.js";
import type { Billing, TaskSpec } from "../../task/events.js";
import { commandsIn } from "../../task/options.js";
import { Branches } from "../branches.js";
import { BEFORE_CONTEXT } from "../protocol.js";
import { specsOf, type Admitting } from "./admit.js";
import { billingFor, draftsOf, type Batch, type TaskRequest } from "./dispatch.js";
import { planNote } from "./plan-note.js";

const ownText = (prompt: string): string | undefined => prompt.split(BEFORE_CONTEXT)[0];

export interface PlannedTask {
  name?: string;
  title: string;
  /** The names or ids that it waits for. */
  after: string[];
  /** Those beside the plan's. */
  checks: string[];
  /** A task of the same name and words, whose work is on the branch or on its way there. */
  twin?: { task_id: string; isAtWork: boolean };
}

export interface Preview {
  tasks: PlannedTask[];
  landing?: { branch?: string; base?: string };
  checks: string[];
  billing?: Billing;
  note?: string;
}

export async function preview(needs: Admitting, requests: TaskRequest[], batch: Batch): Promise<Preview> {
  const { store, caller } = needs;
  const { drafts, blame } = await draftsOf(needs, requests, batch);
  const all = specsOf(needs, drafts, blame);
  const [tasks, landing] = [all.slice(0, requests.length), all[requests.length]?.spec];
  const { branch, base, projectChecks = [], givenChecks = [] } = landing?.landing ?? {};
  const own = tasks.map(({ spec }) => commandsIn(spec.options.verify));
  const common = (own[0] ?? []).filter((script) => own.every((list) => list.includes(script)));
  const checks = [...new Set([...projectChecks, ...givenChecks, ...common])];
  const branches = await Branches.ask(needs, caller.env, { project: caller.project });

  const twinOf = ({ options, directory }: Omit<TaskSpec, "seq">, prompt: string): PlannedTask["twin"] => {
    for (const { id, newest, tasks: rows } of store.rows.conversations()) {
      if (rows[0]?.name !== options.name || newest.project !== caller.project || !store.journal.has(id))
        continue;
      const landedOn = branches.byId.get(id);
      const isLanded =
        landedOn?.name === branch &&
        landedOn?.root === enclosingRoot(directory) &&
        landedOn?.placeOf(id) === "branch";
      const isAtWork = newest.endedAt === undefined && store.state(id).spec.aim?.branch === branch;
      if ((isLanded || isAtWork) && ownText(store.prompt(id)) === ownText(prompt))
        return { task_id: newest.id, isAtWork };
    }
    return undefined;
  };
  return {
    tasks: tasks.map(({ spec, prompt }, at) => ({
      name: spec.options.name,
      title: prompt.trim().split("\n", 1).join(),
      after: (spec.options.after ?? []).map(
        (id) => all.find((other) => other.spec.id === id)?.spec.options.name ?? id,
      ),
      checks: own[at]?.filter((script) => !checks.includes(script)) ?? [],
      twin: branch === undefined ? undefined : twinOf(spec, prompt),
    })),
    landing: landing && { branch, base },
    checks,
    billing: tasks[0] && (await billingFor(needs, tasks[0].spec)),
    note: landing && (await planNote(needs, landing, drafts.slice(0, -1))),
  };
}
