import { existsSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { replaceWhole } from "../process/disk.js";
import { messageOf, Refusal } from "../task/failure.js";
import { someOf } from "../task/text.js";
import { finishSwap, performSwap, type Swap, undoSwap } from "../workspace/swap.js";
import type { Core } from "./core.js";

interface Intent {
  swap: Swap;
  steps: string[];
  /** The task whose branch must stay, because the merge left some of its files out. */
  keepBranchOf?: string;
}

const folderOf = ({ home }: Core): string => join(home, "merges");

/** A merge's note on disk. After a crash, one named `.begun` is undone and one named `.done` is finished. */
export class MergeIntent {
  private readonly name: string;

  constructor(
    private readonly core: Core,
    root: string,
    stage: string,
  ) {
    this.name = join(folderOf(core), basename(stage));
    this.write({ swap: { root, stage, leaving: [], arriving: [] }, steps: [] });
  }

  drop(): void {
    rmSync(`${this.name}.begun`, { force: true });
  }

  /** Swaps the files in, or leaves them all as they were. Returns the conversations whose work is now merged. */
  carryOut(intent: Intent): string[] {
    try {
      this.write(intent);
      performSwap(intent.swap);
      renameSync(`${this.name}.begun`, `${this.name}.done`);
    } catch (error) {
      undo(this.core, `${this.name}.begun`, intent);
      throw new Refusal(
        "storage",
        `The merge could not write its files, and was undone (${messageOf(error)}). Correct that and merge again.`,
      );
    }
    return finish(this.core, `${this.name}.done`, intent);
  }

  private write(intent: Intent): void {
    replaceWhole(`${this.name}.begun`, JSON.stringify(intent));
  }
}

function undo(core: Core, file: string, { swap }: Intent): void {
  const blocked = undoSwap(swap);
  if (blocked.length > 0)
    core.log(
      `undid a merge, but ${someOf(blocked)} changed since; the earlier versions are in ${join(swap.stage, "old")}`,
    );
  rmSync(file, { force: true });
}

function finish(core: Core, file: string, { swap, steps, keepBranchOf }: Intent): string[] {
  const { store } = core;
  const worktree =
    keepBranchOf && store.rows.get(keepBranchOf) ? store.state(keepBranchOf).worktree : undefined;
  if (keepBranchOf && worktree)
    store.commit(keepBranchOf, { type: "worktree", worktree: { ...worktree, keepBranch: true } });
  const merged = new Set(steps);
  const holders = store.rows.all().filter(({ unmerged }) => unmerged?.some((step) => merged.has(step)));
  for (const { id } of holders) store.commit(id, { type: "merged", steps });
  finishSwap(swap);
  rmSync(file, { force: true });
  return [...new Set(holders.map(({ conversation }) => conversation))];
}

export function recoverMerges(core: Core): void {
  const folder = folderOf(core);
  for (const file of (existsSync(folder) ? readdirSync(folder) : []).map((name) => join(folder, name))) {
    try {
      if (file.endsWith(".draft")) rmSync(file);
      else
        (file.endsWith(".done") ? finish : undo)(
          core,
          file,
          JSON.parse(readFileSync(file, "utf8")) as Intent,
        );
    } catch (error) {
      core.log(`could not recover the merge in ${file}: ${messageOf(error)}`);
    }
  }
}
