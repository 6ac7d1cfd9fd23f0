import { EMPTY, merge } from "rxjs";
import { enclosingRoot } from "../../git/repository.js";
import { type Fingerprints, log, type TaskEvent } from "../../task/events.js";
import { messageOf } from "../../task/failure.js";
import { directoryOf } from "../../task/state.js";
import { fingerprint, violations } from "../../workspace/fingerprint.js";
import { globMatcher } from "../../workspace/globs.js";
import { takeBaseline } from "../../workspace/in-place.js";
import { later, predecessors, type Run, type Stage, stage } from "./stage.js";

// A tree with gigabytes of untracked files must not hold up the prompt.
const BASELINE_MS = 15_000;

/** Notes the files as the task finds them: for its diff, and for `protect`. */
export const noteBaseline = (run: Run): Stage =>
  stage(run, "crashed", () => {
    const { baseline, guarded, spec, permission } = run.task.state;
    const needsBaseline = !baseline && permission !== "read_only" && enclosingRoot(spec.directory);
    const globs = guarded ? [] : (spec.options.protect ?? []);
    return merge(
      needsBaseline ? later(() => forDiff(run)) : EMPTY,
      globs.length > 0 ? later(() => forProtect(run, globs)) : EMPTY,
    );
  });

async function forDiff({ core, task, env }: Run): Promise<TaskEvent[]> {
  try {
    const git = core.git(task.state.spec.directory, env).until(AbortSignal.timeout(BASELINE_MS));
    return [{ type: "baseline", baseline: await takeBaseline(git, core.scratchOf(task.id)) }];
  } catch (error) {
    return [log(`changes by shell commands will not be tracked: ${messageOf(error)}`)];
  }
}

async function forProtect(run: Run, globs: string[]): Promise<TaskEvent[]> {
  const found = await fingerprint(directoryOf(run.task.state), globs);
  const matches = globMatcher(globs);
  const owed = Object.entries(await owedByPredecessor(run)).filter(([path]) => matches(path));
  const guarded: TaskEvent = { type: "guarded", files: { ...found, ...Object.fromEntries(owed) } };
  return Object.keys(found).length > 0
    ? [guarded]
    : [
        guarded,
        { type: "warning", text: `protect matches no existing file in ${run.task.state.spec.directory}.` },
      ];
}

/** What an earlier task changed must be put back: otherwise a follow-up would make weakened tests its baseline. */
async function owedByPredecessor(run: Run): Promise<Fingerprints> {
  for (const { guarded, violated, spec, worktree } of predecessors(run)) {
    if (!guarded) continue;
    const wasMergedOrEmpty = worktree && !worktree.visible && worktree.steps.length === 0;
    if (wasMergedOrEmpty) break;
    return (
      violated ??
      violations(guarded, await fingerprint(directoryOf(run.task.state), spec.options.protect ?? []))
    );
  }
  return {};
}
