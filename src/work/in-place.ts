import { isAbsolute, relative, resolve } from "node:path";
import { aboutFiles } from "../system/fact.js";
import { explain, Refusal } from "../system/failure.js";
import { diffTrees, linesOf, pathsOf, type FileDiff } from "../system/git/diff.js";
import { Git, nulTerminated } from "../system/git/git.js";
import { enclosingRoot } from "../system/git/repository.js";
import { withSlashes } from "../system/platform.js";
import { log, warning } from "../task/events.js";
import { isOver } from "../task/state.js";
import { changesSince, takeBaseline, type Difference, type SharedObjects } from "./baseline.js";
import { storeDiff } from "./stored-diff.js";
import { keepUndoPoint, noteForms } from "./undo-point.js";
import { removeScratch, scratchOf, type DiffableWorkspace, type WorkspacePorts } from "./workspace.js";

// A tree with gigabytes of untracked files must not hold up the prompt.
const BASELINE_MS = 15_000;

const diffOf = async (found: Difference | undefined): Promise<FileDiff[]> =>
  found ? diffTrees(found.repo.git, found.from, found.to) : [];

/** The user's own tree. */
export const inPlace = ({ records, git }: WorkspacePorts, objects: SharedObjects): DiffableWorkspace => ({
  async *noteBaseline(job) {
    const { id, state } = job.task;
    const root = enclosingRoot(state.spec.directory);
    if (state.baseline || state.permission === "read_only" || !root) return;
    const folders = { scratch: scratchOf(records, id), shared: objects.folderOf(root) };
    const timeout = AbortSignal.timeout(BASELINE_MS);
    const unlock = await objects.lock.lock(root);
    try {
      const hurried = (await git(state.spec.directory, job)).until(timeout);
      const [baseline, uncommitted] = await takeBaseline(hurried, folders);
      await noteForms(baseline.root, folders.scratch, uncommitted);
      yield { type: "baseline", baseline };
    } catch (error) {
      const text = `changes by shell commands will not be tracked: ${explain(error)}`;
      yield* [log(text), warning({ code: "untracked", cause: `Its ${text}` })];
    } finally {
      unlock();
    }
  },

  async *settle(job) {
    const { id, state } = job.task;
    const { baseline, touched, spec, filesChanged } = state;
    try {
      if (baseline && !filesChanged) {
        const here = await git(spec.directory, job);
        const folders = { scratch: scratchOf(records, id), shared: objects.folderOf(baseline.root) };
        const found = await changesSince(baseline, here, folders, folders.shared);
        const lost = found ? await keepUndoPoint(records, id, found, folders) : [];
        yield* aboutFiles(
          "takes_back",
          lost,
          (names) =>
            `It removed or took back your uncommitted work in ${names}. To get that back, undo this task.`,
          [{ do: "undo" }],
        ).map(warning);
        const files = await diffOf(found);
        const unseen = await unseenByGit(here, baseline.root, spec.directory, touched, pathsOf(files));
        storeDiff(records, id, files);
        if (found?.unread)
          yield warning({
            code: "unreadable",
            cause: `Some files could not be read, and may be missing from files_changed: ${explain(found.unread)}`,
          });
        yield { type: "changed", files: [...pathsOf(files), ...unseen], lines: linesOf(files) };
      } else if (!filesChanged && touched.length > 0) yield { type: "changed", files: touched };
    } catch (error) {
      const fault = `Its changes could not be recorded, so files_changed lists only what its editing tools wrote: ${explain(error)}`;
      yield* [warning({ code: "storage", cause: fault }), { type: "changed", files: touched, fault }];
    }
    const root = baseline?.root ?? enclosingRoot(spec.directory);
    await Promise.all([removeScratch(records, state), root && objects.release(root)]);
  },

  liveDiff: async ({ baseline, spec }, clientEnv) =>
    baseline
      ? diffOf(
          await changesSince(baseline, await git(spec.directory, { clientEnv }), {
            scratch: scratchOf(records, spec.id),
            shared: objects.folderOf(baseline.root),
          }),
        )
      : [],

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

/** Of the files that editing tools wrote, those that git does not see: ignored, or outside the repository. */
async function unseenByGit(
  git: Git,
  root: string,
  directory: string,
  touched: string[],
  seen: string[],
): Promise<string[]> {
  const paths = touched.map((path) => ({
    whole: resolve(directory, path),
    inside: withSlashes(relative(root, resolve(directory, path))),
  }));
  const isOutside = ({ inside }: { inside: string }): boolean =>
    inside.startsWith("../") || isAbsolute(inside);
  const listed = new Set(seen);
  const unlisted = paths
    .filter((path) => !isOutside(path) && !listed.has(path.inside))
    .map(({ inside }) => inside);
  const ignored =
    unlisted.length === 0
      ? []
      : await git
          .at(root)
          .fields(["check-ignore", "-z", "--stdin"], { input: nulTerminated(unlisted), accept: [1, 128] });
  return [...ignored, ...paths.filter(isOutside).map(({ whole }) => whole)];
}
