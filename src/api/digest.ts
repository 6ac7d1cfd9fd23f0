import type { LineCount } from "../system/git/diff.js";
import type { Allowance } from "../task/events.js";
import type { BranchTip, HeldTask } from "../task/landing.js";
import type { ReadonlyRecords } from "../task/records.js";
import type { TaskRow } from "../task/row.js";
import { hasLanded, holdsOf } from "./task-view.js";

/** What other conversations' rows need of a task's journal. */
export interface Digest {
  files: string[];
  lines?: LineCount;
  landedOn?: BranchTip;
  /** Of its worktree. */
  root?: string;
  userBranch?: string;
  allowance?: Allowance[];
  landing?: {
    tasks: string[];
    branch?: string;
    isDryRun: boolean;
    held: HeldTask[];
    wouldHold: boolean;
    hasLanded: boolean;
  };
}

// A task gets a new row with each change, so this is never stale, and a journal is read once.
const digests = new WeakMap<TaskRow, Digest>();

export function digestOf(store: ReadonlyRecords, row: TaskRow): Digest {
  const known = digests.get(row);
  if (known) return known;
  try {
    const state = store.state(row.id);
    const { landing } = state.spec;
    const digest = {
      files: state.filesChanged ?? [],
      lines: state.linesChanged,
      landedOn: state.landedOn,
      root: state.worktree?.root,
      userBranch: state.worktree?.userBranch,
      allowance: state.allowance,
      landing: landing && {
        ...landing,
        // A dry run only says what would be held.
        held: landing.isDryRun ? [] : holdsOf(state),
        wouldHold: landing.isDryRun && Boolean(state.held?.length),
        hasLanded: hasLanded(state),
      },
    };
    digests.set(row, digest);
    return digest;
  } catch {
    // Its own row says that its record is damaged.
    return { files: [] };
  }
}
