import { randomBytes } from "node:crypto";
import { concat, defer, finalize, Subject, type Observable } from "rxjs";
import { explain, messageOf, Refusal } from "../../system/failure.js";
import { Catalogue } from "../catalogue.js";
import {
  isProgress,
  type Ending,
  type LogLine,
  type Stamped,
  type TaskEvent,
  type TaskSpec,
} from "../events.js";
import { LiveTask, REPLAY_LINES } from "../live-task.js";
import type { TaskRecords } from "../records.js";
import { initialState, reduce } from "../reduce.js";
import { rowOf, type TaskRow } from "../row.js";
import { addSpend } from "../spend.js";
import { isOver, type TaskState } from "../state.js";
import { Journal } from "./journal.js";
import { RowIndex } from "./row-index.js";
import { SpendLedger } from "./spend-ledger.js";
import { IncompleteHeader } from "./task-file.js";
import type { TaskWriter } from "./task-writer.js";

export interface Change {
  id: string;
  conversation: string;
  /** `status` also covers a task's creation, end and removal. */
  kind: "detail" | "status";
}

interface OpenTask {
  task: LiveTask;
  writer: TaskWriter;
}

/** Every task of the home: those that have not ended in memory, the rest as rows over their files. */
export class TaskStore implements TaskRecords {
  readonly journal: Journal;
  readonly rows = new Catalogue();
  readonly live = new Map<string, LiveTask>();
  /** Files that are damaged or too new, with what to tell the user. */
  readonly unreadable = new Map<string, string>();
  /** The number of subscribers to `change$`, for `daemon status` and the tests for leaks. */
  listeners = 0;
  private readonly changes = new Subject<Change>();
  /** Changes to tasks' rows and states. What a subagent writes is not here, but in its task's `log$`. */
  readonly change$: Observable<Change> = defer(() => {
    this.listeners++;
    return this.changes.pipe(finalize(() => this.listeners--));
  });
  private readonly created$ = new Subject<LiveTask>();
  /** The live tasks, and then each new one. */
  readonly live$: Observable<LiveTask> = defer(() => concat([...this.live.values()], this.created$));
  /** Live tasks, and ended ones whose last events a full disk has refused so far. */
  private readonly open = new Map<string, OpenTask>();
  private readonly index: RowIndex;
  private readonly ledger: SpendLedger;
  /** The ended task read last, for the calls that page through it. */
  private recent: WeakRef<TaskState> | undefined;

  constructor(
    home: string,
    private readonly log: (line: string) => void,
  ) {
    this.journal = new Journal(home);
    this.index = new RowIndex(home);
    this.ledger = new SpendLedger(home);
    addSpend(this.rows.spend, this.ledger.days);

    const indexed = this.index.read();
    const ids = this.journal.ids();
    const rows = ids.flatMap((id) => indexed.get(id) ?? this.load(id) ?? []).sort((a, b) => a.seq - b.seq);
    for (const row of rows) {
      this.rows.put(row);
      const task = this.open.get(row.id)?.task;
      if (task) this.live.set(row.id, task);
    }
    const ended = rows.filter(({ endedAt }) => endedAt !== undefined);
    if (this.index.isBloated(ended.length) || ended.some(({ id }) => !indexed.has(id)))
      this.index.rewrite(ended);
  }

  private load(id: string): TaskRow | undefined {
    try {
      const record = this.journal.read(id);
      const row = rowOf(record.state);
      if (isOver(record.state)) return row;
      const log = this.journal.readLog(id, Math.max(0, record.state.logCount - REPLAY_LINES), REPLAY_LINES);
      this.openTask(record.state, this.journal.writer(id, record), log);
      return row;
    } catch (error) {
      if (error instanceof IncompleteHeader) this.journal.remove(id);
      else {
        this.unreadable.set(id, messageOf(error));
        this.log(messageOf(error));
      }
      return undefined;
    }
  }

  private openTask(state: TaskState, writer: TaskWriter, log?: LogLine[]): LiveTask {
    const task = new LiveTask(state, (event) => writer.write(event), log);
    this.open.set(task.id, { task, writer });
    task.event$.subscribe((event) => {
      if (event.type === "ended") this.close(task, writer);
      if (event.type === "background")
        this.changes.next({ id: task.id, conversation: state.spec.conversation, kind: "detail" });
      else if (!isProgress(event)) this.publish(task.state);
    });
    return task;
  }

  private close({ id, state }: LiveTask, writer: TaskWriter): void {
    this.live.delete(id);
    this.recent = new WeakRef(state);
    if (writer.isBehind) return;
    this.open.delete(id);
    this.index.add(rowOf(state));
  }

  /** Starts with a letter, so that no model or shell takes it for a number. */
  newId(): string {
    const id = `t${randomBytes(4).toString("hex").slice(1)}`;
    return this.rows.get(id) || this.unreadable.has(id) || this.rows.conversation(id) ? this.newId() : id;
  }

  /** On disk when this returns; if it throws, none of them is. */
  create(drafts: { spec: Omit<TaskSpec, "seq">; prompt: string }[]): LiveTask[] {
    const at = Date.now();
    const headers = drafts.map(({ spec, prompt }, index) => ({
      type: "created" as const,
      at,
      spec: { ...spec, seq: this.rows.lastSeq + index + 1 },
      prompt,
    }));
    try {
      this.journal.create(headers);
    } catch (error) {
      throw new Refusal("storage", `The task could not be stored, so it was not started: ${explain(error)}`);
    }
    return headers.map(({ spec }) => {
      const task = this.openTask(initialState(spec, at), this.journal.writer(spec.id));
      this.live.set(task.id, task);
      this.publish(task.state);
      this.created$.next(task);
      return task;
    });
  }

  /** Adds an event to a live task. */
  emit(id: string, event: TaskEvent): void {
    const entry = this.open.get(id);
    if (!entry || isOver(entry.task.state)) return;
    entry.task.push(event.type === "ended" ? commitEnd(entry, event) : entry.task.stamp(event));
  }

  /** Adds an event to any task. It is on disk when this returns, or this throws and nothing has changed. */
  commit(id: string, event: TaskEvent): void {
    const entry = this.open.get(id);
    try {
      if (entry && this.live.has(id)) {
        const stamped = entry.task.stamp(event);
        entry.writer.commit(stamped);
        return entry.task.push(stamped);
      }
      const stamped = { ...event, at: Date.now() };
      entry?.writer.commit(stamped);
      this.open.delete(id);
      const known = this.recent?.deref();
      // Reading it again would hold a long result twice.
      const isKnown = !entry && known?.spec.id === id && this.journal.endsWhole(id);
      const record = isKnown ? { state: known } : this.journal.read(id);
      // Losing a "reported" to a power cut costs one repeated answer, which is not worth a flush.
      if (!entry) this.journal.writer(id, record).commit(stamped, [], event.type !== "reported");
      const state = entry ? record.state : reduce(record.state, stamped);
      this.recent = new WeakRef(state);
      this.index.add(rowOf(state));
      this.publish(state);
    } catch (error) {
      throw error instanceof Refusal
        ? error
        : new Refusal("storage", `Task ${id} could not be stored: ${explain(error)}`);
    }
  }

  private publish(state: TaskState): void {
    const row = rowOf(state);
    const earlier = this.rows.get(row.id);
    this.rows.put(row);
    this.changes.next({
      id: row.id,
      conversation: row.conversation,
      kind: earlier?.status === row.status && earlier.endedAt === row.endedAt ? "detail" : "status",
    });
  }

  row(id: string): TaskRow {
    const row = this.rows.get(id);
    if (row) return row;
    const problem = this.unreadable.get(id);
    if (problem) throw new Refusal("storage", problem);
    throw new Refusal(
      "unknown_task",
      `There is no task "${id.slice(0, 60)}". Ended tasks go after retention_days or a cleanup.`,
      { next: [{ do: "list" }] },
    );
  }

  state(id: string): TaskState {
    this.row(id);
    const recent = this.recent?.deref();
    const known = this.open.get(id)?.task.state ?? (recent?.spec.id === id ? recent : undefined);
    if (known) return known;
    const { state } = this.journal.read(id);
    if (!isOver(state))
      throw new Refusal(
        "storage",
        `The record of task ${id} has lost its end. Run "claude-orchestrator daemon stop" to have it recovered.`,
      );
    this.recent = new WeakRef(state);
    return state;
  }

  liveStates(): TaskState[] {
    return [...this.live.values()].map(({ state }) => state);
  }

  isLogFull(id: string): boolean {
    return this.open.get(id)?.writer.isFull ?? false;
  }

  /** Read when needed: a thousand queued prompts of a megabyte each do not belong in memory. */
  prompt(id: string): string {
    return this.journal.read(id).prompt;
  }

  fileOf(id: string, name: string): string {
    return this.journal.sidePath(id, name);
  }

  remove(row: TaskRow): void {
    this.open.get(row.id)?.writer.discard();
    this.open.delete(row.id);
    if (row.spend) this.ledger.add(row.spend);
    this.journal.remove(row.id);
    this.rows.delete(row);
    this.changes.next({ id: row.id, conversation: row.conversation, kind: "status" });
  }

  /** Whether exiting now would lose something that the disk has refused so far. */
  get isBehind(): boolean {
    return [...this.open.values()].some(({ writer }) => writer.isBehind);
  }
}

/** Flushes an end to disk before anyone hears of it. A success that a restart would forget is not one to report. */
function commitEnd({ task, writer }: OpenTask, ending: Ending): Stamped {
  const ended = task.stamp({ ...ending, type: "ended" });
  try {
    writer.commit(ended, task.recentLog());
    return ended;
  } catch (error) {
    if (ending.status !== "completed") return ended;
    const cause = `The work finished, but could not be stored, so read its result now: ${explain(error)}`;
    return task.stamp({ type: "ended", status: "failed", error: { code: "storage", cause } });
  }
}
