import { realPath } from "../system/disk.js";
import { Refusal } from "../system/failure.js";
import type { Git } from "../system/git/git.js";
import { pushRemoteIn, remoteConfig } from "../system/git/remotes.js";
import { commitAt, commitTree, contains, updateRefs, type Repository } from "../system/git/repository.js";
import type { Environment } from "../system/process/environment.js";
import { clip } from "../system/text.js";
import { log, warning } from "../task/events.js";
import type { BranchRecord, BranchTip, PendingLanding } from "../task/landing.js";
import type { Job } from "../task/ports.js";
import type { Procedure } from "../task/procedure.js";
import type { TaskRecords } from "../task/records.js";
import { idsOf } from "../task/steps.js";
import { useOf, type BranchStart } from "../work/branch-start.js";
import { hasTakenIn, landingsOn } from "../work/on-branch.js";
import { keepingRef, refOwner } from "../work/refs.js";
import { scratchOf } from "../work/workspace.js";
import type { Worktrees } from "../work/worktrees.js";
import { holdersOf } from "./merge/merge-intent.js";
import { messagesFor } from "./own-commits.js";
import type { Layer, SitePorts, Target, Version } from "./port.js";
import type { PrivateFiles } from "./private-files.js";
import { signOurs } from "./signing.js";
import { landedIn } from "./to-files.js";

// A landing on a branch makes commits of its own, so that none has the user's uncommitted files as an ancestor.

export interface BranchWrite {
  target: Target;
  start: BranchStart;
  layers: Layer[];
  passed: Pick<BranchRecord, "checks" | "setups">;
}

/** Refuses a name that cannot take a landing. */
export async function checkBranch({ git }: Repository, branch: string): Promise<void> {
  const isValid =
    !/^-|^HEAD$|^claude-orchestrator(\/|$)/.test(branch) &&
    (await git.succeeds(["check-ref-format", `refs/heads/${branch}`], { accept: [1] }));
  if (!isValid)
    throw new Refusal(
      "invalid_argument",
      `branch "${clip(branch, 100)}" is not a name that a landing's branch can have. Pass another.`,
    );
  const branches = await git.lines(["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"]);
  const clash = branches.find((other) => other.startsWith(`${branch}/`) || branch.startsWith(`${other}/`));
  if (clash)
    throw new Refusal(
      "invalid_argument",
      `git cannot have a branch "${branch}" beside "${clash}". Pass another.`,
    );
}

/** A git that commits in the user's name, if it knows that. */
export async function asUser({ git }: Repository, env: Environment): Promise<Git | undefined> {
  const names = ["AUTHOR", "COMMITTER"].flatMap((role) => [`GIT_${role}_NAME`, `GIT_${role}_EMAIL`]);
  const users = git.with(Object.fromEntries(names.map((name) => [name, env[name]])));
  return (await users.succeeds(["var", "GIT_AUTHOR_IDENT"])) ? users : undefined;
}

export async function* writeToBranch(
  { store, worktrees }: SitePorts,
  job: Job,
  repo: Repository,
  { target, start, layers, passed }: BranchWrite,
  privateFiles: PrivateFiles,
): Procedure<boolean> {
  const { branch, base, fork, tip: before, isOurs } = start;
  const scratch = scratchOf(store, job.task.id);
  await checkBranch(repo, branch);
  const users = await asUser(repo, job.clientEnv);
  if (!users && layers.length > 0)
    yield warning({
      code: "no_identity",
      cause:
        "git does not know who you are, so the commits' author is claude-orchestrator. Set user.name and user.email.",
    });

  const commits: (string | undefined)[] = [];
  const author = users ?? repo.git;
  let tip: Version = target;
  for (const layer of layers) {
    // Work that the branch has already needs no commit.
    const isNew = layer.tree !== tip.tree;
    if (isNew) {
      const message = layer.message ?? (yield* messagesFor(store, repo.git, privateFiles, layer))[0];
      tip = { tree: layer.tree, commit: await commitTree(author, layer.tree, [tip.commit], message) };
    }
    commits.push(isNew ? tip.commit : undefined);
  }
  const ours = new Set([
    ...commits,
    ...landingsOn(store, repo.root, branch).flatMap(({ landed = [] }) => landed.map(({ commit }) => commit)),
  ]);
  // Files that are checked out can only follow a fast-forward.
  const movesFiles = start.checkedOutAt !== undefined && commits.some(Boolean);
  const { signed, problem, warnings } = await signOurs(
    author,
    scratch,
    { branch, tip: tip.commit, fork: movesFiles ? target.commit : fork },
    (commit) => isOurs || ours.has(commit),
  );
  yield* warnings.map(warning);
  const finalId = (commit: string): string => signed.get(commit) ?? commit;
  tip = { ...tip, commit: finalId(tip.commit) };
  const unsigned = problem ?? (movesFiles ? start.unsigned : undefined);
  const pending = {
    branch,
    commit: tip.commit,
    landed: landedIn(
      layers,
      commits.map((commit) => commit && finalId(commit)),
    ),
    steps: idsOf(layers.flatMap(({ steps }) => steps)),
    record: { branch, commit: tip.commit, base, fork, isOurs, unsigned, ...passed },
  };
  const remote = target.commit !== before && pushRemoteIn(await remoteConfig(repo.git), branch, base);
  const pushed = remote && (await commitAt(repo.git, `refs/remotes/${remote}/${branch}`));
  // If the branch has the remote's work in other commits, as after a squash, its `next` overwrites those.
  if (pushed && !(await hasTakenIn(repo.git, scratch, tip.commit, pushed)))
    yield warning({
      code: "remote_differs",
      cause: `${remote} has an earlier ${branch}, with commits that this new one lacks, so a push would be refused. If that one is merged, delete it there first.`,
    });
  if (before && target.commit !== before)
    yield log(`${branch} starts again from ${base}; its old tip ${before.slice(0, 12)} stays in its reflog`);
  // The user may have checked it out, or begun a rebase, during the check.
  const use = await useOf(repo, branch);
  if (use.isBeingRebased || use.checkedOutAt !== start.checkedOutAt) return false;
  yield { type: "landing", pending };
  const reflog = ["--create-reflog", "-m", `landing ${job.task.id}`];
  try {
    if (use.checkedOutAt && movesFiles) await fastForward(worktrees, repo, use.checkedOutAt, pending);
    else await repo.git.run(["update-ref", ...reflog, `refs/heads/${branch}`, tip.commit, before ?? ""]);
  } catch (error) {
    // If someone else moved the branch, the landing starts again and does not fail.
    if ((await commitAt(repo.git, `refs/heads/${branch}`)) === before) throw error;
  }
  return yield* finishBranchWrite(store, repo, pending);
}

/** Moves a branch that is checked out, with its files. Git refuses if that would overwrite the user's changes. */
async function fastForward(
  worktrees: Worktrees,
  { git }: Repository,
  folder: string,
  { branch, commit }: BranchTip,
): Promise<void> {
  const flags = ["--ff-only", "--no-autostash", "--no-overwrite-ignore", "--no-verify-signatures", "--quiet"];
  const { code, stderr } = await worktrees.treeLock.run(realPath(folder), () =>
    git.at(folder).run(["merge", ...flags, commit], { accept: [1, 2, 128] }),
  );
  if (code !== 0)
    throw new Refusal(
      "not_landed",
      `${branch} is checked out in ${folder}, and git would not move it. Commit or stash your changes there.`,
      {
        quote: clip(stderr.trim(), 600),
        next: [{ do: "land" }],
      },
    );
}

/** Records the work as landed if the branch has it. Says whether it does. */
export async function* finishBranchWrite(
  records: TaskRecords,
  { git }: Repository,
  { branch, commit, steps, landed, record }: PendingLanding,
): Procedure<boolean> {
  if (!(await contains(git, `refs/heads/${branch}`, commit))) {
    yield { type: "landing" };
    return false;
  }
  const holders = holdersOf(records.rows, steps);
  // A follow-up starts from this commit, even after the branch is deleted and `git gc` has run.
  const refs = holders.map(({ conversation }) => keepingRef(refOwner(conversation), "landed", commit));
  await updateRefs(git, Object.fromEntries(refs.map((ref) => [ref, commit])));
  for (const { id } of holders) records.commit(id, { type: "merged", steps, onto: { branch, commit } });
  yield { type: "landed", tasks: landed, record };
  return true;
}
