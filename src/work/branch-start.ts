// Which commit work for a branch is added to. A task starts there, and a landing ends there.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "../system/failure.js";
import { commitAt, contains, currentBranch, type Repository } from "../system/git/repository.js";
import type { Base } from "../task/events.js";
import type { Aim, BranchRecord, KeptCheck } from "../task/landing.js";
import type { ReadonlyRecords } from "../task/records.js";
import { hasTakenIn, hasWorkOf, landingsOn, tipsOf } from "./on-branch.js";

export interface BranchStart extends Omit<BranchRecord, "commit"> {
  /** The branch's tip, or the user's commit if it is new or starts afresh. */
  commit: string;
  /** Where the branch is now, if it exists. */
  tip?: string;
  /** Where `base` is now. */
  baseCommit: string;
  /** Work has landed on it, and its tip is no longer the one that passed. */
  isChanged: boolean;
  /** The working tree in which it is checked out. */
  checkedOutAt?: string;
  isBeingRebased: boolean;
}

/** The branches that a rebase or a bisection in this git folder will move or return to. */
function inTheMiddleOf(gitDir: string): string[] {
  const notes = [
    "rebase-merge/head-name",
    "rebase-apply/head-name",
    "BISECT_START",
    "rebase-merge/update-refs",
  ];
  return notes
    .map((note) => join(gitDir, note))
    .flatMap((file) => (existsSync(file) ? readFileSync(file, "utf8").split(/\r?\n/) : []))
    .map((line) => line.replace(/^refs\/heads\//, ""));
}

/** How the user is using a branch, in any of their working trees. */
export async function useOf(
  { git, commonDir }: Repository,
  branch: string,
): Promise<Pick<BranchStart, "checkedOutAt" | "isBeingRebased">> {
  const fields = await git.fields(["worktree", "list", "--porcelain", "-z"]);
  const before = fields.slice(0, Math.max(0, fields.indexOf(`branch refs/heads/${branch}`)));
  const folder = before.findLast((field) => field.startsWith("worktree "))?.slice("worktree ".length);
  const linked = join(commonDir, "worktrees");
  const gitDirs = [
    commonDir,
    ...(existsSync(linked) ? readdirSync(linked).map((name) => join(linked, name)) : []),
  ];
  return {
    checkedOutAt: folder && existsSync(folder) ? folder : undefined,
    isBeingRebased: gitDirs.flatMap(inTheMiddleOf).includes(branch),
  };
}

/** The branch that the user is on or is rebasing, or else their commit. */
export async function usersBase({ git, gitDir, root }: Repository): Promise<string> {
  for (const name of [await currentBranch(git), ...inTheMiddleOf(gitDir).slice(0, 1)])
    if (await commitAt(git, `refs/heads/${name}`)) return name;
  const head = await commitAt(git, "HEAD");
  if (head) return head;
  throw new Refusal(
    "invalid_state",
    `${root} has no commit for a branch to start from. Make one, or leave branch out.`,
  );
}

export async function startOfBranch(
  records: ReadonlyRecords,
  repo: Repository,
  scratch: string,
  { branch, base: asked }: Aim,
): Promise<BranchStart> {
  const { git, root } = repo;
  const [tip, use] = await Promise.all([commitAt(git, `refs/heads/${branch}`), useOf(repo, branch)]);
  const landings = landingsOn(records, root, branch);
  const known = landings.flatMap(({ branchRecord }) => branchRecord ?? []);
  const record = known.findLast(({ commit }) => commit === tip) ?? known.at(-1);
  const resolve = async (base: string): Promise<{ base: string; baseCommit: string }> => {
    const baseCommit = (await commitAt(git, `refs/heads/${base}`)) ?? (await commitAt(git, base));
    return baseCommit ? { base, baseCommit } : resolve(await usersBase(repo));
  };
  const now = await resolve(asked === branch ? (record?.base ?? asked) : asked);
  const fresh = { branch, tip, ...use, ...now, commit: now.baseCommit, fork: now.baseCommit };
  const start: BranchStart = { ...fresh, isOurs: true, isChanged: false, checks: [], setups: [] };
  if (!tip) return start;

  // A branch that the user shares with others, such as main, is only ever added to.
  const isOursToMove =
    landings.some(({ landed }) => landed?.length) ||
    !(
      /^(main|master|trunk|develop)$/.test(branch) ||
      (await git.line(["for-each-ref", `refs/remotes/*/${branch}`]))
    );
  const isFree = !use.checkedOutAt && !use.isBeingRebased && now.base !== branch;
  if (isFree && isOursToMove && (await hasTakenIn(git, scratch, now.baseCommit, tip, record?.fork)))
    return start;

  const isChecked = record?.commit === tip;
  const hasFork = record && (isChecked || (await contains(git, tip, record.fork)));
  // A branch that the user has moved off its base follows the one that they are on.
  const followed = hasFork ? await resolve(record.base) : now;
  const fork = hasFork
    ? record.fork
    : await git.line(["merge-base", tip, followed.baseCommit], { accept: [1] });
  const { setups = [] } = record ?? {};
  const landed = landings.flatMap((landing) => landing.landed ?? []);
  const checks: KeptCheck[] = [];
  for (const check of record?.checks ?? []) {
    const { commit } = (!isChecked && landed.findLast(({ task_id }) => task_id === check.task)) || {};
    if (!commit || (await hasWorkOf(git, scratch, tip, commit, tipsOf(landings)))) checks.push(check);
  }
  return {
    ...fresh,
    ...followed,
    commit: tip,
    fork: fork || tip,
    isOurs: isChecked && record.isOurs,
    isChanged: !isChecked && landed.length > 0,
    unsigned: record?.unsigned,
    checks,
    setups,
  };
}

/** What a task's worktree starts from. */
export const asBase = ({ commit, baseCommit, base, branch }: BranchStart): Base => ({
  commit,
  userCommit: commit,
  userBranch: commit === baseCommit ? base : branch,
});
