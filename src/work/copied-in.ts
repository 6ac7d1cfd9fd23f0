import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { inSlices, readJson, replaceWhole } from "../system/disk.js";
import { orNothing } from "../system/or-nothing.js";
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
  const read = (path: string): CopiedFile | undefined => {
    const file = join(root, path);
    if (statOf(file)?.isDirectory()) {
      const names = readdirSync(file).slice(0, MAX_FILES - paths.length);
      paths.push(...names.map((name) => `${path}/${name}`));
      return undefined;
    }
    // `.env` is often a link to a file that is kept elsewhere.
    const stat = statSync(file);
    if (!stat.isFile() || stat.size > room) return undefined;
    room -= stat.size;
    return [path, readFileSync(file)];
  };
  // What we cannot read, the task cannot either.
  const files = await inSlices(paths, (path) => orNothing(() => read(path)));
  return files.filter((file) => file !== undefined);
}

const noteOf = (records: ReadonlyRecords, id: string): string => records.fileOf(id, "copied-in.json");

export function keepCopied(records: ReadonlyRecords, id: string, files: CopiedFile[]): void {
  const encoded = files.map(([path, bytes]) => [path, bytes.toString("base64")]);
  if (files.length > 0) replaceWhole(noteOf(records, id), JSON.stringify(encoded));
}

export function copiedFor(records: ReadonlyRecords, id: string): CopiedFile[] {
  const encoded = readJson<[string, string][]>(noteOf(records, id)) ?? [];
  return encoded.map(([path, text]) => [path, Buffer.from(text, "base64")]);
}
