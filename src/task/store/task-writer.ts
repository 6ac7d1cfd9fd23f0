import { appendWhole } from "../../system/disk.js";
import { isProgress, type LogLine, type Stamped } from "../events.js";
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

  /** Whether the cap on progress is reached. */
  get isFull(): boolean {
    return this.progressBytes >= MAX_PROGRESS_BYTES;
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
    if (this.scheduled || this.isFull) return;
    this.scheduled = true;
    // One write for all the lines of a chunk.
    queueMicrotask(() => {
      this.scheduled = false;
      if (this.text) this.addProgress(this.text);
      // Past the cap it waits for the next event that is stored.
      if (!this.isFull) this.text = undefined;
      this.flush();
    });
  }

  /** Stores an event now, before a client is told of it, or throws. `write` then skips that event. */
  commit(event: Stamped, recentLog: LogLine[] = [], sync = true): void {
    const missing = recentLog.filter(({ n }) => n > this.storedLogs);
    this.backlog +=
      missing.map(({ n, text }) => eventLine({ type: "log", n, text, at: event.at })).join("") +
      this.takeText();
    this.storedLogs = missing.at(-1)?.n ?? this.storedLogs;
    this.append(eventLine(event), sync);
    this.committed = event;
  }

  flush(): void {
    if (!this.isBehind || this.retry) return;
    try {
      this.append("", false);
    } catch {
      this.retry = setTimeout(() => {
        this.retry = undefined;
        this.flush();
      }, RETRY_MS).unref();
    }
  }

  discard(): void {
    [this.backlog, this.text] = ["", undefined];
  }

  private append(last: string, sync: boolean): void {
    appendWhole(this.path, this.backlog + last, { sync });
    this.backlog = "";
  }

  private addProgress(event: Stamped): void {
    if (this.isFull) return;
    const line = eventLine(event);
    this.progressBytes += Buffer.byteLength(line);
    this.storedLogs = event.n ?? this.storedLogs;
    this.backlog += this.isFull
      ? eventLine({ type: "log", n: event.n ?? ++this.storedLogs, text: CAP_NOTE, at: event.at })
      : line;
    if (this.isFull) this.flush();
  }

  // Only the newest interim text matters.
  private takeText(): string {
    const line = this.text ? eventLine(this.text) : "";
    this.text = undefined;
    return line;
  }
}
