import type { Fact } from "../system/fact.js";
import { Refusal } from "../system/failure.js";
import type { Git } from "../system/git/git.js";
import { shownPath } from "../system/git/raw-path.js";
import {
  commitTree,
  contains,
  emptyTree,
  prefixIn,
  updateRefs,
  type Repository,
} from "../system/git/repository.js";
import {
  ABSENT,
  applySteps,
  changedPaths,
  GITLINK,
  markedFiles,
  treeChanges,
  type Step,
} from "../system/git/trees.js";
import { withLoginPath } from "../system/process/login-shell.js";
import { someOf } from "../system/text.js";
import { log, type Worktree } from "../task/events.js";
import { FIXABLE, type HoldReason, type LandingPlan } from "../task/landing.js";
import type { Job } from "../task/ports.js";
import { commitEach } from "../task/records.js";
import { idsOf } from "../task/steps.js";
import { linksBack } from "../work/links-back.js";
import { localFiles } from "../work/local-files.js";
import { newCheckout } from "../work/new-checkout.js";
import { recipeOf } from "../work/pool/recipe.js";
import { stillUndecided } from "../work/read-work.js";
import { deleteKeepingRefs, keepingRef, refOwner } from "../work/refs.js";
import { removeScratch, scratchOf } from "../work/workspace.js";
import { missingCommits } from "./branch-start.js";
import type { LandingSite, SitePorts, Target, Version } from "./port.js";
import { PrivateFiles, privateHold } from "./private-files.js";
import { branchTarget, finishBranchWrite, writeToBranch } from "./to-branch.js";
import { filesTarget, writeToFiles } from "./to-files.js";
import { unitOf, unitsOf, type Unit } from "./unit.js";

export function landingSite(ports: SitePorts, job: Job, plan: LandingPlan): LandingSite {
  const { worktrees } = ports;
  const { id, directory } = job.task.state.spec;
  const scratch = scratchOf(worktrees.records, id);
  let path = worktrees.pathOf(id);
  let opened: Promise<Repository> | undefined;
  const open = (): Promise<Repository> => (opened ??= worktrees.open(directory, job));
  let found: PrivateFiles | undefined;
  const privateFiles = (repo: Repository): PrivateFiles =>
    (found ??= new PrivateFiles(worktrees, repo, scratch));
  const applied = new Map<string, Version | Fact<HoldReason>>();
  const keep = ({ git }: Repository, commit: string): Promise<void> =>
    updateRefs(git, { [keepingRef(refOwner(id), "aside", commit)]: commit });

  return {
    async *recover() {
      if (job.task.state.pendingLanding)
        yield* finishBranchWrite(ports.store, await open(), job.task.state.pendingLanding);
    },
    units: () => unitsOf(ports, plan.tasks, job),
    unit: (conversation) => unitOf(ports, conversation, job),

    async target(units) {
      const repo = await open();
      const elsewhere = units.find(({ steps, worktree }) => steps.length > 0 && worktree?.root !== repo.root);
      if (elsewhere)
        throw new Refusal(
          "invalid_state",
          `${elsewhere.label} worked in another repository than ${repo.root}. Land it by itself.`,
        );
      const target =
        plan.branch === undefined
          ? filesTarget(worktrees, repo, scratch, units, plan)
          : branchTarget(worktrees, repo, scratch, plan.branch, units);
      return { ...(await target), prefix: prefixIn(repo.root, directory) };
    },

    async apply(target, onto, unit, steps) {
      const key = [onto.commit, ...idsOf(steps)].join();
      const repo = await open();
      const branch = plan.branch === undefined ? undefined : { target, privateFiles: privateFiles(repo) };
      const known = applied.get(key) ?? (await applyUnit(repo, scratch, onto, unit, steps, branch));
      applied.set(key, known);
      if ("commit" in known) await keep(repo, known.commit);
      return known;
    },

    async behind(target, layer) {
      const repo = await open();
      const { worktree } = layer.unit;
      const missing =
        plan.branch !== undefined && worktree && (await missingCommits(repo.git, target, worktree));
      if (!missing) return undefined;
      const { tree, conflicts } = await applySteps(repo.git, scratch, layer.tree, [missing.change]);
      if (conflicts.length > 0) return { hold: missing.hold };
      const commit = await commitTree(
        repo.git,
        tree,
        [layer.commit],
        "With the commits that the branch lacks",
      );
      await keep(repo, commit);
      return { hold: missing.hold, caughtUp: { tree, commit } };
    },

    async checkOut({ commit }, hasUnmerged, setUpAs) {
      const repo = await open();
      const recipe = setUpAs && recipeOf(setUpAs.spec, setUpAs.prefix, job.task.state);
      const included = localFiles(repo, scratch);
      await included;
      const worktree = worktrees.blank(job.task.state.spec, repo.root);
      const place = await newCheckout(worktrees, repo, scratch, {
        owner: id,
        worktree,
        commit,
        hasUnmerged,
        recipe,
        included,
      });
      if (place.path !== path) await worktrees.vacate(path, id);
      path = place.path;
      await place.fill();
      return place;
    },
    changedPaths: async (from, to) =>
      (await changedPaths((await open()).git, from.tree, to.tree)).map(shownPath),
    contains: async (version, commit) => contains((await open()).git, version.commit, commit),
    async untrackedUnder({ worktree }) {
      if (plan.branch === undefined || !worktree?.userCommit || !worktree.userFiles) return [];
      const changes = await treeChanges((await open()).git, worktree.userCommit, worktree.userFiles);
      return changes.filter(({ oldMode }) => oldMode === ABSENT).map(({ path }) => shownPath(path));
    },
    linksBack: async (script) =>
      linksBack({ path, root: (await open()).root }, script, await withLoginPath(job.clientEnv)),

    async *write(target, layers) {
      const repo = await open();
      const isWritten = yield* plan.branch === undefined
        ? writeToFiles(ports, job, repo, target, layers)
        : writeToBranch(ports, job, repo, plan.branch, target, layers, privateFiles(repo));
      if (found?.unsearched.size)
        yield log(`too large to search for private text: ${someOf([...found.unsearched].map(shownPath))}`);
      for (const { unit, folded } of isWritten ? layers : [])
        for (const { conversation } of [...folded, unit])
          await commitEach(ports.store, worktrees.removeIfUnused(conversation, job.clientEnv));
      return isWritten;
    },

    async close() {
      // This includes the worktrees that it took before a crash.
      const slots = worktrees.pool.all().filter(({ owner }) => owner === id);
      const folders = [worktrees.pathOf(id), ...slots.map((slot) => slot.path)];
      await Promise.all([
        ...folders.map((folder) => worktrees.vacate(folder, id)),
        removeScratch(worktrees.records, job.task.state),
      ]);
      if (opened) await deleteKeepingRefs(await opened, refOwner(id), "aside");
    },
  };
}

async function applyUnit(
  repo: Repository,
  scratch: string,
  onto: Version,
  unit: Unit,
  steps: Step[],
  branch: { target: Target; privateFiles: PrivateFiles } | undefined,
): Promise<Version | Fact<HoldReason>> {
  const { git } = repo;
  const { tree, conflicts } = await applySteps(git, scratch, onto.tree, steps);
  const changes = await treeChanges(git, onto.tree, tree);
  const names = (paths: string[]): string => someOf(paths.map(shownPath));

  const uncommitted =
    branch && unit.worktree ? await uncommittedAmong(git, unit.worktree, onto, conflicts) : [];
  if (uncommitted.length > 0)
    return {
      code: "conflict",
      cause: `It builds on your uncommitted changes to ${names(uncommitted)}, which no commit may hold. Commit those, or merge it into your files.`,
    };
  const missing =
    branch && unit.worktree && conflicts.length > 0
      ? await missingCommits(git, branch.target, unit.worktree)
      : undefined;
  if (missing?.paths.some((path) => conflicts.includes(path))) return missing.hold;
  const leaks = (await branch?.privateFiles.leaksOf(unit, onto.tree, { changes })) ?? [];
  if (leaks.length > 0) return privateHold(leaks);
  if (conflicts.length > 0)
    return { code: "conflict", cause: `It conflicts in ${names(conflicts)}.`, ...FIXABLE };
  const open = unit.worktree?.conflicts
    ? [...(await markedFiles(git, onto.tree, tree)), ...stillUndecided(unit.worktree)]
    : [];
  if (open.length > 0)
    return { code: "conflict", cause: `It has not resolved its conflicts in ${names(open)}.`, ...FIXABLE };
  const nested = changes
    .filter(({ oldMode, newMode }) => oldMode === GITLINK || newMode === GITLINK)
    .map(({ path }) => path);
  if (nested.length > 0)
    return {
      code: "conflict",
      cause: `It changed the submodules ${names(nested)}, which a landing cannot carry.`,
    };
  return { tree, commit: await commitTree(git, tree, [onto.commit], `The work of ${unit.id}`) };
}

/** The conflicting files in which the task began from uncommitted changes that the target still lacks. */
async function uncommittedAmong(
  git: Git,
  { userCommit, userFiles }: Worktree,
  onto: Version,
  conflicts: string[],
): Promise<string[]> {
  if (!userFiles || userFiles === userCommit || conflicts.length === 0) return [];
  const [theirs, missing] = await Promise.all([
    changedPaths(git, userCommit ?? (await emptyTree(git)), userFiles),
    changedPaths(git, onto.tree, userFiles),
  ]);
  return conflicts.filter((path) => theirs.includes(path) && missing.includes(path));
}
