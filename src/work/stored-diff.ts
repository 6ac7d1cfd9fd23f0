import { readFile } from "node:fs/promises";
import { replaceWhole } from "../system/disk.js";
import { errnoOf } from "../system/failure.js";
import type { FileDiff } from "../system/git/diff.js";
import type { ReadonlyRecords } from "../task/records.js";

const pathOf = (records: ReadonlyRecords, id: string): string => records.fileOf(id, "diff.json");

/** An ended task's diff is stored, so that it outlives its worktree, its branch and later edits. */
export function storeDiff(records: ReadonlyRecords, id: string, files: FileDiff[]): void {
  if (files.length > 0) replaceWhole(pathOf(records, id), JSON.stringify(files));
}

export async function storedDiff(records: ReadonlyRecords, id: string): Promise<FileDiff[]> {
  try {
    return JSON.parse(await readFile(pathOf(records, id), "utf8")) as FileDiff[];
  } catch (error) {
    if (errnoOf(error) === "ENOENT") return [];
    throw error;
  }
}
