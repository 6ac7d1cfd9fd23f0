import { EMPTY } from "rxjs";
import { changesSince, takeBaseline, unseenByGit } from "../git/baseline.js";
import { pathsOf } from "../git/diff.js";
import { enclosingRoot } from "../git/repository.js";
import { log } from "../task/events.js";
import { messageOf, Refusal } from "../task/failure.js";
import { isOver } from "../task/state.js";
import { fingerprint } from "./fingerprint.js";
import { storeDiff } from "./stored-diff.js";
import { removeScratch, scratchOf, type Workspace, type WorkspacePorts } from "./workspace.js";

// A tree with gigabytes of untracked files must not hold up the prompt.
const BASELINE_MS = 15_000;

/** The user's own tree. */
export const inPlace = ({ records, git }: WorkspacePorts): Workspace => ({
  isSlowToPrepare: false,
  admit: () => Promise.resolve(),
  prepare: () => EMPTY,
  fingerprint,
  unresolvedConflicts: () => Promise.resolve([]),

  async *noteBaseline({ task, env }) {
    const { baseline, spec, permission } = task.state;
    if (baseline || permission === "read_only" || !enclosingRoot(spec.directory)) return;
    try {
      const hurried = git(spec.directory, await env).until(AbortSignal.timeout(BASELINE_MS));
      yield { type: "baseline", baseline: await takeBaseline(hurried, scratchOf(records, task.id)) };
    } catch (error) {
      yield log(`changes by shell commands will not be tracked: ${messageOf(error)}`);
    }
  },

  async *settle({ task, env }) {
    const { baseline, touched, spec, filesChanged } = task.state;
    if (baseline && !filesChanged) {
      const here = git(spec.directory, await env);
      const files = await changesSince(baseline, here, scratchOf(records, task.id));
      const unseen = await unseenByGit(here, baseline.root, spec.directory, touched, pathsOf(files));
      storeDiff(records, task.id, files);
      yield { type: "changed", files: [...pathsOf(files), ...unseen] };
    } else if (!filesChanged && touched.length > 0) yield { type: "changed", files: touched };
    await removeScratch(records, task.state);
  },

  liveDiff: async ({ baseline, spec }, env) =>
    baseline ? changesSince(baseline, git(spec.directory, env), scratchOf(records, spec.id)) : [],

  diffNote(state) {
    const hasBegun = state.agentRan && (isOver(state) || state.session !== undefined);
    if (hasBegun && !state.baseline && state.permission !== "read_only")
      throw new Refusal(
        "invalid_state",
        `There is no diff: git could not track ${state.spec.directory}. files_changed in get_task_result lists what its editing tools wrote.`,
      );
    return "It ran without isolation, so others' edits from the same time may be mixed in.";
  },
});
