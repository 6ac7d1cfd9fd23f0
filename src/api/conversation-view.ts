// One of the two views. The report, a notice, `run --plan` and the page all take their rows from it.
import type { Action } from "../system/fact.js";
import { messageOf } from "../system/failure.js";
import type { LineCount } from "../system/git/diff.js";
import { oneLine } from "../system/text.js";
import { caveatsOf, type Conversation } from "../task/conversation.js";
import type { Allowance, WorkSize } from "../task/events.js";
import type { HeldTask } from "../task/landing.js";
import { isUnmerged, type TaskRow } from "../task/row.js";
import { isOver, statusOf, suspectsIn, type TaskState } from "../task/state.js";
import { inReportOrder, type ReportState, type Status } from "../task/status.js";
import type { TaskStore } from "../task/store/task-store.js";
import { landingsIn } from "../work/on-branch.js";
import { Branches, type Branch } from "./branches.js";
import { digestOf } from "./digest.js";
import { holdsIn, type Hold } from "./holds.js";
import { offersFor, type Offer } from "./offers.js";
import { ofLanding, ofTask, WHY_LENGTH } from "./row-reason.js";
import { hasLanded, taskInList, type TaskView } from "./task-view.js";

// With no `since`, a conversation that needs nobody is left out after this long.
const SETTLED_MS = 24 * 3600_000;

export interface ConversationView {
  conversation: string;
  /** The id, place and status of its newest task. */
  task_id: string;
  seq: number;
  status: Status;
  name: string;
  kind?: "landing";
  project: string;
  state: ReportState;
  /** `label` is an error's code, or a word such as "suspect". */
  why?: { label?: string; text: string };
  caveats?: string[];
  next: Action[];
  /** The names of the tasks that it waited for. */
  after?: string[];
  proof?: string;
  /** Of a landing that put checked work somewhere: the tests that still fail there. */
  redTests?: string[];
  branch?: string;
  /** Of a branch's row: the user's branch, how many commits of that it lacks, and whether its tip is the one that passed. */
  base?: string;
  behind?: number;
  checked?: boolean;
  /** A newer landing has the row of its branch. Only live views get this one, for those who follow it. */
  isReplaced?: true;
  files?: number;
  added?: number;
  removed?: number;
  cost_usd?: number;
  unpriced?: true;
  unmerged?: true;
  /** How many conversations its last merge brought, if that can be undone. */
  undoes?: number;
  /** Why a landing left it out, and the branch that this aimed at. */
  held?: Hold;
  /** Its row speaks for `branch`. */
  isBranch?: true;
  offers: Offer[];
  /** Oldest first. */
  tasks: TaskView[];
}

const tasksOf = ({ spec }: TaskState): string[] => spec.landing?.tasks ?? [];
/** A dry run only says what would be held. */
const heldIn = ({ spec, held = [] }: TaskState): HeldTask[] => (spec.landing?.isDryRun ? [] : held);

/** Looks at the home's conversations as they are at one moment. */
export class Report {
  private readonly landings: TaskState[];
  private readonly holds: (conversation: string) => Hold | undefined;
  /** The latest landing of each conversation. */
  private readonly aims = new Map<string, TaskState>();
  /** The conversations that each merge brought, by its commit. */
  private readonly merges = new Map<string, Set<string>>();

  constructor(
    private readonly store: TaskStore,
    private readonly branches = new Branches(store),
  ) {
    this.landings = landingsIn(store);
    this.holds = holdsIn(store);
    for (const landing of this.landings)
      for (const conversation of tasksOf(landing)) this.aims.set(conversation, landing);
    for (const { merges = [], conversation, kind } of store.rows.all())
      for (const commit of kind === "landing" ? [] : merges)
        this.merges.set(commit, (this.merges.get(commit) ?? new Set<string>()).add(conversation));
  }

  /** Those to show, with what needs someone first, and the count of older ones. */
  select(
    since: number | undefined,
    project?: string,
    withReplaced = false,
  ): { shown: Conversation[]; omitted: number } {
    const all = this.store.rows
      .conversations()
      .filter(({ newest }) => (project ?? newest.project) === newest.project)
      .filter(({ id }) => withReplaced || !this.branches.isReplaced(id));
    const shown = all
      .map((conversation) => ({
        conversation,
        state: this.stateOf(conversation),
        seq: conversation.newest.seq,
        kind: conversation.newest.kind,
      }))
      .filter(({ conversation: { id, newest }, state }) => {
        const isSettled = state === "landed" || state === "done" || (state === "look" && !isUnmerged(newest));
        const isDropped = state === "look" && this.branches.byId.get(id)?.placeOf(id) === "dropped";
        return (
          (newest.endedAt ?? Infinity) >= (since ?? (isSettled && !isDropped ? Date.now() - SETTLED_MS : 0))
        );
      })
      .sort(inReportOrder);
    const count = (some: Conversation[]): number =>
      some.filter(({ id }) => !this.branches.isReplaced(id)).length;
    const conversations = shown.map(({ conversation }) => conversation);
    return { shown: conversations, omitted: count(all) - count(conversations) };
  }

  /** These conversations, and those whose rows say something of them. */
  withRelated(changed: Set<string>): Set<string> {
    const { rows } = this.store;
    const conversationsOf = (holds: HeldTask[]): string[] =>
      holds.flatMap(({ task_id }) => rows.get(task_id)?.conversation ?? []);
    const own = this.landings.filter(({ spec }) => changed.has(spec.id));
    const isRelated = (landing: TaskState): boolean =>
      tasksOf(landing).some((task) => changed.has(task)) ||
      (statusOf(landing) !== "completed" && own.some(({ spec }) => spec.project === landing.spec.project));
    return new Set([
      ...changed,
      ...own.flatMap((landing) => [...tasksOf(landing), ...conversationsOf(heldIn(landing))]),
      ...this.landings.filter(isRelated).flatMap((landing) => [
        landing.spec.id,
        this.branches.byId.get(landing.spec.id)?.newestId ?? landing.spec.id,
        // A hold on a dependent ends with the hold under it.
        ...conversationsOf(heldIn(landing).filter(({ code }) => code === "depends_on_held")),
      ]),
    ]);
  }

  view(conversation: Conversation): ConversationView {
    const { store } = this;
    const { id, newest, after } = conversation;
    const tasks = conversation.tasks.map((row) => taskInList(store, row));
    const [held, aim] = [this.holds(conversation.id), this.aims.get(id)];
    const lastMerge = conversation.tasks.flatMap(({ merges = [] }) => merges).at(-1);
    const view: ConversationView = {
      conversation: id,
      task_id: newest.id,
      seq: newest.seq,
      status: newest.status,
      name: conversation.name ?? conversation.tasks[0].summary,
      kind: newest.kind === "landing" ? newest.kind : undefined,
      project: newest.project,
      state: this.stateOf(conversation),
      caveats: caveatsOf(conversation.tasks),
      next: [],
      after: after.length > 0 ? after.map((other) => store.rows.get(other)?.name ?? other) : undefined,
      ...workSizeOf(store, conversation),
      cost_usd: conversation.costUsd,
      unpriced: tasks.some(({ unpriced }) => unpriced) || undefined,
      unmerged: conversation.hasUnmergedWork || undefined,
      undoes: lastMerge === undefined ? undefined : (this.merges.get(lastMerge)?.size ?? 1),
      held,
      isReplaced: this.branches.isReplaced(id) || undefined,
      isBranch: this.branchOfRow(id) && true,
      offers: [{ do: "discard" }],
      tasks,
    };
    try {
      const task = store.state(newest.id);
      const landedOn = this.landedOn(conversation);
      const branch = this.branchOfRow(id);
      const isSuspect = suspectsIn(task).some((other) => other === id || !this.isDealtWith(other));
      const reason = task.spec.landing
        ? ofLanding(task, view, branch, branch && this.heldFrom(branch))
        : ofTask(task, { ...view, isSuspect }, aim, landedOn);
      const { label, text, next = [] } = reason;
      const why = text
        ? { label, text: oneLine(text, WHY_LENGTH - (label ? label.length + 2 : 0)) }
        : undefined;
      const { tip, base, behind } = branch?.now ?? {};
      return {
        ...view,
        why,
        next,
        offers: offersFor(store, task, { ...view, next }, aim),
        // Its own proof counts for nothing while the work under it is suspect.
        proof: isSuspect ? "suspect" : task.verification?.proof,
        branch: task.spec.landing?.branch ?? landedOn?.name,
        ...(tip && { base, behind, checked: branch?.checkedBy !== undefined }),
        redTests: redTestsOf(task.spec.landing?.branch === undefined ? task : branch?.checkedBy),
      };
    } catch (error) {
      return { ...view, why: { text: oneLine(messageOf(error), WHY_LENGTH) } };
    }
  }

  /** Whether a conversation whose work was suspect has been discarded, or has unmerged work that no longer is. */
  private isDealtWith(id: string): boolean {
    const conversation = this.store.rows.conversation(id);
    const owner = conversation?.worktreeUsers.at(-1);
    if (!conversation || !owner) return true;
    return conversation.hasUnmergedWork && !suspectsIn(this.store.state(owner.id)).includes(id);
  }

  /** The branch that all of a conversation's work went to, if its last merge was not into the user's files. */
  private landedOn(conversation: Conversation): Branch | undefined {
    const branch = this.branches.byId.get(conversation.id);
    const merged = conversation.tasks.findLast((row) => row.wasMerged);
    if (!branch?.commits.has(conversation.id) || conversation.hasUnmergedWork) return undefined;
    if (!merged || !digestOf(this.store, merged).landedOn) return undefined;
    // Work that the branch lost may have been put into the user's files since.
    return merged.merges && branch.placeOf(conversation.id) !== "branch" ? undefined : branch;
  }

  /** The branch that a landing's row speaks for. */
  private branchOfRow(id: string): Branch | undefined {
    const branch = this.branches.byId.get(id);
    return branch?.newestId === id ? branch : undefined;
  }

  private isOpen({ task_id }: HeldTask): boolean {
    const task = this.store.rows.get(task_id);
    return (
      task !== undefined && !["landed", "done"].includes(this.stateOf(this.store.rows.conversationOf(task)))
    );
  }

  /** What any of a branch's landings held, and has not been dealt with or aimed elsewhere since. */
  private heldFrom(branch: Branch): HeldTask[] {
    const conversationOf = (id: string): string => this.store.rows.get(id)?.conversation ?? id;
    const holds = new Map<string, HeldTask>();
    for (const { landed = [], held = [] } of branch.landings) {
      for (const { task_id } of landed) holds.delete(conversationOf(task_id));
      for (const hold of held) holds.set(conversationOf(hold.task_id), hold);
    }
    return [...holds].flatMap(([conversation, hold]) => {
      const aim = this.aims.get(conversation)?.spec.landing;
      const isElsewhere = aim && !aim.isDryRun && aim.branch !== branch.name;
      return !isElsewhere && this.isOpen(hold) ? hold : [];
    });
  }

  private stateOf(conversation: Conversation): ReportState {
    const { newest, tasks } = conversation;
    const { status, endedAt, kind } = newest;
    if (status === "needs_input") return "needs_input";
    if (endedAt === undefined) return status === "running" || status === "stopped" ? "working" : "waiting";
    if (kind === "landing") return this.stateOfLanding(newest);
    const hasWork = conversation.hasUnmergedWork;
    const wasMerged =
      status === "completed"
        ? tasks.some((task) => task.wasMerged)
        : tasks.findLast(({ startedAt }) => startedAt)?.wasMerged;
    if (!hasWork && wasMerged && tasks.some(({ hasChanges }) => hasChanges)) {
      const place = this.landedOn(conversation)?.placeOf(conversation.id);
      return place !== "dropped" && place !== "unknown" ? "landed" : newest.isDismissed ? "done" : "look";
    }
    if (newest.isDismissed) return "done";
    if (status !== "completed") return "failed";
    if (newest.needsLook || this.holds(conversation.id)) return "look";
    // A plan's task that changed nothing may have been asked for a change.
    const isIdle =
      this.aims.get(conversation.id)?.spec.landing?.branch !== undefined &&
      !tasks.some(({ hasChanges }) => hasChanges);
    return hasWork ? "ready" : caveatsOf(tasks) || isIdle ? "look" : "done";
  }

  private stateOfLanding(row: TaskRow): ReportState {
    const landing = this.landings.find(({ spec }) => spec.id === row.id);
    const [held, didLand] = landing ? [heldIn(landing), hasLanded(landing)] : [[], false];
    const wouldHold = landing?.spec.landing?.isDryRun && landing.held?.length;
    const branch = this.branchOfRow(row.id);
    const has = (place: "branch" | "base"): boolean => Boolean(branch?.conversationsAt(place).length);
    const wasAsked = Boolean(branch?.now ?? branch?.problem);
    const settled = (wasAsked ? has("branch") || has("base") : didLand) ? "landed" : "done";
    if (this.branches.isReplaced(row.id) || wouldHold || row.isDismissed) return settled;
    // A failure needs nobody once its held tasks are dealt with, or a later landing has run.
    const isSuperseded = this.landings.some(
      ({ spec }) => spec.project === row.project && spec.seq > row.seq && !spec.landing?.isDryRun,
    );
    const isUnsettled = row.status !== "completed" && !isSuperseded;
    const holds = branch ? this.heldFrom(branch) : held.filter((hold) => isUnsettled && this.isOpen(hold));
    if (holds.length > 0 || (isUnsettled && held.length === 0))
      return didLand || has("branch") ? "partial" : "failed";
    const isWarned = row.status === "completed" && row.needsLook && (!wasAsked || branch?.isAhead);
    return isWarned || branch?.needsLanding ? "look" : settled;
  }
}

function redTestsOf(landing: TaskState | undefined): string[] | undefined {
  const isThere = landing && isOver(landing) && (landing.branchRecord ?? hasLanded(landing));
  return isThere && landing.verification?.passed ? (landing.verification.still_failing ?? []) : undefined;
}

/** As it was last measured, or else the sum of what its tasks changed. */
function workSizeOf(store: TaskStore, { tasks }: Conversation): Partial<WorkSize> {
  const measured = tasks.findLast(({ workSize }) => workSize)?.workSize;
  if (measured) return measured;
  const changes = tasks.filter(({ hasChanges }) => hasChanges).map((row) => digestOf(store, row));
  if (changes.length === 0) return {};
  const sum = (side: keyof LineCount): number =>
    changes.reduce((total, { lines }) => total + (lines?.[side] ?? 0), 0);
  const files = new Set(changes.flatMap((change) => change.files)).size - sum("renames");
  // Outside git there are no counts of lines.
  return changes.every(({ lines }) => lines)
    ? { files, added: sum("added"), removed: sum("removed") }
    : { files };
}

/** What is left of the subscription's limits, by the newest task that was paid for. A limit that has reset since is left out. */
export function allowanceIn(store: TaskStore): Allowance[] | undefined {
  const newest = store.rows.all().findLast(({ costUsd }) => costUsd);
  const current = (newest && digestOf(store, newest).allowance)?.filter(
    ({ resets_at }) => !resets_at || Date.parse(resets_at) > Date.now(),
  );
  return current?.length ? current : undefined;
}
