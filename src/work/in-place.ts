import { resolve } from "node:path";
import { aboutFiles, type Fact } from "../system/fact.js";
import { explain, Refusal } from "../system/failure.js";
import { diffTrees, linesOf, pathsOf, type FileDiff } from "../system/git/diff.js";
import type { Git } from "../system/git/git.js";
import { enclosingRoot } from "../system/git/repository.js";
import { log, warning, type TaskEvent } from "../task/events.js";
import type { Job } from "../task/ports.js";
import { fromProcedure, type Procedure } from "../task/procedure.js";
import type { ReadonlyRecords } from "../task/records.js";
import { isOver } from "../task/state.js";
import { changesSince, takeBaseline, type Difference, type Folders, type SharedObjects } from "./baseline.js";
import { pathsBelow } from "./ignored-work.js";
import { keepUndoPoint, noteForms } from "./undo-point.js";
import {
  removeScratch,
  scratchOf,
  storeDiff,
  type DiffableWorkspace,
  type WorkspacePorts,
} from "./workspace.js";

// A tree with gigabytes of untracked files must not hold up the prompt.
const BASELINE_MS = 15_000;

const diffOf = async (found: Difference | undefined): Promise<FileDiff[]> =>
  found ? diffTrees(found.repo.git, found.from, found.to) : [];

const foldersOf = (records: ReadonlyRecords, objects: SharedObjects, id: string, root: string): Folders => ({
  scratch: scratchOf(records, id),
  shared: objects.folderOf(root),
});

/** The user's own tree. */
export const inPlace = (ports: WorkspacePorts, objects: SharedObjects): DiffableWorkspace => ({
  noteBaseline: (job) => fromProcedure(noteBaseline(ports, objects, job)),
  settle: (job) => fromProcedure(settle(ports, objects, job)),

  liveDiff: async ({ baseline, spec }, clientEnv) => {
    if (!baseline) return [];
    const folders = foldersOf(ports.records, objects, spec.id, baseline.root);
    return diffOf(await changesSince(baseline, await ports.git(spec.directory, { clientEnv }), folders));
  },

  diffNote(state) {
    const hasBegun = state.agentRan && (isOver(state) || state.session !== undefined);
    if (hasBegun && !state.baseline && state.permission !== "read_only")
      throw new Refusal(
        "invalid_state",
        `There is no diff: git could not track ${state.spec.directory}. Its result lists the files that its editing tools wrote.`,
        { next: [{ do: "show" }] },
      );
    return {
      code: "in_place",
      cause: "It ran without isolation, so others' edits from the same time may be mixed in.",
    };
  },
});

async function* noteBaseline({ records, git }: WorkspacePorts, objects: SharedObjects, job: Job): Procedure {
  const { id, state } = job.task;
  const root = enclosingRoot(state.spec.directory);
  if (state.baseline || state.permission === "read_only" || !root) return;
  const folders = foldersOf(records, objects, id, root);
  const timeout = AbortSignal.timeout(BASELINE_MS);
  const unlock = await objects.lock.lock(root);
  try {
    const hurried = (await git(state.spec.directory, job)).until(timeout);
    const [baseline, uncommitted] = await takeBaseline(hurried, folders);
    await noteForms(baseline.root, folders.scratch, uncommitted);
    // Journalled under the lock, so that a task which ends now does not remove the shared objects.
    yield { type: "baseline", baseline };
  } catch (error) {
    const text = `changes by shell commands will not be tracked: ${explain(error)}`;
    yield* [log(text), warning({ code: "untracked", cause: `Its ${text}` })];
  } finally {
    unlock();
  }
}

async function* settle(ports: WorkspacePorts, objects: SharedObjects, job: Job): Procedure {
  const { state } = job.task;
  // Journalled before the baseline is removed.
  if (!state.filesChanged) yield* await recordChanges(ports, objects, job);
  const root = state.baseline?.root ?? enclosingRoot(state.spec.directory);
  await Promise.all([removeScratch(ports.records, state), root && objects.release(root)]);
}

/** Stores the task's diff and its undo point, and returns the events that say what it changed. */
async function recordChanges(
  { records, git }: WorkspacePorts,
  objects: SharedObjects,
  job: Job,
): Promise<TaskEvent[]> {
  const { id, state } = job.task;
  const { baseline, touched, spec } = state;
  if (!baseline) return touched.length > 0 ? [{ type: "changed", files: touched }] : [];
  const facts: Fact[] = [];
  try {
    const here = await git(spec.directory, job);
    const folders = foldersOf(records, objects, id, baseline.root);
    const found = await changesSince(baseline, here, folders, folders.shared);
    const lost = found ? await keepUndoPoint(records, id, found, folders) : [];
    facts.push(
      ...aboutFiles(
        "takes_back",
        lost,
        (names) =>
          `It removed or took back your uncommitted work in ${names}. To get that back, undo this task.`,
        [{ do: "undo" }],
      ),
    );
    const files = await diffOf(found);
    const unseen = await unseenByGit(here, baseline.root, spec.directory, touched, pathsOf(files));
    storeDiff(records, id, files);
    if (found?.unread)
      facts.push({
        code: "unreadable",
        cause: `Some files could not be read, and may be missing from files_changed: ${explain(found.unread)}`,
      });
    return [
      ...facts.map(warning),
      { type: "changed", files: [...pathsOf(files), ...unseen], lines: linesOf(files) },
    ];
  } catch (error) {
    const fault = `Its changes could not be recorded, so files_changed lists only what its editing tools wrote: ${explain(error)}`;
    facts.push({ code: "storage", cause: fault });
    return [...facts.map(warning), { type: "changed", files: touched, fault }];
  }
}

/** Of the files that editing tools wrote, those that git does not see: ignored, or outside the repository. */
async function unseenByGit(
  git: Git,
  root: string,
  directory: string,
  touched: string[],
  seen: string[],
): Promise<string[]> {
  const paths = touched.map((path) => resolve(directory, path));
  const listed = new Set(seen);
  const unlisted = pathsBelow(root, paths).filter((path) => !listed.has(path));
  // With "./" no name is read as pathspec magic.
  const asked = { input: unlisted.map((path) => `./${path}`), accept: [1, 128] };
  const ignored =
    unlisted.length > 0 ? await git.at(root).fields(["check-ignore", "-z", "--stdin"], asked) : [];
  return [
    ...ignored.map((path) => path.slice("./".length)),
    ...paths.filter((path) => pathsBelow(root, [path]).length === 0),
  ];
}
