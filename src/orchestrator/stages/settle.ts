import { rm } from "node:fs/promises";
import { catchError, defer, EMPTY, of } from "rxjs";
import { diffTrees, type FileDiff, pathsOf } from "../../git/diff.js";
import { treeOf } from "../../git/repository.js";
import { fail, log, type TaskEvent } from "../../task/events.js";
import { messageOf } from "../../task/failure.js";
import { changesSince, unseenByGit } from "../../workspace/in-place.js";
import { storeDiff } from "../diff.js";
import { saveLatest, tidyInTurn } from "../worktrees.js";
import { later, type Run, type Stage } from "./stage.js";

/** Records what the task changed, however it ended. Unlike other stages it runs after a stop or a crash too. */
export const settle = (run: Run): Stage =>
  defer(() => {
    const { core, task } = run;
    const { ending, limitedUntil, spec } = task.state;
    if (!ending && limitedUntil !== undefined) return EMPTY;
    return later(async () => {
      const events =
        spec.options.isolation === "worktree"
          ? await core.conversationTurns.run(spec.conversation, () => inWorktree(run))
          : await inPlace(run);
      if (task.state.startedAt !== undefined)
        await rm(core.scratchOf(task.id), { recursive: true, force: true });
      return events;
    });
  }).pipe(catchError((error) => of(log(`could not record its changes: ${messageOf(error)}`))));

function changed({ core, task }: Run, files: FileDiff[], more: string[] = []): TaskEvent[] {
  storeDiff(core, task.id, files);
  return [{ type: "changed", files: [...pathsOf(files), ...more] }];
}

async function inPlace(run: Run): Promise<TaskEvent[]> {
  const { core, task, env } = run;
  const { baseline, touched, spec, filesChanged } = task.state;
  if (filesChanged) return [];
  if (!baseline) return touched.length > 0 ? [{ type: "changed", files: touched }] : [];
  const git = core.git(spec.directory, env);
  const files = await changesSince(baseline, git, core.scratchOf(task.id));
  return changed(run, files, await unseenByGit(git, baseline.root, spec.directory, touched, pathsOf(files)));
}

async function inWorktree(run: Run): Promise<TaskEvent[]> {
  const { core, task, env } = run;
  const { baseline, spec, worktree } = task.state;
  let events: TaskEvent[] = [];
  if (worktree?.visible) {
    try {
      const visible = (await saveLatest(core, spec.conversation, env))?.worktree.visible ?? worktree.visible;
      const git = core.git(worktree.root, env);
      if (baseline?.tree)
        events = changed(run, await diffTrees(git, baseline.tree, await treeOf(git, visible)));
    } catch (error) {
      const message = `Its work could not be recorded (${messageOf(error)}). The files are kept in ${worktree.path}; merge_task with force tries again.`;
      return [
        { type: "worktree", worktree: { ...(task.state.worktree ?? worktree), stranded: true } },
        log(message),
        fail("storage", message),
      ];
    }
  }
  await tidyInTurn(core, spec.conversation, env, task.id);
  return events;
}
