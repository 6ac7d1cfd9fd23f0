import { appendWhole } from "../process/disk.js";
import { isProgress, type Stamped } from "../task/events.js";
import type { LogLine } from "../task/live-task.js";
import { eventLine } from "./task-file.js";

/** Progress past this is not stored. Nothing else is ever left out, so a result always is. */
const MAX_PROGRESS_BYTES = 8 * 1024 * 1024;

const RETRY_MS = 1000;
const CAP_NOTE = "[the stored log has reached its cap of 8 MB; only its last lines will be added]";

/** Appends one task's events to its file, in order. */
export class TaskWriter {
  /** Lines not yet on disk: progress for an instant, and anything that a full disk refused. */
  private backlog = "";
  private text: Stamped | undefined;
  private committed: Stamped | undefined;
  private scheduled = false;
  private retry: NodeJS.Timeout | undefined;

  constructor(
    private readonly path: string,
    private progressBytes = 0,
    private storedLogs = 0,
  ) {}

  get isBehind(): boolean {
    return this.backlog !== "";
  }

  /** Appends an event from the task's stream. Never throws: what the disk refuses is tried again. */
  write(event: Stamped): void {
    if (event === this.committed) return void (this.committed = undefined);
    if (event.type === "text") this.text = event;
    else if (isProgress(event)) this.addProgress(event);
    else {
      this.backlog += this.takeText() + eventLine(event);
      return this.flush();
    }
    if (this.scheduled || this.progressBytes >= MAX_PROGRESS_BYTES) return;
    this.scheduled = true;
    // One write for all the lines of a chunk.
    queueMicrotask(() => {
      this.scheduled = false;
      const text = this.takeText();
      this.progressBytes += Buffer.byteLength(text);
      this.backlog += text;
      this.flush();
    });
  }

  /** Writes an event ahead of the stream, for a client is about to be told of it. It is on disk on return, or this throws. */
  commit(event: Stamped, recentLog: LogLine[] = [], sync = true): void {
    const missing = recentLog.filter(({ n }) => n > this.storedLogs);
    this.backlog +=
      missing.map(({ n, text }) => eventLine({ type: "log", n, text, at: event.at })).join("") +
      this.takeText();
    this.storedLogs = missing.at(-1)?.n ?? this.storedLogs;
    appendWhole(this.path, this.backlog + eventLine(event), { sync });
    this.backlog = "";
    this.committed = event;
  }

  flush(): void {
    if (this.backlog === "" || this.retry) return;
    try {
      appendWhole(this.path, this.backlog);
      this.backlog = "";
    } catch {
      this.retry = setTimeout(() => {
        this.retry = undefined;
        this.flush();
      }, RETRY_MS).unref();
    }
  }

  discard(): void {
    this.backlog = "";
    this.text = undefined;
  }

  private addProgress(event: Stamped): void {
    if (this.progressBytes >= MAX_PROGRESS_BYTES) return;
    const line = eventLine(event);
    this.progressBytes += Buffer.byteLength(line);
    this.storedLogs = event.n ?? this.storedLogs;
    const isFull = this.progressBytes >= MAX_PROGRESS_BYTES;
    this.backlog += isFull
      ? eventLine({ type: "log", n: event.n ?? ++this.storedLogs, text: CAP_NOTE, at: event.at })
      : line;
    if (isFull) this.flush();
  }

  // Only the newest interim text matters.
  private takeText(): string {
    const line = this.text ? eventLine(this.text) : "";
    this.text = undefined;
    return line;
  }
}
