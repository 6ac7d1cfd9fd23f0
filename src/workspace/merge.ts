import { chmod, lstat, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { nulTerminated } from "../git/git.js";
import type { Repository } from "../git/repository.js";
import { snapshot, withScratchIndex } from "../git/snapshot.js";
import { ABSENT, applySteps, GITLINK, type TreeChange, treeChanges } from "../git/trees.js";
import type { Step } from "../task/events.js";
import { Refusal } from "../task/failure.js";
import { globMatcher } from "../task/globs.js";
import { someOf } from "../task/text.js";
import { obstacles, signatureOf, type Swap } from "./swap.js";

// Each try takes a moment; files that change during three of them are being written to.
const ATTEMPTS = 3;

export type MergePlan =
  | { kind: "conflict"; conflicts: string[] }
  | { kind: "obstructed"; conflicts: string[] }
  | { kind: "clean"; files: string[]; excluded: string[]; swap: Swap };

/** Works out a merge into the user's tree and stages its files. The swap must follow without a pause. */
export async function planMerge(
  repo: Repository,
  scratch: string,
  stage: string,
  steps: Step[],
  exclude: string[],
): Promise<MergePlan> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    let plan: MergePlan | undefined;
    try {
      plan = await tryPlan(repo, scratch, stage, steps, exclude);
    } finally {
      if (plan?.kind !== "clean") await rm(stage, { recursive: true, force: true });
    }
    if (plan) return plan;
  }
  throw new Refusal(
    "invalid_state",
    `Files that the merge would change keep changing in ${repo.root}. Nothing was merged; try again when they are at rest.`,
  );
}

async function tryPlan(
  repo: Repository,
  scratch: string,
  stage: string,
  steps: Step[],
  exclude: string[],
): Promise<MergePlan | undefined> {
  const { git, root } = repo;
  const before = await snapshot(repo, scratch);
  const { tree, conflicts, excluded } = await applySteps(
    git,
    scratch,
    before.tree,
    steps,
    exclude.length > 0 ? globMatcher(exclude) : undefined,
  );
  if (conflicts.length > 0) return { kind: "conflict", conflicts };

  const changes = await treeChanges(git, before.tree, tree);
  const nested = changes
    .filter(({ oldMode, newMode }) => oldMode === GITLINK || newMode === GITLINK)
    .map(({ path }) => path);
  if (nested.length > 0)
    throw new Refusal(
      "invalid_state",
      `The task changed submodules or nested repositories, which merge_task cannot carry: ${someOf(nested)}. Pass them in exclude, and take them from the worktree by hand.`,
    );

  const files = changes.map(({ path }) => path);
  const leaving = changes.filter(({ oldMode }) => oldMode !== ABSENT).map(({ path }) => path);
  const arriving = changes.filter(({ newMode }) => newMode !== ABSENT);
  await stageFiles(repo, scratch, stage, before.tree, tree, arriving);

  // The user may have saved a file since the snapshot: look again, by content and then by signature.
  const signatures = (): string => leaving.map((path) => signatureOf(join(root, path))).join();
  const noted = signatures();
  const affected = new Set(files);
  const since = await treeChanges(git, before.tree, (await snapshot(repo, scratch)).tree);
  if (since.some(({ path }) => affected.has(path)) || signatures() !== noted) return undefined;

  const blocked = obstacles(
    root,
    arriving.filter(({ oldMode }) => oldMode === ABSENT).map(({ path }) => path),
    leaving,
  );
  if (blocked.length > 0) return { kind: "obstructed", conflicts: blocked };
  const staged = arriving.map(({ path }): [string, string] => [path, signatureOf(join(stage, "new", path))]);
  return { kind: "clean", files, excluded, swap: { root, stage, leaving, arriving: staged } };
}

const isFileMode = (mode: string): boolean => mode.startsWith("100");

async function stageFiles(
  repo: Repository,
  scratch: string,
  stage: string,
  from: string,
  to: string,
  arriving: TreeChange[],
): Promise<void> {
  if (arriving.length === 0) return;
  const rewritten = arriving.filter(({ oldMode, newMode }) => isFileMode(oldMode) && isFileMode(newMode));
  await withScratchIndex(repo.git, scratch, async (git) => {
    await git.run(["read-tree", to]);
    const input = nulTerminated(arriving.map(({ path }) => path));
    await git.run(
      ["checkout-index", "--ignore-skip-worktree-bits", `--prefix=${join(stage, "new")}/`, "-z", "--stdin"],
      { input },
    );
  });
  for (const change of rewritten) await keepLocalForm(repo, from, change, join(stage, "new", change.path));
}

/** Git knows neither a file's private mode nor CRLF that it normalises away; the user's copy keeps both. */
async function keepLocalForm(
  { git, root }: Repository,
  from: string,
  { path, oldMode, newMode }: TreeChange,
  staged: string,
): Promise<void> {
  const current = await lstat(join(root, path)).catch(() => undefined);
  if (!current?.isFile()) return;
  const [mine, merged] = await Promise.all([readFile(join(root, path)), readFile(staged)]);
  if (mine.includes("\r\n") && !merged.includes("\r") && !/(?<!\r)\n/.test(mine.toString("latin1"))) {
    const stored = await git.run(["cat-file", "blob", `${from}:${path}`]);
    if (!stored.stdout.includes("\r"))
      await writeFile(staged, merged.toString("latin1").replaceAll("\n", "\r\n"), "latin1");
  }
  const mode = current.mode & 0o777;
  const asExecutable = mode | ((mode & 0o444) >> 2);
  await chmod(staged, oldMode === newMode ? mode : newMode === "100755" ? asExecutable : mode & 0o666);
}
