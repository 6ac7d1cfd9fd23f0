import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { renameFile, replaceWhole } from "../../system/disk.js";
import type { Fact } from "../../system/fact.js";
import { explain, messageOf, Refusal } from "../../system/failure.js";
import type { Step } from "../../system/git/trees.js";
import { someOf } from "../../system/text.js";
import type { Catalogue } from "../../task/catalogue.js";
import type { Merge, TaskEvent } from "../../task/events.js";
import type { LandedTask } from "../../task/landing.js";
import type { TaskRecords } from "../../task/records.js";
import type { TaskRow } from "../../task/row.js";
import { finishSwap, performSwap, SavedMeanwhile, undoSwap, type Swap } from "./swap.js";

/** What to record in the tasks' journals once the files are swapped. */
export interface Bookkeeping {
  /** The steps that are merged by it. */
  steps: string[];
  merge?: Merge;
  /** For a landing: what it has landed by this. */
  landed?: LandedTask[];
  /** For an undo: the merge's commit, and the steps that each task gets back. */
  undoes?: { commit: string; steps: [task: string, steps: Step[]][] };
  /** The task in place that it takes back. */
  undoesInPlace?: string;
}

type Intent = Bookkeeping & { swap: Swap };

/** The tasks that hold any of the steps as unmerged. */
export function holdersOf(rows: Catalogue, steps: string[]): TaskRow[] {
  const ids = new Set(steps);
  return rows.all().filter(({ unmerged }) => unmerged?.some((step) => ids.has(step)));
}

/** Each swap under way has a note on disk. After a crash, one named `.begun` is undone and one named `.done` is finished. */
export class MergeIntents {
  private readonly folder: string;

  constructor(
    home: string,
    private readonly records: TaskRecords,
    private readonly log: (line: string) => void,
  ) {
    this.folder = join(home, "merges");
  }

  /** Runs work that fills a staging folder, which is removed even after a crash. */
  async staging<T>(root: string, stage: string, work: () => Promise<T>): Promise<T> {
    const intent = { swap: { root, stage, leaving: [], arriving: [] }, steps: [] };
    this.write(intent);
    return work().catch(async (error: unknown) => {
      await this.undo(intent);
      throw error;
    });
  }

  /** Swaps the files in and records it, or throws and leaves them as they were. Returns what went wrong afterwards. */
  async carryOut(intent: Intent, expected: Map<string, string>): Promise<Fact[]> {
    const { stage } = intent.swap;
    const [begun, done] = [this.noteOf(stage, "begun"), this.noteOf(stage, "done")];
    try {
      this.write(intent);
      await performSwap(intent.swap, expected);
      renameFile(begun, done);
      // If the first event cannot be stored, the swap is undone. Once it is, recovery can store the others.
      const [first] = this.eventsOf(intent);
      if (first) this.records.commit(...first);
    } catch (error) {
      if (existsSync(done)) renameFile(done, begun);
      const blocked = await this.undo(intent);
      if (blocked)
        throw new Refusal(
          "invalid_state",
          `The merge was undone, but ${blocked} Look at them and try again.`,
        );
      if (error instanceof SavedMeanwhile) throw error;
      throw new Refusal("storage", `The merge could not be written, and was undone: ${explain(error)}`);
    }
    return this.finish(intent).then(
      () => [],
      (error: unknown) => [
        {
          code: "storage",
          cause: `The files are written, but other tasks may be listed wrongly until the daemon restarts: ${explain(error)}`,
        },
      ],
    );
  }

  async recover(): Promise<void> {
    for (const name of existsSync(this.folder) ? readdirSync(this.folder) : []) {
      const file = join(this.folder, name);
      try {
        const read = (): Intent => JSON.parse(readFileSync(file, "utf8")) as Intent;
        if (name.endsWith(".draft")) rmSync(file);
        else if (name.endsWith(".done")) await this.finish(read());
        else await this.undo(read());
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

  /** Returns what to say of the files that could not be put back. */
  private async undo({ swap }: Intent): Promise<string | undefined> {
    const blocked = await undoSwap(swap);
    rmSync(this.noteOf(swap.stage, "begun"), { force: true });
    if (blocked.length === 0) return undefined;
    const note = `${someOf(blocked)} changed meanwhile and stay as saved; the earlier versions are in ${join(swap.stage, "old")}.`;
    this.log(`undid a merge, but ${note}`);
    return note;
  }

  /** The events that are not stored yet. The task whose merge was asked for comes first. */
  private eventsOf(intent: Intent): [id: string, event: TaskEvent][] {
    const { steps, merge, undoes, undoesInPlace, landed } = intent;
    const { rows } = this.records;
    if (undoesInPlace)
      return rows.get(undoesInPlace) && !this.records.state(undoesInPlace).isUndone
        ? [[undoesInPlace, { type: "undone" }]]
        : [];
    if (undoes) {
      const { commit } = undoes;
      const isOwed = (id: string, back: Step[]): boolean =>
        rows.get(id)?.merges?.includes(commit) ||
        (rows.get(id) !== undefined && back.some((step) => !rows.get(id)?.unmerged?.includes(step.id)));
      return undoes.steps
        .filter(([id, back]) => isOwed(id, back))
        .map(([id, back]) => [id, { type: "unmerged", commit, steps: back }]);
    }
    const isOwed = merge && landed && !rows.get(merge.task)?.merges?.includes(merge.commit);
    const ofLanding: [string, TaskEvent][] = isOwed
      ? [
          [merge.task, { type: "landed", tasks: landed }],
          [merge.task, { type: "merged", steps, merge }],
        ]
      : [];
    const ofTasks = holdersOf(rows, steps)
      .sort((a, b) => Number(b.id === merge?.task) - Number(a.id === merge?.task))
      .map(({ id }): [string, TaskEvent] => [id, { type: "merged", steps, merge }]);
    return [...ofLanding, ...ofTasks];
  }

  private async finish(intent: Intent): Promise<void> {
    const { swap } = intent;
    for (const [id, event] of this.eventsOf(intent)) this.records.commit(id, event);
    await finishSwap(swap);
    rmSync(this.noteOf(swap.stage, "done"), { force: true });
  }
}
