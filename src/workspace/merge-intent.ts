import { existsSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { replaceWhole } from "../process/disk.js";
import { messageOf, Refusal } from "../task/failure.js";
import type { TaskRecords } from "../task/records.js";
import { someOf } from "../task/text.js";
import { finishSwap, performSwap, type Swap, undoSwap } from "./swap.js";

interface Intent {
  swap: Swap;
  steps: string[];
  /** The task whose branch must stay, because the merge left some of its files out. */
  keepBranchOf?: string;
}

/** Each merge under way has a note on disk. After a crash, one named `.begun` is undone and one named `.done` is finished. */
export class MergeIntents {
  private readonly folder: string;

  constructor(
    home: string,
    private readonly records: TaskRecords,
    private readonly log: (line: string) => void,
  ) {
    this.folder = join(home, "merges");
  }

  begin(root: string, stage: string): void {
    this.write({ swap: { root, stage, leaving: [], arriving: [] }, steps: [] });
  }

  drop(stage: string): void {
    rmSync(this.noteOf(stage, "begun"), { force: true });
  }

  /** Swaps the files in, or leaves them all as they were. Returns the conversations whose work is now merged. */
  carryOut(intent: Intent): string[] {
    const { stage } = intent.swap;
    try {
      this.write(intent);
      performSwap(intent.swap);
      renameSync(this.noteOf(stage, "begun"), this.noteOf(stage, "done"));
    } catch (error) {
      this.undo(intent);
      throw new Refusal(
        "storage",
        `The merge could not write its files, and was undone (${messageOf(error)}). Correct that and merge again.`,
      );
    }
    return this.finish(intent);
  }

  recover(): void {
    for (const name of existsSync(this.folder) ? readdirSync(this.folder) : []) {
      const file = join(this.folder, name);
      try {
        if (name.endsWith(".draft")) rmSync(file);
        else
          this[name.endsWith(".done") ? "finish" : "undo"](JSON.parse(readFileSync(file, "utf8")) as Intent);
      } catch (error) {
        this.log(`could not recover the merge in ${file}: ${messageOf(error)}`);
      }
    }
  }

  private noteOf(stage: string, phase: "begun" | "done"): string {
    return join(this.folder, `${basename(stage)}.${phase}`);
  }

  private write(intent: Intent): void {
    replaceWhole(this.noteOf(intent.swap.stage, "begun"), JSON.stringify(intent));
  }

  private undo({ swap }: Intent): void {
    const blocked = undoSwap(swap);
    if (blocked.length > 0)
      this.log(
        `undid a merge, but ${someOf(blocked)} changed since; the earlier versions are in ${join(swap.stage, "old")}`,
      );
    this.drop(swap.stage);
  }

  private finish({ swap, steps, keepBranchOf }: Intent): string[] {
    const { records } = this;
    const worktree =
      keepBranchOf && records.rows.get(keepBranchOf) ? records.state(keepBranchOf).worktree : undefined;
    if (keepBranchOf && worktree)
      records.commit(keepBranchOf, { type: "worktree", worktree: { ...worktree, keepBranch: true } });
    const merged = new Set(steps);
    const owners = records.rows.all().filter(({ unmerged }) => unmerged?.some((step) => merged.has(step)));
    for (const { id } of owners) records.commit(id, { type: "merged", steps });
    finishSwap(swap);
    rmSync(this.noteOf(swap.stage, "done"), { force: true });
    return [...new Set(owners.map(({ conversation }) => conversation))];
  }
}
