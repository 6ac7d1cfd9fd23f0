import { createHash } from "node:crypto";
import { join } from "node:path";
import { removeFolder } from "../system/disk.js";
import { KeyedMutex } from "../system/keyed-mutex.js";
import type { TaskState } from "../task/state.js";

/** The git objects that the tasks which work in one tree share. They go with the last of those. */
export class SharedObjects {
  /** By the tree's root. Tasks that start together would each write the same large file. */
  readonly lock = new KeyedMutex();

  constructor(
    private readonly home: string,
    private readonly live: () => TaskState[],
  ) {}

  folderOf(root: string): string {
    return join(this.home, "baselines", createHash("sha256").update(root).digest("hex").slice(0, 12));
  }

  /** Call it once the task's changes are recorded. */
  release(root: string): Promise<void> {
    return this.lock.run(root, async () => {
      const isNeeded = this.live().some(
        ({ baseline, filesChanged }) => baseline?.root === root && !filesChanged,
      );
      if (!isNeeded) await removeFolder(this.folderOf(root));
    });
  }
}
