import { readFileSync } from "node:fs";
import { join } from "node:path";
import { appendWhole, replaceWhole } from "../../system/disk.js";
import { orNothing } from "../../system/or-nothing.js";
import type { TaskRow } from "../row.js";
import { FORMAT } from "./task-file.js";

/** The rows of ended tasks, so that a start need not read their files. Only a cache: it may be deleted or lag. */
export class RowIndex {
  private readonly path: string;
  private lines = 0;

  constructor(home: string) {
    this.path = join(home, `index-${FORMAT}.ndjson`);
  }

  read(): Map<string, TaskRow> {
    const rows = new Map<string, TaskRow>();
    try {
      const lines = readFileSync(this.path, "utf8").split("\n");
      // A torn line may have been newer than a whole one before it, so then nothing is trusted.
      if (lines.pop() !== "") throw new Error("torn");
      for (const line of lines) {
        const row = JSON.parse(line) as TaskRow;
        if (typeof row.seq !== "number" || typeof row.endedAt !== "number") throw new Error("not a row");
        // One from an earlier release lacks these, and is made again.
        if (row.spans) rows.set(row.id, row);
      }
      this.lines = lines.length;
    } catch {
      rows.clear();
      this.lines = Infinity;
    }
    return rows;
  }

  /** A write that fails loses nothing: a row that is missing is made again from its task's file. */
  add(row: TaskRow): void {
    orNothing(() => appendWhole(this.path, `${JSON.stringify(row)}\n`));
    this.lines++;
  }

  /** Whether replaced and removed rows make up so much of it that a rewrite pays. */
  isBloated(rowCount: number): boolean {
    return this.lines > rowCount * 1.2 + 100;
  }

  rewrite(rows: TaskRow[]): void {
    orNothing(() =>
      replaceWhole(this.path, rows.map((row) => `${JSON.stringify(row)}\n`).join(""), { sync: false }),
    );
    this.lines = rows.length;
  }
}
