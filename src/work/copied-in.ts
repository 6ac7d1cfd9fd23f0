import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { inSlices, replaceWhole } from "../system/disk.js";
import { statOf } from "../system/git/raw-path.js";
import type { ReadonlyRecords } from "../task/records.js";

// The ignored files that were copied into a worktree, as the task found them. A landing looks for their text in
// the work. They are kept beside the task's record and not in git, where a push could take them along.

const MAX_BYTES = 2 * 1024 * 1024;
const MAX_FILES = 2000;

export type CopiedFile = [path: string, bytes: Buffer];

/** Those nearest to the root come first, so that a folder of installed packages does not crowd out `.env`. */
export const readCopied = (root: string, included: string[]): Promise<CopiedFile[]> =>
  readWithinLimits(
    root,
    included.toSorted((a, b) => a.split("/").length - b.split("/").length),
  );

/** Reads files and folders in the order given, skipping what no longer fits. */
export async function readWithinLimits(root: string, wanted: string[]): Promise<CopiedFile[]> {
  const paths = wanted.slice(0, MAX_FILES);
  let room = MAX_BYTES;
  const files = await inSlices(paths, (path): CopiedFile[] => {
    try {
      const file = join(root, path);
      if (statOf(file)?.isDirectory()) {
        paths.push(
          ...readdirSync(file)
            .map((name) => `${path}/${name}`)
            .slice(0, MAX_FILES - paths.length),
        );
        return [];
      }
      // `.env` is often a link to a file that is kept elsewhere.
      const stat = statSync(file);
      if (!stat.isFile() || stat.size > room) return [];
      room -= stat.size;
      return [[path, readFileSync(file)]];
    } catch {
      // The task cannot read it either.
      return [];
    }
  });
  return files.flat();
}

const noteOf = (records: ReadonlyRecords, id: string): string => records.fileOf(id, "copied-in.json");

export function keepCopied(records: ReadonlyRecords, id: string, files: CopiedFile[]): void {
  const encoded = files.map(([path, bytes]) => [path, bytes.toString("base64")]);
  if (files.length > 0) replaceWhole(noteOf(records, id), JSON.stringify(encoded));
}

export function copiedFor(records: ReadonlyRecords, id: string): CopiedFile[] {
  if (!existsSync(noteOf(records, id))) return [];
  const encoded = JSON.parse(readFileSync(noteOf(records, id), "utf8")) as [string, string][];
  return encoded.map(([path, text]) => [path, Buffer.from(text, "base64")]);
}
