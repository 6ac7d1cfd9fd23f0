import type { LineCount } from "../system/git/diff.js";
import type { Allowance } from "../task/events.js";
import type { BranchTip } from "../task/landing.js";
import type { ReadonlyRecords } from "../task/records.js";
import type { TaskRow } from "../task/row.js";

/** What other conversations' rows need of a task's journal. */
export interface Digest {
  files: string[];
  lines?: LineCount;
  landedOn?: BranchTip;
  /** Of its worktree. */
  root?: string;
  userBranch?: string;
  allowance?: Allowance[];
}

// A task gets a new row with each change, so this is never stale, and a journal is read once.
const digests = new WeakMap<TaskRow, Digest>();

export function digestOf(store: ReadonlyRecords, row: TaskRow): Digest {
  const known = digests.get(row);
  if (known) return known;
  try {
    const state = store.state(row.id);
    const digest = {
      files: state.filesChanged ?? [],
      lines: state.linesChanged,
      landedOn: state.landedOn,
      root: state.worktree?.root,
      userBranch: state.worktree?.userBranch,
      allowance: state.allowance,
    };
    digests.set(row, digest);
    return digest;
  } catch {
    // Its own row says that its record is damaged.
    return { files: [] };
  }
}
