import { join } from "node:path";
import { concat, EMPTY } from "rxjs";
import { globMatcher, unmatchedGlobs } from "../system/globs.js";
import { someOf } from "../system/text.js";
import { fail, warning, type Fingerprints, type TaskEvent, type TaskSpec } from "../task/events.js";
import { fromProcedure, type Procedure } from "../task/procedure.js";
import { stage, type Stage } from "../task/run/run.js";
import type { Check } from "../task/run/until-accepted.js";
import { checkOf, directoryOf, globBase } from "../task/state.js";
import type { CheckRun } from "./check-run.js";

/** Fails a task that changed a file under `protect`. */
export const protect: Check<CheckRun> = {
  before: (run) => fromProcedure(guard(run)),
  last: (run) => fromProcedure(reportProtected(run)),
  after: (run) =>
    concat(
      noteViolations(run),
      stage(run, "protected_path", () => {
        const changed = Object.keys(run.task.state.violated ?? {});
        if (changed.length === 0) return EMPTY;
        const message = `${changedText(changed)} They must be put back.`;
        return [
          fail("protected_path", message, { paths: changed, next: [{ do: "continue" }, { do: "discard" }] }),
        ];
      }),
    ),
};

/** Compares before `verify` too, since a doctored test could restore itself as it runs. */
export const protectBeforeVerify: Check<CheckRun> = {
  after: (run) => (checkOf(run.task.state) ? noteViolations(run) : EMPTY),
};

/** At the end of any task: what changed that no check has reported, in its own files or in the user's. */
async function* reportProtected(run: CheckRun): Procedure {
  const { guarded, guardedUserFiles, spec, ending } = run.task.state;
  if (!guarded) return;
  if (ending && !["protected_path", "worktree_lost"].includes(ending.error?.code ?? "")) {
    const files = await violatedSoFar(run, guarded);
    const paths = Object.keys(files);
    yield { type: "violated", files };
    if (paths.length > 0) yield warning({ code: "protected_path", cause: changedText(paths), paths });
  }
  if (!guardedUserFiles) return;
  const theirs = Object.keys(violations(guardedUserFiles, await fingerprints(run, spec, spec.directory)));
  if (theirs.length > 0)
    yield warning({
      code: "protected_path",
      cause: `Protected files changed in ${spec.directory} while it worked in its worktree: ${someOf(theirs, 20)}. If that was not you or a merge, look at them.`,
      paths: theirs,
    });
}

const changedText = (paths: string[]): string =>
  `Protected files were changed, added or removed: ${someOf(paths, 20)}.`;

const noteViolations = (run: CheckRun): Stage =>
  stage(run, "protected_path", () => {
    const { guarded } = run.task.state;
    return guarded
      ? violatedSoFar(run, guarded).then((files): TaskEvent => ({ type: "violated", files }))
      : EMPTY;
  });

async function violatedSoFar(run: CheckRun, guarded: Fingerprints): Promise<Fingerprints> {
  const { violated, spec } = run.task.state;
  return { ...violated, ...violations(guarded, await fingerprints(run, spec)) };
}

const fingerprints = (
  { fingerprint, task }: CheckRun,
  spec: TaskSpec,
  directory = directoryOf(task.state),
): Promise<Fingerprints> =>
  fingerprint(join(directory, globBase(spec, "protect")), spec.options.protect ?? []);

async function* guard(run: CheckRun): Procedure {
  const { guarded, spec } = run.task.state;
  if (guarded || !spec.options.protect?.length) return;
  const found = await fingerprints(run, spec);
  const matches = globMatcher(spec.options.protect);
  const unrestored = Object.entries(await leftChanged(run)).filter(([path]) => matches(path));
  const isElsewhere = directoryOf(run.task.state) !== spec.directory;
  const userFiles = isElsewhere ? await fingerprints(run, spec, spec.directory) : undefined;
  const idle = unmatchedGlobs(spec.options.protect, Object.keys(found));
  yield { type: "guarded", files: { ...found, ...Object.fromEntries(unrestored) }, userFiles };
  if (idle.length > 0)
    yield warning({
      code: "unmatched_glob",
      cause: `protect matches no existing file in ${spec.directory} with ${someOf(idle)}.`,
    });
}

/** What an earlier task changed must be put back: otherwise a follow-up would make weakened tests its baseline. */
async function leftChanged(run: CheckRun): Promise<Fingerprints> {
  const last = run.history.earlier(run.task.state.spec).findLast(({ isGuarded }) => isGuarded);
  if (!last) return {};
  const { guarded = {}, violated, spec, worktree } = run.history.state(last.id);
  const wasMergedOrEmpty = worktree && !worktree.visible && worktree.steps.length === 0;
  return wasMergedOrEmpty ? {} : (violated ?? violations(guarded, await fingerprints(run, spec)));
}

/** The files that differ, each with what it should be. */
export function violations(before: Fingerprints, now: Fingerprints): Fingerprints {
  const [was, is] = [new Map(Object.entries(before)), new Map(Object.entries(now))];
  const differing = [...new Set([...was.keys(), ...is.keys()])].filter(
    (path) => (was.get(path) ?? null) !== (is.get(path) ?? null),
  );
  return Object.fromEntries(differing.sort().map((path) => [path, was.get(path) ?? null]));
}
