// The commits that a branch has beyond its base, and which of them are the ones that landed.
import type { Git } from "../system/git/git.js";
import { oneLine } from "../system/text.js";
import type { BranchState } from "../work/branch-state.js";

export const MAX_COMMITS = 200;
const SUBJECT_LENGTH = 200;

export interface Commit {
  id: string;
  subject: string;
  authoredAt: string;
  files: string;
}

export interface BranchCommits {
  /** Oldest first, without merges. */
  ahead: Commit[];
  /** By the id with which it landed: the commit as the branch has it now, or else as it landed. */
  landed: Map<string, Commit>;
}

async function log(git: Git, revisions: string[], limit: string): Promise<Commit[]> {
  const flags = ["--no-merges", "--no-show-signature", "--no-renames", "--name-only", "--ignore-missing"];
  const output = await git.line(["log", ...flags, "--format=%x00%H%n%at%n%s", limit, "--stdin"], {
    input: revisions.map((revision) => `${revision}\n`).join(""),
  });
  return output
    .split("\0")
    .slice(1)
    .map((entry) => {
      const [id = "", authoredAt = "", subject = "", ...files] = entry.trimEnd().split("\n");
      return { id, authoredAt, subject: oneLine(subject, SUBJECT_LENGTH), files: files.join("\n") };
    });
}

async function read(git: Git, { tip, base, isTakenIn }: BranchState, ids: string[]): Promise<BranchCommits> {
  const range = tip && base && !isTakenIn && [tip, base === "HEAD" ? "^HEAD" : `^refs/heads/${base}`];
  const ahead = range ? (await log(git, range, `--max-count=${MAX_COMMITS}`)).reverse() : [];
  const landed = new Map(ahead.filter(({ id }) => ids.includes(id)).map((commit) => [commit.id, commit]));
  const lost = ids.filter((id) => !landed.has(id));
  const originals = lost.length > 0 ? await log(git, lost, "--no-walk") : [];
  // A commit that was rebased, amended or reworded keeps its author's date, and its subject or its files.
  for (const kept of ["subject", "files"] as const)
    for (const old of originals.filter(({ id }) => !landed.has(id))) {
      const free = ahead.filter((commit) => ![...landed.values()].includes(commit));
      const same = free.find((commit) => commit.authoredAt === old.authoredAt && commit[kept] === old[kept]);
      if (same) landed.set(old.id, same);
    }
  return { ahead, landed: new Map([...originals.map((old) => [old.id, old] as const), ...landed]) };
}

// `places` is the same object for as long as neither the branch nor its base has moved.
const known = new WeakMap<BranchState["places"], BranchCommits>();

export async function commitsOf(git: Git, now: BranchState, landedIds: string[]): Promise<BranchCommits> {
  const commits = known.get(now.places) ?? (await read(git, now, landedIds));
  known.set(now.places, commits);
  return commits;
}
