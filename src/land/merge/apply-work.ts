import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { inSlices } from "../../system/disk.js";
import type { Fact } from "../../system/fact.js";
import { Refusal } from "../../system/failure.js";
import { shownPath, signatureOf } from "../../system/git/raw-path.js";
import type { Repository } from "../../system/git/repository.js";
import { snapshot } from "../../system/git/snapshot.js";
import { ABSENT, changedPaths } from "../../system/git/trees.js";
import type { Bookkeeping, MergeIntents } from "./merge-intent.js";
import { planMerge, type MergePlan, type MergeWork } from "./plan-merge.js";
import { localFormsOf, stageFiles, type LocalForms } from "./stage-files.js";
import { SavedMeanwhile } from "./swap.js";

// If files change during three tries in a row, something keeps writing to them, so the merge gives up.
const ATTEMPTS = 3;

export interface Application {
  repo: Repository;
  scratch: string;
  work: MergeWork;
  /** Line ends and modes for files that an undo restores. Other files keep those that they have on disk. */
  forms?: LocalForms;
  /** Runs once the files are staged, with the forms of those that they replace. */
  prepare: (plan: MergePlan, forms: LocalForms) => Promise<Bookkeeping>;
}

/** Writes work into the user's files, all or nothing, unless the plan has conflicts. The caller holds the tree's lock. */
export async function applyWork(
  intents: MergeIntents,
  application: Application,
): Promise<MergePlan & { warnings: Fact[] }> {
  const { repo, scratch, work } = application;
  for (let attempt = 1; ; attempt++) {
    const plan = await planMerge(repo, scratch, work);
    try {
      return { ...plan, warnings: plan.obstacle ? [] : await write(intents, application, plan) };
    } catch (error) {
      if (!(error instanceof SavedMeanwhile)) throw error;
      if (attempt === ATTEMPTS)
        throw new Refusal(
          "invalid_state",
          `${error.message} keeps changing in ${repo.root}. Nothing was written; try again when it is at rest.`,
        );
    }
  }
}

async function write(
  intents: MergeIntents,
  { repo, scratch, forms = new Map(), prepare }: Application,
  plan: MergePlan,
): Promise<Fact[]> {
  const { root } = repo;
  const stage = join(repo.gitDir, `claude-orchestrator-merge-${randomUUID()}`);
  const signatures = (folder: string, paths: string[]): Promise<[string, string][]> =>
    inSlices(paths, (path) => [path, signatureOf(join(folder, path))]);
  const existing = plan.changes.filter(({ oldMode }) => oldMode !== ABSENT).map(({ path }) => path);
  const arriving = plan.changes.filter(({ newMode }) => newMode !== ABSENT).map(({ path }) => path);

  const { expected, ...intent } = await intents.staging(root, stage, async () => {
    // A file that a sparse checkout leaves out has nothing to replace.
    const expected = new Map(
      (await signatures(root, existing)).filter(([, signature]) => signature !== "absent"),
    );
    // The signatures catch any later save. A save since the plan was made is caught by comparing content.
    const affected = new Set(plan.changes.map(({ path }) => path));
    const now = await snapshot(repo, scratch, { forced: existing });
    const since = await changedPaths(repo.git, plan.from, now.tree);
    const saved = since.find((path) => affected.has(path));
    if (saved !== undefined) throw new SavedMeanwhile(shownPath(saved));

    const local = await localFormsOf(repo, scratch, plan.changes);
    await stageFiles(repo, scratch, join(stage, "new"), plan, new Map([...local, ...forms]));
    const swap = {
      root,
      stage,
      leaving: [...expected.keys()],
      arriving: await signatures(join(stage, "new"), arriving),
    };
    return { ...(await prepare(plan, local)), swap, expected };
  });
  return intents.carryOut(intent, expected);
}
