import { readBlob } from "../system/git/blobs.js";
import type { Git } from "../system/git/git.js";
import {
  ABSENT,
  diffFields,
  isNestedRepository,
  takeFrom,
  treeChanges,
  treeWith,
  withoutSteps,
  type TreeChange,
} from "../system/git/trees.js";
import { withSlashes } from "../system/platform.js";
import { decodeText } from "../system/text.js";
import { ownSteps } from "../task/steps.js";
import { bringBack, builtBeside, setAside } from "./built.js";
import type { Checkout } from "./checkout.js";
import { readWork, type Visible } from "./read-work.js";
import { restoreSwapped, swapFiles } from "./swapped-files.js";

export type Side = "old" | "new";

/** A conversation's unmerged work against the files that it started from, to run a check on a mix of the two. */
export interface Comparison {
  /** The id of the tree that the work started from. */
  startId: string;
  /** The task's directory. Like all paths here, it is relative to the repository's root. */
  prefix: string;
  changes: { path: string; isAdded: boolean; isDeleted: boolean }[];
  renames(): Promise<{ from: string; path: string }[]>;
  paths(side: Side): Promise<string[]>;
  /** A file's text, if it is there and not huge. */
  read(side: Side, path: string): Promise<string | undefined>;
  /** Whether the checkout holds ignored files that were built from the code. */
  hasBuild(): Promise<boolean>;
  /** Runs `work` while those are set aside. */
  withoutBuild<T, R>(work: AsyncGenerator<T, R>): AsyncGenerator<T, R>;
  /** Runs `work` while the given files are as they were at the start, or hold the given text, and nothing is built. */
  withOld<T, R>(
    paths: string[],
    texts: Map<string, string>,
    work: AsyncGenerator<T, R>,
  ): AsyncGenerator<T, R>;
}

const MAX_TEXT_BYTES = 2 * 1024 * 1024;

export async function compare(
  checkout: Checkout,
  scratch: string,
  worktree: Visible,
  conversation: string,
): Promise<Comparison> {
  const { git } = checkout;
  const reading = await readWork(checkout, scratch, worktree);
  const old = await withoutSteps(git, scratch, reading.to, [...ownSteps(worktree, conversation), reading]);
  const trees = { old, new: reading.to };
  const changes = (await treeChanges(git, old, reading.to)).filter((change) => !isNestedRepository(change));

  return {
    startId: old,
    prefix: withSlashes(worktree.prefix),
    changes: changes.map(({ path, oldMode, newMode }) => ({
      path,
      isAdded: oldMode === ABSENT,
      isDeleted: newMode === ABSENT,
    })),
    async renames() {
      const fields = await diffFields(git, old, reading.to, ["-M30%", "--name-status", "--diff-filter=R"]);
      return fields.flatMap((_, at) =>
        at % 3 === 0 ? { from: fields[at + 1] ?? "", path: fields[at + 2] ?? "" } : [],
      );
    },
    paths: (side) => git.fields(["ls-tree", "-r", "-z", "--name-only", trees[side]]),
    async read(side, path) {
      const bytes = await readBlob(git, `${trees[side]}:${path}`, MAX_TEXT_BYTES);
      return bytes && decodeText(bytes);
    },
    hasBuild: async () => (await builtBeside(checkout, scratch, reading.files)).length > 0,
    async *withoutBuild(work) {
      try {
        setAside(checkout, await builtBeside(checkout, scratch, reading.files));
        return yield* work;
      } finally {
        await bringBack(checkout);
      }
    },
    async *withOld(paths, texts, work) {
      const chosen = new Set(paths);
      const reverted = await takeFrom(git, scratch, reading.files, old, (path) => chosen.has(path));
      const mix = await treeWith(git, scratch, reverted, await writing(git, texts), "new");
      try {
        await swapFiles(checkout, scratch, worktree, reading.files, mix);
        return yield* work;
      } finally {
        await restoreSwapped(checkout, scratch, worktree);
      }
    },
  };
}

/** The changes that give each file its text. */
async function writing(git: Git, texts: Map<string, string>): Promise<TreeChange[]> {
  const changes: TreeChange[] = [];
  for (const [path, input] of texts) {
    const newObject = await git.line(["hash-object", "-w", "--stdin"], { input });
    changes.push({ path, oldMode: ABSENT, oldObject: "", newMode: "100644", newObject });
  }
  return changes;
}
