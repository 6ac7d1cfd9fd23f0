import type { Fact } from "../system/fact.js";
import { Refusal } from "../system/failure.js";
import type { Git } from "../system/git/git.js";
import { shownPath } from "../system/git/raw-path.js";
import { commitTree, prefixIn, updateRefs, type Repository } from "../system/git/repository.js";
import { ABSENT, applySteps, changedPaths, treeChanges } from "../system/git/trees.js";
import { withLoginPath } from "../system/process/login-shell.js";
import { someOf } from "../system/text.js";
import { waitForPlan } from "../task/dependencies.js";
import { log } from "../task/events.js";
import { isQueue, type HoldReason, type LandingPlan } from "../task/landing.js";
import type { Job } from "../task/ports.js";
import type { Procedure } from "../task/procedure.js";
import { commitEach } from "../task/records.js";
import { idsOf } from "../task/steps.js";
import { startOfBranch, usersBase } from "../work/branch-start.js";
import { linksBack } from "../work/links-back.js";
import { localFiles } from "../work/local-files.js";
import { newCheckout } from "../work/new-checkout.js";
import { hasWorkOf, landingsIn, landingsOn } from "../work/on-branch.js";
import { recipeOf } from "../work/pool/recipe.js";
import { deleteKeepingRefs, keepingRef, refOwner } from "../work/refs.js";
import { usersHooks } from "../work/users-hooks.js";
import { removeScratch, scratchOf } from "../work/workspace.js";
import { applyUnit } from "./apply-unit.js";
import { branchTarget, rebuilt } from "./branch-target.js";
import { restoreDropped } from "./dropped.js";
import { judgeCommit } from "./hooks.js";
import { missingCommits } from "./missing-commits.js";
import { isPublic, messagesFor } from "./own-commits.js";
import type { CommandRunner, Hold, LandingSite, Layer, SitePorts, Version } from "./port.js";
import { PrivateFiles, privateHold } from "./private-files.js";
import { asUser, checkBranch, finishBranchWrite, writeToBranch } from "./to-branch.js";
import { filesTarget, writeToFiles } from "./to-files.js";
import { unitsOf } from "./unit.js";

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
  const committer = async (repo: Repository): Promise<Git> => (await asUser(repo, job.clientEnv)) ?? repo.git;
  const labels = new Map<string, string>();
  const authorOf = (commit: string): string | undefined => {
    const task = landingsIn(ports.store)
      .flatMap(({ landed = [] }) => landed)
      .find((one) => one.commit === commit);
    return labels.get(commit) ?? task?.name ?? task?.task_id;
  };
  /** The tree on which `setup` ran in its present worktree, if it did. */
  let setUpOn: string | undefined;

  const judged = new Map<string, Layer | Hold>();
  async function* judge(
    branch: string,
    onto: Version,
    layer: Layer,
    runner: CommandRunner,
  ): Procedure<Layer | Hold> {
    const repo = await open();
    const hooks = await usersHooks(repo);
    if (!hooks) return layer;
    const files = privateFiles(repo);
    const messages = yield* messagesFor(ports.store, repo.git, files, layer);
    yield log(`running the commit hooks on ${layer.unit.label}`);
    const made = yield* judgeCommit({ repo, scratch, hooks, branch, runner }, onto, layer, messages);
    if (!("commit" in made)) return made;
    // A hook runs the work's code, and can read the user's files.
    const changes = await treeChanges(repo.git, layer.tree, made.tree);
    const leaks = changes.length > 0 ? await files.leaksOf(layer.unit, onto.tree, { changes }) : [];
    if (leaks.length > 0) return privateHold(leaks);
    const isSafe = messages.includes(made.message) || (yield* isPublic(files, layer, made.message));
    labels.set(made.commit, layer.unit.label);
    await keep(repo, made.commit);
    return { ...layer, ...made, message: isSafe ? made.message : messages[0] };
  }

  return {
    async *recover() {
      if (job.task.state.pendingLanding)
        yield* finishBranchWrite(ports.store, await open(), job.task.state.pendingLanding);
    },
    units: () => unitsOf(ports, plan.tasks, job),
    waitsFor: () => waitForPlan(ports.store.rows, plan.tasks),

    async target(units) {
      const repo = await open();
      const elsewhere = units.find(({ steps, worktree }) => steps.length > 0 && worktree?.root !== repo.root);
      if (elsewhere)
        throw new Refusal(
          "invalid_state",
          `${elsewhere.label} worked in another repository than ${repo.root}. Land it by itself.`,
        );
      const [prefix, { branch }] = [prefixIn(repo.root, directory), plan];
      if (branch === undefined)
        return { ...(await filesTarget(worktrees, repo, scratch, units, plan)), prefix };
      await checkBranch(repo, branch);
      const start = await startOfBranch(ports.store, repo, scratch, {
        branch,
        base: plan.base ?? (await usersBase(repo)),
      });
      const target = await branchTarget(
        repo,
        await committer(repo),
        scratch,
        plan,
        start,
        landingsOn(ports.store, repo.root, branch),
      );
      if (target.under) await keep(repo, target.commit);
      return { ...target, prefix };
    },

    async caughtUp(target) {
      const repo = await open();
      const moved = await rebuilt(await committer(repo), scratch, target);
      if (moved) await keep(repo, moved.commit);
      return moved && { ...moved, prefix: target.prefix };
    },

    async restoreDropped(target, units) {
      const isAsked = isQueue(plan) && plan.isNamed && !job.task.state.considered;
      const named = units.filter(
        ({ conversation, landedOn }) => isAsked && landedOn && plan.tasks.includes(conversation),
      );
      let isRestored = false;
      for (const unit of named)
        isRestored = (await restoreDropped(ports, await open(), scratch, target, unit)) || isRestored;
      return isRestored;
    },

    async apply(target, onto, unit, steps) {
      const key = [onto.commit, ...idsOf(steps)].join();
      const repo = await open();
      const applying = {
        repo,
        scratch,
        target,
        authorOf,
        privateFiles: target.onBranch && privateFiles(repo),
      };
      const known = applied.get(key) ?? (await applyUnit(applying, onto, unit, steps));
      applied.set(key, known);
      if (!("commit" in known)) return known;
      labels.set(known.commit, unit.label);
      await keep(repo, known.commit);
      return known;
    },

    async *putToHooks({ onBranch }, onto, layer, runner) {
      // Work that the branch has already needs no commit.
      if (!onBranch || layer.tree === onto.tree) return layer;
      const known = judged.get(layer.commit) ?? (yield* judge(onBranch.branch, onto, layer, runner));
      judged.set(layer.commit, known);
      return "commit" in known ? { ...known, unit: layer.unit, folded: layer.folded } : known;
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

    async checkOut({ commit, tree }, hasUnmerged, setUpAs) {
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
      if (place.path !== path || !place.reused) setUpOn = place.reused ? undefined : tree;
      path = place.path;
      await place.fill();
      return place;
    },
    lacksSpareWorktree() {
      const slots = worktrees.pool.all();
      const key = slots.find(({ owner = "", key }) => key && plan.tasks.includes(owner))?.key;
      return key !== undefined && !slots.some((slot) => slot.key === key && slot.owner === undefined);
    },
    changedPaths: async (from, to) =>
      (await changedPaths((await open()).git, from.tree, to.tree)).map(shownPath),
    contains: async (version, commit) => hasWorkOf((await open()).git, scratch, version.commit, commit),
    async untrackedUnder({ onBranch, tree }, { worktree }) {
      if (!onBranch || !worktree?.userCommit || !worktree.userFiles) return [];
      const { git } = await open();
      const absentFrom = async (other: string): Promise<string[]> =>
        (await treeChanges(git, other, worktree.userFiles ?? other)).flatMap(({ path, oldMode }) =>
          oldMode === ABSENT ? shownPath(path) : [],
        );
      const lacking = await absentFrom(tree);
      return (await absentFrom(worktree.userCommit)).filter((path) => lacking.includes(path));
    },
    linksBack: async (script) =>
      linksBack({ path, root: (await open()).root }, script, await withLoginPath(job.clientEnv)),

    async *write(target, layers, passed) {
      const [repo, start] = [await open(), target.onBranch];
      const isWritten = yield* start
        ? writeToBranch(ports, job, repo, { target, start, layers, passed }, privateFiles(repo))
        : writeToFiles(ports, job, repo, target, layers);
      if (isWritten && worktrees.pool.holds(path) && layers.some(({ tree }) => tree === setUpOn))
        worktrees.pool.markPublic(path);
      if (found?.unsearched.size)
        yield log(`too large to search for private text: ${someOf([...found.unsearched].map(shownPath))}`);
      for (const { unit, folded } of isWritten ? layers : [])
        for (const { conversation } of [...folded, unit])
          await commitEach(ports.store, worktrees.removeIfUnused(conversation, job.clientEnv));
      return isWritten;
    },

    async close(isLast) {
      // This includes the worktrees that it took before a crash.
      const slots = worktrees.pool.all().filter(({ owner }) => owner === id);
      const folders = [worktrees.pathOf(id), ...slots.map((slot) => slot.path)];
      await Promise.all([
        ...folders.map((folder) => worktrees.vacate(folder, id)),
        removeScratch(worktrees.records, job.task.state),
      ]);
      if (isLast && job.task.state.startedAt !== undefined)
        await deleteKeepingRefs(await open(), refOwner(id), "aside");
    },
  };
}
