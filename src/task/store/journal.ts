import { createHash } from "node:crypto";
import {
  closeSync,
  existsSync,
  fstatSync,
  openSync,
  readdirSync,
  readSync,
  rmSync,
  statSync,
  truncateSync,
} from "node:fs";
import { join } from "node:path";
import { appendWhole, makePrivateFolder, pathsIn, replaceWhole, syncFolder } from "../../system/disk.js";
import { errnoOf } from "../../system/failure.js";
import type { LogLine, Stamped } from "../events.js";
import { headerLine, readLogLines, readTaskFile, type TaskRecord } from "./task-file.js";
import { TaskWriter } from "./task-writer.js";

const SUFFIX = ".ndjson";
const DAY_MS = 24 * 3600 * 1000;
const KEPT_MS = { answers: DAY_MS, chats: 30 * DAY_MS };

/** The home's tasks on disk: one append-only file of events each, and a folder for each task's other files. */
export class Journal {
  private readonly folder: string;

  constructor(private readonly home: string) {
    this.folder = makePrivateFolder(join(home, "tasks"));
  }

  ids(): string[] {
    return readdirSync(this.folder).flatMap((name) =>
      name.endsWith(SUFFIX) ? name.slice(0, -SUFFIX.length) : [],
    );
  }

  /** Stores all of the tasks, or throws and stores none. */
  create(headers: (Stamped & { type: "created" })[]): void {
    const made: string[] = [];
    try {
      for (const header of headers) {
        made.push(header.spec.id);
        appendWhole(this.pathOf(header.spec.id), headerLine(header), { sync: true, flags: "wx" });
      }
      syncFolder(this.folder);
    } catch (error) {
      if (errnoOf(error) === "EEXIST") made.pop();
      for (const id of made) rmSync(this.pathOf(id), { force: true });
      throw error;
    }
  }

  read(id: string): TaskRecord {
    return readTaskFile(this.pathOf(id));
  }

  readLog(id: string, after: number, limit: number): LogLine[] {
    return readLogLines(this.pathOf(id), after, limit);
  }

  /** A writer for a new task, or for one that was just read. */
  writer(id: string, record?: Omit<TaskRecord, "prompt">): TaskWriter {
    const path = this.pathOf(id);
    if (!record) return new TaskWriter(path);
    // The next event must begin on a line of its own.
    if (record.tornAt !== undefined) truncateSync(path, record.tornAt);
    return new TaskWriter(path, record.state.logCount > 0 ? statSync(path).size : 0, record.state.logCount);
  }

  /** Whether its last line is complete. */
  endsWhole(id: string): boolean {
    if (!this.has(id)) return false;
    const [fd, last] = [openSync(this.pathOf(id), "r"), Buffer.alloc(1)];
    try {
      readSync(fd, last, 0, 1, Math.max(0, fstatSync(fd).size - 1));
    } finally {
      closeSync(fd);
    }
    return last.toString() === "\n";
  }

  has(id: string): boolean {
    return existsSync(this.pathOf(id));
  }

  remove(id: string): void {
    rmSync(this.sidePath(id), { recursive: true, force: true });
    rmSync(this.pathOf(id), { force: true });
  }

  /** A place for a task's other files, removed with it. Not made until something is put there. */
  sidePath(id: string, name = ""): string {
    return join(this.home, "files", id, name);
  }

  /** Stores text that is too long for an answer, and returns its path. */
  spill(name: string, text: string, id?: string): string {
    const file = `${name}-${createHash("sha256").update(text).digest("hex").slice(0, 12)}.json`;
    const path = id ? this.sidePath(id, file) : join(this.home, "answers", file);
    replaceWhole(path, text, { sync: false });
    return path;
  }

  /** Removes the spilled answers that belong to no task, and the hooks' notes of chats, once nobody can still need them. */
  prune(): void {
    for (const [folder, keptMs] of Object.entries(KEPT_MS))
      for (const file of pathsIn(join(this.home, folder)))
        if (statSync(file).mtimeMs < Date.now() - keptMs) rmSync(file);
  }

  private pathOf(id: string): string {
    return join(this.folder, id + SUFFIX);
  }
}
