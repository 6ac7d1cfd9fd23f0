import { createHash } from "node:crypto";
import { orNothing } from "../../system/or-nothing.js";
import { completedFor, planOf } from "../dependencies.js";
import type { TaskSpec } from "../events.js";
import { labelOf, type TaskRow } from "../row.js";
import type { TaskState } from "../state.js";
import type { TaskStore } from "./task-store.js";

/** What a follow-up needs to know of every earlier task, without its journal. */
export interface EarlierTask {
  id: string;
  session?: string;
  sessionCostUsd?: number;
  isGuarded: boolean;
  usesModel: boolean;
  systemPromptHash: string;
}

/** A task named in `after`, and the one that completed for it. */
export interface Dependency {
  label: string;
  state: TaskState;
  /** The last task in which the subagent itself worked. The completed one may only have run a check. */
  author: TaskState;
  isUnmerged: boolean;
}

/** What came before a task. */
export interface History {
  /** The conversation's earlier tasks, oldest first. A damaged one is left out. */
  earlier(spec: TaskSpec): EarlierTask[];
  changesSystemPrompt(spec: TaskSpec): boolean;
  dependencies(spec: TaskSpec): Dependency[];
  /** The first tasks of the other conversations in its plan. */
  othersInPlan(spec: TaskSpec): TaskRow[];
  state(id: string): TaskState;
  prompt(id: string): string;
}

function hashOf({ options }: TaskSpec): string {
  const { system_prompt, verify, protect, permission, may_change_tests } = options;
  const text = JSON.stringify([system_prompt, verify, protect, permission, may_change_tests]);
  return createHash("sha256").update(text).digest("base64");
}

export function historyIn(store: Pick<TaskStore, "rows" | "state" | "prompt" | "liveStates">): History {
  // Each journal is read once, or a long conversation would be quadratic. A removed task's entry goes with its row.
  const summaries = new WeakMap<TaskRow, EarlierTask>();
  const summaryOf = (row: TaskRow): EarlierTask | [] => {
    const known = summaries.get(row);
    if (known) return known;
    const state = orNothing(() => store.state(row.id));
    if (!state) return [];
    const { spec, session, sessionCostUsd, guarded } = state;
    const summary = {
      id: row.id,
      session,
      sessionCostUsd,
      usesModel: !spec.kind,
      isGuarded: guarded !== undefined,
      systemPromptHash: hashOf(spec),
    };
    summaries.set(row, summary);
    return summary;
  };
  const earlier = ({ conversation, seq }: TaskSpec): EarlierTask[] =>
    (store.rows.conversation(conversation)?.tasks ?? []).filter((row) => row.seq < seq).flatMap(summaryOf);

  return {
    earlier,
    changesSystemPrompt(spec) {
      const own = hashOf(spec);
      return earlier(spec).some(({ systemPromptHash, usesModel }) => usesModel && systemPromptHash !== own);
    },
    dependencies: ({ options: { after = [] } }) =>
      after.flatMap((id) => {
        const [named, done] = [store.rows.get(id), completedFor(store.rows, id)];
        if (!named || !done) return [];
        const state = store.state(done.id);
        const author = state.spec.kind && earlier(state.spec).findLast(({ usesModel }) => usesModel);
        return {
          label: labelOf(named),
          state,
          author: author ? store.state(author.id) : state,
          isUnmerged: done.unmerged !== undefined,
        };
      }),
    othersInPlan({ conversation }) {
      const landing = planOf(store.liveStates(), conversation);
      const tasks = landing ? store.state(landing).spec.landing?.tasks : undefined;
      return tasks?.flatMap((other) => (other !== conversation && store.rows.get(other)) || []) ?? [];
    },
    state: (id) => store.state(id),
    prompt: (id) => store.prompt(id),
  };
}
