import { readFile } from "node:fs/promises";
import { diffTrees, type FileDiff } from "../git/diff.js";
import { openRepository } from "../git/repository.js";
import { replaceWhole } from "../process/disk.js";
import type { Environment } from "../process/marker.js";
import { errnoOf, Refusal } from "../task/failure.js";
import { isOver, type TaskState } from "../task/state.js";
import { openCheckout, snapshotCheckout } from "../workspace/checkout.js";
import { globMatcher } from "../workspace/globs.js";
import { changesSince } from "../workspace/in-place.js";
import type { Core } from "./core.js";

const pathOf = (core: Core, id: string): string => core.store.journal.sidePath(id, "diff.json");

/** An ended task's diff is stored, so that it outlives its worktree, its branch and later edits. */
export function storeDiff(core: Core, id: string, files: FileDiff[]): void {
  if (files.length > 0) replaceWhole(pathOf(core, id), JSON.stringify(files));
}

async function storedDiff(core: Core, id: string): Promise<FileDiff[]> {
  try {
    return JSON.parse(await readFile(pathOf(core, id), "utf8")) as FileDiff[];
  } catch (error) {
    if (errnoOf(error) === "ENOENT") return [];
    throw error;
  }
}

async function liveDiff(
  core: Core,
  { spec, baseline, worktree }: TaskState,
  env: Environment,
): Promise<FileDiff[]> {
  if (!baseline) return [];
  const scratch = core.scratchOf(spec.id);
  if (!worktree || !baseline.tree) return changesSince(baseline, core.git(spec.directory, env), scratch);
  const repo = await openRepository(core.git(worktree.root, env));
  const checkout = openCheckout(repo, worktree.path);
  if (!checkout)
    throw new Refusal(
      "invalid_state",
      `The worktree ${worktree.path} is gone. Ask again when the task has ended.`,
    );
  return diffTrees(repo.git, baseline.tree, (await snapshotCheckout(checkout, scratch)).tree);
}

/** A task's own changes so far, or those of them that match the paths. */
export async function diffOf(
  core: Core,
  id: string,
  env: Environment,
  paths?: string[],
): Promise<FileDiff[]> {
  const state = core.store.state(id);
  const untracked =
    state.agentRan &&
    !state.baseline &&
    state.permission !== "read_only" &&
    (isOver(state) || state.session !== undefined);
  if (untracked && state.spec.options.isolation !== "worktree")
    throw new Refusal(
      "invalid_state",
      `There is no diff: git could not track ${state.spec.directory}. files_changed in get_task_result lists what its editing tools wrote.`,
    );

  // A task that ends meanwhile takes its scratch files and perhaps its worktree with it.
  const live = isOver(state) ? undefined : await liveDiff(core, state, env).catch((error: unknown) => error);
  const isStored = !core.store.live.has(id) || core.store.state(id).filesChanged !== undefined;
  if (!isStored && !Array.isArray(live)) throw live;
  const files = isStored ? await storedDiff(core, id) : (live as FileDiff[]);
  if (!paths?.length) return files;
  const matches = globMatcher(paths);
  return files.filter(({ path, from }) => matches(path) || (from !== undefined && matches(from)));
}
