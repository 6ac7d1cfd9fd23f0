import { appendFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { renameFile } from "../system/disk.js";
import { clip } from "../system/text.js";

const MAX_BYTES = 1024 * 1024;

/** The daemon's own log. At its cap it becomes `daemon.log.1`, which replaces the one before. */
export function logFile(home: string): (line: string) => void {
  const path = join(home, "daemon.log");
  return (line) => {
    try {
      const text = `${new Date().toISOString()} ${clip(line, 4000)}\n`;
      if ((statSync(path, { throwIfNoEntry: false })?.size ?? 0) + Buffer.byteLength(text) > MAX_BYTES)
        renameFile(path, `${path}.1`);
      appendFileSync(path, text, { mode: 0o600 });
    } catch {
      // There is nowhere left to report it.
    }
  };
}
