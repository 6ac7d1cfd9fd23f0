import { isUtf8 } from "node:buffer";
import { lstatSync, rmdirSync, type Stats } from "node:fs";
import { dirname, join } from "node:path";
import { errnoOf } from "../failure.js";
import { orNothing } from "../or-nothing.js";

// A file's name is bytes, and need not be UTF-8. In a string, each such byte is a lone surrogate from U+DC80 up.

const ESCAPED = /([\udc80-\udcff])/u;

export const pathFromBytes = (bytes: Buffer): string =>
  isUtf8(bytes)
    ? bytes.toString()
    : bytes
        .toString("latin1")
        .replace(/[\x80-\xff]/g, (char) => String.fromCharCode(0xdc00 + char.charCodeAt(0)));

/** The path as a string, or as bytes if it is not UTF-8. Git and the file system take either. */
export const rawPath = (path: string): string | Buffer =>
  ESCAPED.test(path)
    ? Buffer.concat(
        path
          .split(ESCAPED)
          .map((part, index) => (index % 2 ? Buffer.of(part.charCodeAt(0) - 0xdc00) : Buffer.from(part))),
      )
    : path;

/** What is at a path, if anything that can be seen. */
export const statOf = (path: string): Stats | undefined =>
  orNothing(() => lstatSync(rawPath(path), { throwIfNoEntry: false }));

/** Differs once a file has been written to; survives a move. */
export function signatureOf(path: string): string {
  const stat = statOf(path);
  if (!stat) return "absent";
  return stat.isDirectory() ? "folder" : `${stat.size} ${Math.round(stat.mtimeMs)} ${stat.mode}`;
}

/** The path for display. A lone surrogate would break a client's JSON. */
export const shownPath = (path: string): string => (ESCAPED.test(path) ? rawPath(path).toString() : path);

export function pruneFolders(root: string, deepest: string): void {
  for (let folder = deepest; folder !== "."; folder = dirname(folder)) {
    try {
      rmdirSync(rawPath(join(root, folder)));
    } catch (error) {
      if (errnoOf(error) !== "ENOENT") return;
    }
  }
}
