// The rules for tools that run in the CLI itself, where no sandbox holds them.
import { readlinkSync } from "node:fs";
import { isAbsolute, join, sep } from "node:path";
import { isInside, realPath } from "../disk.js";
import { statOf } from "../git/raw-path.js";
import type { Sandbox } from "./policy.js";

// These differ from process to process, and hold the CLI's own environment.
const SYSTEM = ["/proc", "/sys", "/dev"];
const MAX_LINKS = 40;

/** Where a path leads, also through a link to something that is not there yet. Undefined if that cannot be told. */
function destinationOf(path: string): string | undefined {
  const names = path.split(sep);
  let here: string = sep;
  for (let links = 0, name; (name = names.shift()) !== undefined;) {
    const next = join(here, name);
    if (SYSTEM.includes(next)) return undefined;
    if (!statOf(next)?.isSymbolicLink()) here = next;
    else {
      if (++links > MAX_LINKS) return undefined;
      const target = readlinkSync(next);
      if (isAbsolute(target)) here = sep;
      names.unshift(...target.split(sep));
    }
  }
  return here;
}

// The folders that contain the path. Ignores case, since the disk may.
const closing = (folders: string[], path: string): string[] =>
  folders.filter((folder) => isInside(folder.toLowerCase(), path.toLowerCase()));

/** The rule for the deepest folder decides. */
function isHidden({ hidden, visible, writable }: Sandbox, path: string): boolean {
  const open = [...visible, ...writable].filter((folder) => isInside(folder, path));
  return closing(hidden, path).some((closed) => !open.some((folder) => folder.length > closed.length));
}

export function mayRead(sandbox: Sandbox, path: string): boolean {
  const real = destinationOf(path);
  return real !== undefined && !isHidden(sandbox, real);
}

/** Whether a folder may be searched: it must be readable, with nothing hidden below it. */
export const maySearch = (sandbox: Sandbox, path: string): boolean =>
  mayRead(sandbox, path) && !sandbox.hidden.some((closed) => isInside(realPath(path), closed));

export function mayWrite(sandbox: Sandbox, path: string): boolean {
  const real = destinationOf(path);
  return (
    real !== undefined &&
    sandbox.writable.some((folder) => isInside(folder, real)) &&
    closing(sandbox.readOnly, real).length === 0 &&
    !real.toLowerCase().split(sep).includes(".git") &&
    !isHidden(sandbox, real)
  );
}
