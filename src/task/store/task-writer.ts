import { appendWhole } from "../../system/disk.js";
import { isProgress, logLinesOf, type LogLine, type Stamped } from "../events.js";
import { eventLine, eventPieces } from "./task-file.js";

/** Progress past this is not stored. Nothing else is ever left out, so a result always is. */
const MAX_PROGRESS_BYTES = 8 * 1024 * 1024;

const RETRY_MS = 1000;
const CAP_NOTE = "[the stored log has reached its cap of 8 MB; only its last lines will be added]";

/** Appends one task's events to its file, in order. */
export class TaskWriter {
  /** Lines not yet on disk: progress for an instant, and anything that a full disk refused. */
  private backlog = "";
  /** What comes before those, up to the last event that is no progress. */
  private earlier: Iterable<string>[] = [];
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
    return this.backlog !== "" || this.earlier.length > 0;
  }

  /** It stores no more progress. */
  get isFull(): boolean {
    return this.progressBytes >= MAX_PROGRESS_BYTES;
  }

  /** Appends an event from the task's stream. Never throws: what the disk refuses is tried again. */
  write(event: Stamped): void {
    if (event === this.committed) return void (this.committed = undefined);
    if (event.type === "text") this.text = event;
    else if (event.type === "logs")
      for (const { n, text } of logLinesOf(event)) this.addProgress({ type: "log", n, text, at: event.at });
    else if (isProgress(event)) this.addProgress(event);
    else {
      this.earlier.push([this.backlog + this.takeText()], eventPieces(event));
      this.backlog = "";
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

  /** Writes an event ahead of the stream, for a client is about to be told of it. It is on disk on return, or this throws. */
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
    [this.earlier, this.backlog, this.text] = [[], "", undefined];
  }

  private append(last: string, sync: boolean): void {
    appendWhole(this.path, chained([...this.earlier, [this.backlog + last]]), { sync });
    [this.earlier, this.backlog] = [[], ""];
  }

  private addProgress(event: Stamped): void {
    if (this.isFull) return;
    const line = eventLine(event);
    this.progressBytes += Buffer.byteLength(line);
    this.storedLogs = event.n ?? this.storedLogs;
    this.backlog +=
      this.progressBytes >= MAX_PROGRESS_BYTES
        ? eventLine({ type: "log", n: event.n ?? ++this.storedLogs, text: CAP_NOTE, at: event.at })
        : line;
    if (this.progressBytes >= MAX_PROGRESS_BYTES) this.flush();
  }

  // Only the newest interim text matters.
  private takeText(): string {
    const line = this.text ? eventLine(this.text) : "";
    this.text = undefined;
    return line;
  }
}

function* chained(lists: Iterable<string>[]): Iterable<string> {
  for (const list of lists) for (const piece of list) if (piece) yield piece;
}
