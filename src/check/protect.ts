import { join } from "node:path";
import { concat, defer, EMPTY, mergeAll } from "rxjs";
import { globMatcher, unmatchedGlobs } from "../system/globs.js";
import { deferAsync } from "../system/streams.js";
import { someOf } from "../system/text.js";
import { fail, warning, type Fingerprints, type TaskEvent, type TaskSpec } from "../task/events.js";
import { stage, type Stage } from "../task/run/run.js";
import type { Check } from "../task/run/until-accepted.js";
import { checkOf, directoryOf, globBase } from "../task/state.js";
import type { CheckRun } from "./check-run.js";

/** Fails a task that changed a file under `protect`. */
export const protect: Check<CheckRun> = {
  before: (run) => deferAsync(() => guard(run)),
  last: (run) => reportProtected(run),
  after: (run) =>
    concat(
      noteViolations(run),
      stage(run, "protected_path", () => {
        const changed = Object.keys(run.task.state.violated ?? {});
        if (changed.length === 0) return EMPTY;
        const message = `Protected files were changed, added or removed: ${someOf(changed, 20)}. They must be put back.`;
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
const reportProtected = (run: CheckRun): Stage =>
  defer(async (): Promise<TaskEvent[]> => {
    const { guarded, guardedUserFiles, violated, spec, ending } = run.task.state;
    if (!guarded) return [];
    const events: TaskEvent[] = [];
    if (ending && !["protected_path", "worktree_lost"].includes(ending.error?.code ?? "")) {
      const files = { ...violated, ...violations(guarded, await fingerprints(run, spec)) };
      events.push({ type: "violated", files });
      if (Object.keys(files).length > 0)
        events.push(
          warning({
            code: "protected_path",
            cause: `Protected files were changed, added or removed: ${someOf(Object.keys(files), 20)}.`,
            paths: Object.keys(files),
          }),
        );
    }
    const theirs = guardedUserFiles
      ? Object.keys(violations(guardedUserFiles, await fingerprints(run, spec, spec.directory)))
      : [];
    if (theirs.length > 0)
      events.push(
        warning({
          code: "protected_path",
          cause: `Protected files changed in ${spec.directory} while it worked in its worktree: ${someOf(theirs, 20)}. If that was not you or a merge, look at them.`,
          paths: theirs,
        }),
      );
    return events;
  }).pipe(mergeAll());

const noteViolations = (run: CheckRun): Stage =>
  stage(run, "protected_path", () => {
    const { guarded, violated, spec } = run.task.state;
    if (!guarded) return EMPTY;
    return deferAsync(async (): Promise<TaskEvent[]> => [
      { type: "violated", files: { ...violated, ...violations(guarded, await fingerprints(run, spec)) } },
    ]);
  });

const fingerprints = (
  { fingerprint, task }: CheckRun,
  spec: TaskSpec,
  directory = directoryOf(task.state),
): Promise<Fingerprints> =>
  fingerprint(join(directory, globBase(spec, "protect")), spec.options.protect ?? []);

async function guard(run: CheckRun): Promise<TaskEvent[]> {
  const { guarded, spec } = run.task.state;
  if (guarded || !spec.options.protect?.length) return [];
  const found = await fingerprints(run, spec);
  const matches = globMatcher(spec.options.protect);
  const unrestored = Object.entries(await leftChanged(run)).filter(([path]) => matches(path));
  const isElsewhere = directoryOf(run.task.state) !== spec.directory;
  const userFiles = isElsewhere ? await fingerprints(run, spec, spec.directory) : undefined;
  const idle = unmatchedGlobs(spec.options.protect, Object.keys(found));
  return [
    { type: "guarded", files: { ...found, ...Object.fromEntries(unrestored) }, userFiles },
    ...(idle.length > 0
      ? [
          warning({
            code: "unmatched_glob",
            cause: `protect matches no existing file in ${spec.directory} with ${someOf(idle)}.`,
          }),
        ]
      : []),
  ];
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
