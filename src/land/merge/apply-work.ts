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

// Each try takes a moment; files that change during three of them are being written to.
const ATTEMPTS = 3;

export interface Application {
  repo: Repository;
  scratch: string;
  work: MergeWork;
  /** For files that come back. Others keep the form that they have on the disk. */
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
    // From here on a save shows in the signatures; one since the plan shows in the content.
    const affected = new Set(plan.changes.map(({ path }) => path));
    const since = await changedPaths(
      repo.git,
      plan.from,
      (await snapshot(repo, scratch, { forced: existing })).tree,
    );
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
