import { appendFileSync } from "node:fs";
import { replaceWhole } from "../system/disk.js";

const HALF_BYTES = 4 * 1024 * 1024;

/** A command's output on disk: all of it up to 8 MB, and otherwise its first and last 4 MB. Never throws. */
export class CappedLog {
  private readonly tail: Buffer[] = [];
  private size = 0;
  private tailSize = 0;
  private isBroken = false;

  constructor(private readonly path: string) {
    this.attempt(() => replaceWhole(path, "", { sync: false }));
  }

  write(chunk: Buffer): void {
    const room = Math.max(0, HALF_BYTES - this.size);
    this.size += chunk.length;
    if (room > 0) this.attempt(() => appendFileSync(this.path, chunk.subarray(0, room)));
    if (room >= chunk.length) return;
    this.tail.push(chunk.subarray(room));
    this.tailSize += chunk.length - room;
    while (this.tailSize - (this.tail[0]?.length ?? 0) >= HALF_BYTES)
      this.tailSize -= this.tail.shift()?.length ?? 0;
  }

  /** Returns its path, unless the disk refused it. */
  close(): string | undefined {
    const tail = Buffer.concat(this.tail).subarray(-HALF_BYTES);
    const missing = this.size - HALF_BYTES - tail.length;
    const gap = Buffer.from(missing > 0 ? `\n[${missing} bytes left out]\n` : "");
    if (tail.length > 0) this.attempt(() => appendFileSync(this.path, Buffer.concat([gap, tail])));
    return this.isBroken ? undefined : this.path;
  }

  private attempt(write: () => void): void {
    try {
      if (!this.isBroken) write();
    } catch {
      this.isBroken = true;
    }
  }
}
