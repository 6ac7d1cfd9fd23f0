import type { ErrorCode } from "../system/fact.js";
import { caveatsIn } from "./caveats.js";
import type { Origin, WorkSize, Worktree } from "./events.js";
import type { Spend } from "./spend.js";
import { isOver, statusOf, suspectsIn, type TaskState } from "./state.js";
import type { Status } from "./status.js";
import { hasOwnSteps } from "./steps.js";

export const KINDS = ["task", "goal", "verify", "landing"] as const;
export type Kind = (typeof KINDS)[number];

/** What stays in memory of a task once it has ended: enough to list it and to find its conversation. */
export interface TaskRow {
  id: string;
  seq: number;
  conversation: string;
  resumedFrom?: string;
  project: string;
  origin: Origin;
  name?: string;
  kind: Kind;
  summary: string;
  status: Status;
  errorCode?: ErrorCode;
  createdAt: number;
  startedAt?: number;
  endedAt?: number;
  /** How long it has run, without the stretch that it is running now. */
  ranMs: number;
  spans: [from: number, to: number][];
  after?: string[];
  costUsd?: number;
  /** Some or all of what it spent may be missing from its cost. */
  unpriced?: true;
  spend?: Spend;
  hasWorktree?: true;
  /** Ids of its unmerged steps. Present, though perhaps empty, whenever it holds unmerged work. */
  unmerged?: string[];
  /** Its unmerged steps all come from other conversations: it changed nothing itself. */
  onlyInherits?: true;
  wasMerged?: true;
  hasChanges?: true;
  /** The size of its conversation's unmerged work when it ended. */
  workSize?: WorkSize;
  /** It completed, but is suspect, stale or warned of. */
  needsLook?: true;
  /** Once it has ended: those of every message that ended a turn, so a retry loses none. */
  caveats?: string[];
  /** Its record keeps commits that no merge brings, such as a stash. */
  hasAside?: true;
  /** The commits of its merges that can be undone. */
  merges?: string[];
  reported?: true;
  isDismissed?: true;
}

export const labelOf = ({ id, name }: Pick<TaskRow, "id" | "name">): string =>
  name ? `${name} (${id})` : id;

export const hasOwnWork = ({ steps, stranded }: Worktree, conversation: string): boolean =>
  stranded === true || hasOwnSteps({ steps, conversation });

/** Whether it has work of its own that is not merged. */
export const isUnmerged = ({ unmerged, onlyInherits }: TaskRow): true | undefined =>
  (unmerged && !onlyInherits) || undefined;

export function rowOf(state: TaskState): TaskRow {
  const { spec, worktree } = state;
  const holdsWork = worktree && (worktree.steps.length > 0 || worktree.stranded);
  return {
    id: spec.id,
    seq: spec.seq,
    conversation: spec.conversation,
    resumedFrom: spec.resumedFrom,
    project: spec.project,
    origin: spec.origin,
    name: spec.options.name,
    kind: spec.kind ?? (spec.goal === undefined ? "task" : "goal"),
    summary: spec.summary,
    status: statusOf(state),
    errorCode: state.endedAt === undefined ? undefined : state.ending?.error?.code,
    createdAt: state.createdAt,
    startedAt: state.startedAt,
    endedAt: state.endedAt,
    ranMs: state.ranMs,
    spans: state.spans,
    after: spec.options.after,
    costUsd: state.costUsd,
    unpriced: (state.agentRan && state.costUsd === undefined) || state.isCostShort,
    spend: state.costUsd ? state.spend : undefined,
    hasWorktree: worktree && true,
    unmerged: holdsWork ? worktree.steps.map((step) => step.id) : undefined,
    onlyInherits: (holdsWork && !hasOwnWork(worktree, spec.conversation)) || undefined,
    hasChanges: Boolean(state.filesChanged?.length) || undefined,
    workSize: state.workSize,
    wasMerged: state.mergedSteps.length > 0 || undefined,
    needsLook:
      (state.warnings.length > 0 && !state.isUndone) ||
      state.verification?.stale ||
      suspectsIn(state).length > 0 ||
      undefined,
    caveats: isOver(state) ? caveatsIn([...state.earlierTexts, state.text ?? ""]) : undefined,
    hasAside: worktree?.aside && true,
    merges: state.merges.length > 0 ? state.merges.map(({ commit }) => commit) : undefined,
    reported: state.reported || undefined,
    isDismissed: state.isDismissed,
  };
}
