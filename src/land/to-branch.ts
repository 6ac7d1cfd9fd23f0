import { Refusal } from "../system/failure.js";
import { OUR_EMAIL } from "../system/git/git.js";
import { shownPath } from "../system/git/raw-path.js";
import {
  commitAt,
  commitTree,
  contains,
  treeOf,
  updateRefs,
  type Repository,
} from "../system/git/repository.js";
import { clip, oneLine, someOf } from "../system/text.js";
import { warning } from "../task/events.js";
import { givingUp } from "../task/give-up.js";
import type { PendingLanding } from "../task/landing.js";
import type { Job } from "../task/ports.js";
import type { Procedure } from "../task/procedure.js";
import type { TaskRecords } from "../task/records.js";
import { idsOf } from "../task/steps.js";
import { keepingRef, refOwner } from "../work/refs.js";
import type { Worktrees } from "../work/worktrees.js";
import { startOfBranch } from "./branch-start.js";
import { holdersOf } from "./merge/merge-intent.js";
import type { Layer, SitePorts, Target, Version } from "./port.js";
import type { PrivateFiles } from "./private-files.js";
import { landedIn } from "./to-files.js";
import type { Unit } from "./unit.js";

// A landing on a branch makes commits of its own, so that none has the user's uncommitted files as an ancestor.

const SUBJECT_LENGTH = 72;
const BODY_LENGTH = 4000;

/** Refuses a name that cannot take a landing. */
export async function checkBranch({ git }: Repository, branch: string): Promise<void> {
  const isValid =
    !/^-|^HEAD$|^claude-orchestrator(\/|$)/.test(branch) &&
    (await git.run(["check-ref-format", `refs/heads/${branch}`], { accept: [1] })).code === 0;
  if (!isValid)
    throw new Refusal(
      "invalid_argument",
      `branch "${clip(branch, 100)}" is not a name that a landing's branch can have. Pass another.`,
    );
  const [checkouts, branches] = await Promise.all([
    git.fields(["worktree", "list", "--porcelain", "-z"]),
    git.lines(["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"]),
  ]);
  const clash = branches.find((other) => other.startsWith(`${branch}/`) || branch.startsWith(`${other}/`));
  if (clash)
    throw new Refusal(
      "invalid_argument",
      `git cannot have a branch "${branch}" beside "${clash}". Pass another.`,
    );
  if (checkouts.includes(`branch refs/heads/${branch}`))
    throw new Refusal(
      "invalid_state",
      `The branch ${branch} is checked out, and moving it would change what its files mean. Land on another branch, or leave branch out to land in your files.`,
    );
}

export async function branchTarget(
  { records }: Worktrees,
  repo: Repository,
  scratch: string,
  branch: string,
  units: Unit[],
): Promise<Omit<Target, "prefix">> {
  const { git } = repo;
  await checkBranch(repo, branch);
  const tip = await commitAt(git, `refs/heads/${branch}`);
  const commit = await startOfBranch(records, repo, scratch, { branch, tip }, units);
  if (!commit)
    throw new Refusal(
      "invalid_state",
      `${repo.root} has no commit for a branch to start from. Make one, or leave branch out.`,
    );
  return {
    commit,
    tree: await treeOf(git, commit),
    userCommit: commit,
    userBranch: branch,
    tip,
  };
}

export async function* writeToBranch(
  { store, worktrees }: SitePorts,
  job: Job,
  repo: Repository,
  branch: string,
  target: Target,
  layers: Layer[],
  privateFiles: PrivateFiles,
): Procedure<boolean> {
  await checkBranch(repo, branch);
  const identity = Object.fromEntries(
    ["AUTHOR", "COMMITTER"]
      .flatMap((role) => [`GIT_${role}_NAME`, `GIT_${role}_EMAIL`])
      .map((name) => [name, job.clientEnv[name]]),
  );
  const asUser = repo.git.with(identity);
  const isKnown = (await asUser.run(["var", "GIT_AUTHOR_IDENT"], { accept: [128] })).code === 0;
  if (!isKnown)
    yield warning({
      code: "no_identity",
      cause:
        "git does not know who you are, so the commits' author is claude-orchestrator. Set user.name and user.email.",
    });

  const commits: string[] = [];
  const author = isKnown ? asUser : repo.git;
  const before = target.tip;
  let tip: Version = target;
  // After a squash the branch's commits are not under the target. A merge keeps them, so no push needs force.
  if (before && !(await contains(repo.git, target.commit, before))) {
    const message = `Merge commit '${target.commit.slice(0, 12)}' into ${branch}`;
    tip = {
      tree: target.tree,
      commit: await commitTree(author, target.tree, [before, target.commit], message),
    };
  }
  for (const layer of layers) {
    // Work that the branch has already needs no commit.
    if (layer.tree !== tip.tree)
      tip = {
        tree: layer.tree,
        commit: await commitTree(
          author,
          layer.tree,
          [tip.commit],
          yield* firstPublic(privateFiles, layer, await commitMessages(worktrees, repo, layer)),
        ),
      };
    commits.push(tip.commit);
  }
  const pending = {
    root: repo.root,
    branch,
    commit: tip.commit,
    landed: landedIn(layers, commits),
    steps: idsOf(layers.flatMap(({ steps }) => steps)),
  };
  const pushed = before ? undefined : await commitAt(repo.git, `refs/remotes/origin/${branch}`);
  if (pushed && !(await contains(repo.git, tip.commit, pushed)))
    yield warning({
      code: "remote_differs",
      cause: `origin has an earlier ${branch}, with commits that this new one lacks, so a push would be refused. If that one is merged, delete it there first.`,
    });
  yield { type: "landing", pending };
  try {
    await repo.git.run([
      "update-ref",
      "-m",
      `landing ${job.task.id}`,
      `refs/heads/${branch}`,
      tip.commit,
      before ?? "",
    ]);
  } catch (error) {
    // If someone else moved the branch, the landing starts again and does not fail.
    if ((await commitAt(repo.git, `refs/heads/${branch}`)) === before) throw error;
  }
  return yield* finishBranchWrite(store, repo, pending);
}

/** Records the work as landed if the branch has it. Says whether it does. */
export async function* finishBranchWrite(
  records: TaskRecords,
  { git }: Repository,
  { branch, commit, steps, landed }: PendingLanding,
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
  yield { type: "landed", tasks: landed };
  return true;
}

/** The first message that quotes no private file. A message with private text is dropped, and holds no work. */
async function* firstPublic(
  privateFiles: PrivateFiles,
  { unit, tree }: Layer,
  messages: string[],
): Procedure<string> {
  for (const message of messages) {
    const leaks = await privateFiles.leaksOf(unit, tree, { message });
    if (leaks.length === 0) return clip(message, BODY_LENGTH);
    const sources = someOf([...new Set(leaks.map(({ source }) => shownPath(source)))]);
    yield warning({
      code: "private",
      cause: `What ${unit.id} wrote about its work quotes your ${sources}, so its commit's message leaves that out.`,
    });
  }
  return `The work of ${unit.id}`;
}

/** Messages to choose from: the subagent's own commit messages, or else the task's name and report; then the name alone. */
async function commitMessages(
  { records }: Worktrees,
  { git }: Repository,
  { unit, steps }: Layer,
): Promise<string[]> {
  const all = [...unit.steps, ...(unit.worktree?.replaced ?? [])];
  const others = all.filter(({ conversation }) => conversation !== unit.conversation).map(({ id }) => id);
  const range = [
    ...steps.map(({ id }) => id),
    "--not",
    ...others,
    "--exclude=claude-orchestrator/*",
    "--branches",
    "--remotes",
  ];
  const log = await git.fields([
    "log",
    "-z",
    "--ignore-missing",
    "--reverse",
    "--no-merges",
    "--no-show-signature",
    "--format=%ce%n%B",
    ...range,
  ]);
  const own = log
    .filter((entry) => !entry.startsWith(OUR_EMAIL))
    .map((entry) => entry.slice(entry.indexOf("\n") + 1).trim());

  const tasks = (records.rows.conversation(unit.conversation)?.tasks ?? [])
    .map(({ id }) => records.state(id))
    .filter(({ spec }) => !spec.kind && !spec.resolve);
  const reports = tasks
    .flatMap(({ earlierTexts, text }) => [...earlierTexts, text ?? ""])
    .filter((text) => !givingUp(text));
  const title = oneLine(unit.name ?? tasks[0]?.spec.summary ?? unit.id, SUBJECT_LENGTH);
  const message = own.length === 1 ? own : [title, ...(own.length > 0 ? own : reports)];
  return [message.filter(Boolean).join("\n\n"), title].map((text) => text.replace(/[^\P{Cc}\n\t]/gu, ""));
}
