// One of the two views. The report, a notice, `run --plan` and the page all take their rows from it.
import { gistOf } from "../check/output-digest.js";
import { factText, type Action } from "../system/fact.js";
import { messageOf } from "../system/failure.js";
import type { LineCount } from "../system/git/diff.js";
import { oneLine, someOf } from "../system/text.js";
import type { Conversation } from "../task/conversation.js";
import type { Allowance } from "../task/events.js";
import type { HeldTask } from "../task/landing.js";
import { isUnmerged, type TaskRow } from "../task/row.js";
import { activityOf, isOver, suspectsIn, type TaskState } from "../task/state.js";
import { inReportOrder, type ReportState, type Status } from "../task/status.js";
import type { TaskStore } from "../task/store/task-store.js";
import { holdsIn, type Hold } from "./holds.js";
import {
  hasLanded,
  holdsOf,
  landingNote,
  landingSummary,
  taskInList,
  wayOn,
  type TaskView,
} from "./task-view.js";

// With no `since`, what needs nothing more is left out after this long.
const SETTLED_MS = 24 * 3600_000;
const WHY_LENGTH = 200;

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
  next: Action[];
  /** The names of the tasks that it waited for. */
  after?: string[];
  proof?: string;
  /** Of a landing that put checked work somewhere: the tests that still fail there. */
  redTests?: string[];
  branch?: string;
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
  /** Oldest first. */
  tasks: TaskView[];
}

/** What other conversations' rows need of a task's journal. */
interface Digest {
  files: string[];
  lines?: LineCount;
  landedOn?: string;
  allowance?: Allowance[];
  landing?: {
    tasks: string[];
    branch?: string;
    isDryRun: boolean;
    held: HeldTask[];
    hasLanded: boolean;
  };
}

// A task gets a new row with each change, so this is never stale, and a journal is read once.
const digests = new WeakMap<TaskRow, Digest>();

function digestOf(store: TaskStore, row: TaskRow): Digest {
  const known = digests.get(row);
  if (known) return known;
  try {
    const state = store.state(row.id);
    const { landing } = state.spec;
    const digest = {
      files: state.filesChanged ?? [],
      lines: state.linesChanged,
      landedOn: state.landedOn?.branch,
      allowance: state.allowance,
      landing: landing && {
        ...landing,
        held: holdsOf(state),
        hasLanded: hasLanded(state),
      },
    };
    digests.set(row, digest);
    return digest;
  } catch {
    // Its own row says that its record is damaged.
    return { files: [] };
  }
}

/** Looks at the home's conversations as they are at one moment. */
export class Report {
  private readonly landings: (NonNullable<Digest["landing"]> & { row: TaskRow })[];
  private readonly holds: (conversation: string) => Hold | undefined;
  /** The latest landing of each conversation. */
  private readonly aims = new Map<string, Report["landings"][number]>();
  /** The conversations that each merge brought, by its commit. */
  private readonly merges = new Map<string, Set<string>>();

  constructor(private readonly store: TaskStore) {
    const rows = store.rows.all();
    this.landings = rows.flatMap((row) => {
      const landing = row.kind === "landing" && digestOf(store, row).landing;
      return landing ? { ...landing, row } : [];
    });
    this.holds = holdsIn(store);
    for (const landing of this.landings)
      for (const conversation of landing.tasks) this.aims.set(conversation, landing);
    for (const { merges = [], conversation, kind } of rows)
      for (const commit of kind === "landing" ? [] : merges)
        this.merges.set(commit, (this.merges.get(commit) ?? new Set<string>()).add(conversation));
  }

  /** Those to show, with what needs someone first, and the count of older ones. */
  select(since: number | undefined, project?: string): { shown: Conversation[]; omitted: number } {
    const all = this.store.rows
      .conversations()
      .filter(({ newest }) => (project ?? newest.project) === newest.project);
    const shown = all
      .map((conversation) => ({
        conversation,
        state: this.stateOf(conversation),
        seq: conversation.newest.seq,
      }))
      .filter(({ conversation: { newest }, state }) => {
        const isSettled = state === "landed" || state === "done" || (state === "look" && !isUnmerged(newest));
        return (newest.endedAt ?? Infinity) >= (since ?? (isSettled ? Date.now() - SETTLED_MS : 0));
      })
      .sort(inReportOrder);
    return { shown: shown.map(({ conversation }) => conversation), omitted: all.length - shown.length };
  }

  /** These conversations, and those whose rows say something of them. */
  withRelated(changed: Set<string>): Set<string> {
    const { rows } = this.store;
    const own = this.landings.filter(({ row }) => changed.has(row.id));
    const isRelated = ({ row, tasks }: Report["landings"][number]): boolean =>
      tasks.some((task) => changed.has(task)) ||
      (row.status !== "completed" && own.some((other) => other.row.project === row.project));
    return new Set([
      ...changed,
      ...own.flatMap(({ tasks, held }) => [
        ...tasks,
        ...held.flatMap(({ task_id }) => rows.get(task_id)?.conversation ?? []),
      ]),
      // A hold on a dependent ends with the hold under it.
      ...this.landings
        .filter(isRelated)
        .flatMap(({ row, held }) => [
          row.id,
          ...held.flatMap(({ code, task_id }) =>
            code === "depends_on_held" ? (rows.get(task_id)?.conversation ?? []) : [],
          ),
        ]),
    ]);
  }

  view(conversation: Conversation): ConversationView {
    const { store } = this;
    const { id, newest, after } = conversation;
    const tasks = conversation.tasks.map((row) => taskInList(store, row));
    const [held, aim] = [this.holdOn(conversation), this.aims.get(id)];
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
      next: [],
      after: after.length > 0 ? after.map((other) => store.rows.get(other)?.name ?? other) : undefined,
      ...(conversation.tasks.findLast(({ workSize }) => workSize)?.workSize ??
        sizeOf(conversation.tasks.filter(({ hasChanges }) => hasChanges).map((row) => digestOf(store, row)))),
      cost_usd: conversation.costUsd,
      unpriced: tasks.some(({ unpriced }) => unpriced) || undefined,
      unmerged: conversation.hasUnmergedWork || undefined,
      undoes: lastMerge === undefined ? undefined : (this.merges.get(lastMerge)?.size ?? 1),
      held,
      tasks,
    };
    try {
      const task = store.state(newest.id);
      const merged = view.state === "landed" && conversation.tasks.findLast(({ wasMerged }) => wasMerged);
      view.branch = task.spec.landing?.branch ?? (merged ? digestOf(store, merged).landedOn : undefined);
      const {
        label,
        text,
        next = [],
      } = task.spec.landing && isOver(task) ? ofLanding(task, view) : ofTask(task, view, aim);
      const why = text
        ? { label, text: oneLine(text, WHY_LENGTH - (label ? label.length + 2 : 0)) }
        : undefined;
      const { proof, passed, still_failing = [] } = task.verification ?? {};
      return { ...view, why, next, proof, redTests: passed && hasLanded(task) ? still_failing : undefined };
    } catch (error) {
      return { ...view, why: { text: oneLine(messageOf(error), WHY_LENGTH) } };
    }
  }

  holdOn({ id }: Conversation): Hold | undefined {
    return this.holds(id);
  }

  private stateOf(conversation: Conversation): ReportState {
    const { newest, tasks } = conversation;
    const { status, endedAt, kind } = newest;
    if (status === "needs_input") return "needs_input";
    if (endedAt === undefined) return status === "running" || status === "stopped" ? "working" : "waiting";
    if (kind === "landing") return this.stateOfLanding(newest);
    if (newest.isDismissed && !newest.wasMerged) return "done";
    const hasWork = conversation.hasUnmergedWork;
    const wasMerged =
      status === "completed"
        ? tasks.some((task) => task.wasMerged)
        : tasks.findLast(({ startedAt }) => startedAt)?.wasMerged;
    if (!hasWork && wasMerged && tasks.some(({ hasChanges }) => hasChanges)) return "landed";
    if (status !== "completed") return "failed";
    return newest.needsLook || this.holdOn(conversation) ? "look" : hasWork ? "ready" : "done";
  }

  private stateOfLanding(row: TaskRow): ReportState {
    const { held = [], hasLanded = false } = digestOf(this.store, row).landing ?? {};
    const settled = hasLanded ? "landed" : "done";
    const isDismissed = row.isDismissed && !row.wasMerged;
    if (row.status === "completed") return row.needsLook && !isDismissed ? "look" : settled;
    const isOpen = ({ task_id }: HeldTask): boolean => {
      const task = this.store.rows.get(task_id);
      return (
        task !== undefined && !["landed", "done"].includes(this.stateOf(this.store.rows.conversationOf(task)))
      );
    };
    const isSuperseded = this.landings.some(
      (later) => later.row.project === row.project && later.row.seq > row.seq && !later.isDryRun,
    );
    // A failed landing needs nobody once its held tasks are dealt with, or a later landing has run.
    if (isSuperseded || (held.length > 0 && !held.some(isOpen))) return settled;
    return isDismissed ? "done" : "failed";
  }
}

function sizeOf(changes: Digest[]): Pick<ConversationView, "files" | "added" | "removed"> {
  if (changes.length === 0) return {};
  const sum = (side: keyof LineCount): number =>
    changes.reduce((total, { lines }) => total + (lines?.[side] ?? 0), 0);
  const files = new Set(changes.flatMap((change) => change.files)).size - sum("renames");
  // Outside git there are no counts of lines.
  return changes.every(({ lines }) => lines)
    ? { files, added: sum("added"), removed: sum("removed") }
    : { files };
}

interface Reason {
  label?: string;
  text?: string;
  next?: Action[];
}

function ofTask(
  task: TaskState,
  { state, held, branch: landedOn }: ConversationView,
  aim?: { branch?: string; row: TaskRow },
): Reason {
  const { ending, verification, warnings, waiting } = task;
  // Named in full: with no arguments a landing takes all that is ready, into the user's files.
  const land: Action = { do: "land", tasks: [task.spec.id], branch: aim?.branch };
  const changed = verification?.findings?.flatMap(({ tests, files }) => tests ?? files ?? []);
  const declared =
    changed && verification?.proof !== "suspect"
      ? ` As declared, it changed or removed tests${changed.length > 0 ? `: ${someOf([...new Set(changed)], 3)}` : ""}.`
      : "";
  switch (state) {
    case "needs_input":
      return { text: activityOf(task), next: [{ do: "status" }, { do: "answer" }] };
    case "failed": {
      const error = ending?.error;
      const check =
        error?.code === "verify_failed" && verification?.passed === false ? verification : undefined;
      // A record of an older release has only the output.
      const gist = check && !check.cause && gistOf(check.output, WHY_LENGTH - 20);
      const text = error ? gist || factText(error) : `It was ${ending?.status}.`;
      return { label: error?.code, text, next: wayOn(task) };
    }
    case "look":
      if (suspectsIn(task).length > 0)
        return {
          label: "suspect",
          text: suspicionOf(task),
          next: [{ do: "diff" }, { ...land, accept: "suspect" }],
        };
      if (held) return { label: `held, ${held.code}`, text: factText(held), next: held.next };
      return verification?.stale
        ? { label: "stale", text: "its files were edited after the check", next: [{ do: "verify" }] }
        : { text: warnings[0] && factText(warnings[0]), next: warnings[0]?.next ?? [{ do: "show" }] };
    case "ready":
      return {
        text:
          (task.worktree?.steps.some(({ restOf }) => restOf)
            ? "What a merge left out is still unmerged. "
            : "") +
          (verification?.passed
            ? verification.still_failing
              ? "Its check shows no new failure."
              : "Its check passed."
            : "It has no check.") +
          declared,
        next: [aim && aim.row.endedAt === undefined ? { do: "wait", task: aim.row.id } : land],
      };
    case "working":
    case "waiting":
      return {
        text: activityOf(task),
        next: waiting?.next ?? (waiting?.status === "blocked" ? [] : [{ do: "wait" }]),
      };
    case "landed":
      return {
        text: (landedOn ? `It is on the branch ${landedOn}.` : "It is merged into your files.") + declared,
      };
    default: {
      if (task.isUndone) return { text: "It was undone." };
      const how = ending?.error
        ? `failed (${ending.error.code.replaceAll("_", " ")})`
        : `been ${ending?.status}`;
      return {
        text: task.isDismissed
          ? `Dismissed. It had ${how}.`
          : task.text && oneLine(task.text, WHY_LENGTH / 2),
      };
    }
  }
}

function suspicionOf(task: TaskState): string {
  const { proof, findings = [] } = task.verification ?? {};
  // Under `may_change_tests`, the findings about tests are not why it is held.
  const finding = task.spec.options.may_change_tests
    ? findings.find(({ kind }) => kind === "check_changed" || kind === "wrong_copy")
    : findings[0];
  if (proof === "suspect" && finding) return finding.detail;
  return suspectsIn(task).includes(task.spec.conversation)
    ? "an earlier check found its pass suspect, and only the same check can clear that"
    : "it builds on work whose pass is suspect";
}

function ofLanding(task: TaskState, { state }: ConversationView): Reason {
  const { landed = [], held = [], ending, verification, warnings } = task;
  const { passed, still_failing, flaky, flaky_tests } = verification ?? {};
  const checked =
    passed && landed.length > 0 ? (still_failing ? ", with no new failure" : ", which passed together") : "";
  const names = held.map(({ name, task_id }) => name ?? task_id);
  const summary = [
    `${landingSummary(task)}${checked}${names.length > 0 ? `; held ${someOf(names, 5)}` : ""}.`,
    still_failing && `Still failing: ${someOf(still_failing, 3)}.`,
    flaky && `Flaky: ${flaky_tests ? someOf(flaky_tests, 3) : "the check"} failed once, and then passed.`,
  ]
    .filter(Boolean)
    .join(" ");
  const isCause = held.length === 0 && state === "failed";
  const problem = isCause ? (ending?.error ?? { cause: `It was ${ending?.status}.` }) : warnings[0];
  const push = landingNote(task).next?.filter((action) => action.do === "push") ?? [];
  const ifFailed: Action[] =
    ending?.status === "interrupted" ? [{ do: "resume" }] : push.length > 0 ? push : [{ do: "show" }];
  return {
    text: problem
      ? `${landed.length > 0 || !isCause ? summary : "Nothing landed."} ${factText(problem)}`
      : summary,
    next: state === "failed" ? ifFailed : push,
  };
}

/** What is left of the subscription's limits, by the newest task that was paid for. A limit that has reset since is left out. */
export function allowanceIn(store: TaskStore): Allowance[] | undefined {
  const newest = store.rows.all().findLast(({ costUsd }) => costUsd);
  const current = (newest && digestOf(store, newest).allowance)?.filter(
    ({ resets_at }) => !resets_at || Date.parse(resets_at) > Date.now(),
  );
  return current?.length ? current : undefined;
}
