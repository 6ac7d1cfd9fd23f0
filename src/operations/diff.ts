import type { FileDiff } from "../git/diff.js";
import { globMatcher } from "../task/globs.js";
import { isOver } from "../task/state.js";
import { storedDiff } from "../workspace/stored-diff.js";
import type { Needs } from "./ports.js";
import { taskIdOf } from "./task-id.js";

/** A task's own changes so far, or those of them that match the paths. */
export async function diff(
  needs: Needs<"store" | "workspaceOf">,
  taskId: string,
  paths?: string[],
): Promise<{ files: FileDiff[]; note?: string }> {
  const { store, caller } = needs;
  const id = taskIdOf(needs, taskId);
  const state = store.state(id);
  const workspace = needs.workspaceOf(state.spec);
  const note = workspace.diffNote(state);

  // A task that ends meanwhile takes its scratch files and perhaps its worktree with it.
  const live = isOver(state)
    ? undefined
    : await workspace.liveDiff(state, caller.env).catch((error: unknown) => error);
  const isStored = !store.live.has(id) || store.state(id).filesChanged !== undefined;
  if (!isStored && !Array.isArray(live)) throw live;
  const files = isStored ? await storedDiff(store, id) : (live as FileDiff[]);
  if (!paths?.length) return { files, note };
  const matches = globMatcher(paths);
  return {
    files: files.filter(({ path, from }) => matches(path) || (from !== undefined && matches(from))),
    note,
  };
}
