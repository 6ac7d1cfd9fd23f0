// What has become of a branch that work landed on, as git says now.
import type { Git } from "../system/git/git.js";
import { oneLine } from "../system/text.js";
import { leftoversIn } from "./leftovers.js";
import {
  changeSinceFork,
  hasReverts,
  hasTakenIn,
  hasWorkOf,
  squashedUpTo,
  wasReverted,
} from "./on-branch.js";

const MAX_REMEMBERED = 20_000;
const MAX_SEARCHED = 1000;
const SUBJECT_LENGTH = 200;
export const MAX_AHEAD = 200;

/** Where the work of a landed commit is. */
export type Place = "branch" | "base" | "dropped";

/** What the journal says of a branch. */
export interface BranchHistory {
  name: string;
  /** The user's branch that it follows. */
  base?: string;
  commits: string[];
  /** Where landings left it, oldest first. */
  tips: string[];
  /** Those of `tips` that may belong to the branch as it is now, and not to an earlier one of its name. */
  ownTips: string[];
}

interface Commit {
  id: string;
  subject: string;
  authoredAt: string;
  files: string;
}

export interface BranchState {
  /** Absent if the branch is gone. */
  tip?: string;
  /** The user's branch, or "HEAD" if that is gone. */
  base?: string;
  /** How many commits of `base` it lacks. */
  behind?: number;
  /** `base` has all of its work. */
  isTakenIn: boolean;
  /** By commit, for those that the repository has. */
  places: Map<string, Place>;
  /** The dropped commits that only an earlier branch of its name had. */
  neverHad: Set<string>;
  /** The dropped commits that a revert took out. */
  reverted: Set<string>;
  /** It has gone on from commits whose work `base` has in others, as after a squash. */
  hasSquashedPart?: boolean;
  /** Its commits whose work `base` lacks: oldest first, without merges, and at most `MAX_AHEAD`. */
  ahead: Commit[];
  /** The files that it adds, and that look left behind. */
  leftovers: string[];
  /** By the id with which it landed: the commit as the branch has it now, or else as it landed. */
  landed: Map<string, Commit>;
}

// Every question is about commit ids, so its answer never changes.
const answers = new Map<string, Promise<unknown>>();

function once<T>(question: unknown[], ask: () => Promise<T>): Promise<T> {
  const key = question.join(" ");
  if (answers.size >= MAX_REMEMBERED) answers.clear();
  if (!answers.has(key)) answers.set(key, ask());
  const answer = answers.get(key) as Promise<T>;
  answer.catch(() => answers.delete(key));
  return answer;
}

const onStdin = (lines: string[]): { input: string } => ({
  input: lines.map((line) => `${line}\n`).join(""),
});

/** The id of each name that the repository knows, with one process. */
export async function idsNamed(git: Git, names: string[]): Promise<(string | undefined)[]> {
  const found = await git.lines(["cat-file", "--batch-check=%(objectname)"], onStdin(names));
  return found.map((line) => (line.includes(" ") ? undefined : line));
}

/** The history of `commits` that none of `targets` has. */
async function lackedBy(git: Git, targets: string[], commits: string[]): Promise<Set<string>> {
  if (commits.length === 0) return new Set();
  const revisions = [...commits, ...targets.map((target) => `^${target}`)];
  return new Set(await git.lines(["rev-list", "--ignore-missing", "--stdin"], onStdin(revisions)));
}

async function log(git: Git, revisions: string[], limit: string): Promise<Commit[]> {
  if (revisions.length === 0) return [];
  const flags = ["--no-merges", "--no-show-signature", "--no-renames", "--name-only", limit, "--stdin"];
  const output = await git.line(["log", "--format=%x00%H%n%at%n%s", ...flags], onStdin(revisions));
  return output
    .split("\0")
    .slice(1)
    .map((entry) => {
      const [id = "", authoredAt = "", subject = "", ...files] = entry.trimEnd().split("\n");
      return { id, authoredAt, subject: oneLine(subject, SUBJECT_LENGTH), files: files.join("\n") };
    });
}

/**
 * Finds the landed commits among `candidates`, and gives them by the ids with which they landed. A rewritten one keeps
 * its author's date, and its subject or else its files. Files say little, so they count only for work that is `placed`.
 */
function recognise(landed: Commit[], candidates: Commit[], placed: Map<string, Place>): Map<string, Commit> {
  const found = new Map<string, Commit>();
  for (const kept of ["id", "subject", "files"] as const)
    for (const old of landed.filter(({ id }) => !found.has(id))) {
      if (kept === "files" && (placed.get(old.id) ?? "dropped") === "dropped") continue;
      const isLike = (other: Commit): boolean =>
        other.authoredAt === old.authoredAt && other[kept] === old[kept];
      const same = candidates.find((commit) => isLike(commit) && ![...found.values()].includes(commit));
      // What two landed commits share tells neither apart.
      if (same && landed.filter(isLike).length === 1) found.set(old.id, same);
    }
  return found;
}

/** Asks about many commits at a time first, since asking about one takes a dozen processes. */
async function placesOf(
  git: Git,
  scratch: string,
  { commits, tips }: BranchHistory,
  landed: Commit[],
  tip: string | undefined,
  base: string | undefined,
): Promise<Map<string, Place>> {
  const places = new Map<string, Place>();
  const open = (): string[] => commits.filter((commit) => !places.has(commit));
  const settle = (place: Place, isThere: (commit: string) => boolean): void =>
    open().forEach((commit) => isThere(commit) && places.set(commit, place));
  // The base comes first: a branch that began afresh has what the user took from the old one.
  const targets = [["base", base] as const, ["branch", tip] as const].flatMap(([place, target]) =>
    target ? { place, target } : [],
  );
  for (const { place, target } of targets) {
    const lacked = await lackedBy(git, [target], open());
    settle(place, (commit) => !lacked.has(commit));
  }
  for (const { place, target } of targets)
    for (const old of tips.toReversed()) {
      if (!open().includes(old)) continue;
      if (!(await once(["all", target, old], () => hasTakenIn(git, scratch, target, old)))) continue;
      const taken = await lackedBy(git, [target], [old]);
      settle(place, (commit) => taken.has(commit));
    }
  for (const { place, target } of targets)
    for (const commit of open())
      if (await once(["one", target, commit], () => hasWorkOf(git, scratch, target, commit)))
        places.set(commit, place);
  // The user may have edited the work's own lines, in an amend or in a rebase's conflict.
  for (const { place, target } of targets) {
    if (open().length === 0) break;
    const since = [target, ...open().map((commit) => `^${commit}`)];
    const found = recognise(landed, await log(git, since, `--max-count=${MAX_SEARCHED}`), places);
    settle(place, (commit) => found.has(commit));
  }
  settle("dropped", () => true);
  return places;
}

/** Of the commits whose work reached the branch or its base, those that were reverted since. */
async function revertedAmong(
  git: Git,
  scratch: string,
  places: Map<string, Place>,
  targets: Partial<Record<Place, string>>,
  { commits: [oldest], tips }: BranchHistory,
): Promise<Set<string>> {
  const reverted = new Set<string>();
  // A squash of the branch has what its reverts did, without their messages.
  const onBranch = [targets.branch ?? [], tips].flat();
  if (!oldest || !(await hasReverts(git, oldest, [targets.base ?? [], onBranch].flat()))) return reverted;
  for (const [commit, place] of places) {
    const target = place === "dropped" ? (targets.branch ?? targets.base) : targets[place];
    if (target && (await wasReverted(git, scratch, target, commit, onBranch))) reverted.add(commit);
  }
  return reverted;
}

/** Costs one process while neither the branch nor its base has moved. */
export async function readBranch(git: Git, scratch: string, history: BranchHistory): Promise<BranchState> {
  const { name, tips, ownTips } = history;
  const refs = [`refs/heads/${name}`, `refs/heads/${history.base ?? ""}`, "HEAD"];
  const [tip, named, head, ...known] = await idsNamed(git, [...refs, ...history.commits]);
  // HEAD may be the branch itself.
  const base = named ?? (head === tip ? undefined : head);
  const commits = known.flatMap((commit) => commit ?? []);
  const state = await once([tip, base, commits, tips], async () => {
    const originals = await log(git, commits, "--no-walk");
    const places = await placesOf(git, scratch, { ...history, commits }, originals, tip, base);
    const isTakenIn = Boolean(tip && base && (await hasTakenIn(git, scratch, base, tip)));
    const behind =
      tip && base ? Number(await git.line(["rev-list", "--count", `${tip}..${base}`])) : undefined;
    const squashed =
      tip && base && behind && !isTakenIn ? await squashedUpTo(git, scratch, base, tip, tips) : undefined;
    for (const [commit, place] of places)
      if (
        place === "branch" &&
        (isTakenIn || (squashed && (await hasWorkOf(git, scratch, squashed, commit, tips))))
      )
        places.set(commit, "base");
    const reverted = await revertedAmong(
      git,
      scratch,
      places,
      { base, branch: tip },
      { ...history, commits },
    );
    for (const commit of reverted) places.set(commit, "dropped");
    const landed = new Map(originals.map((commit) => [commit.id, commit]));
    const dropped = commits.filter((commit) => places.get(commit) === "dropped");
    const neverHad = await lackedBy(git, ownTips, dropped);
    const range = !tip || !base || isTakenIn ? [] : [tip, `^${base}`, `^${squashed ?? base}`];
    const ahead = (await log(git, range, `--max-count=${MAX_AHEAD}`)).reverse();
    const change = tip && base && !isTakenIn && (await changeSinceFork(git, tip, squashed ?? base));
    const leftovers = change ? await leftoversIn(git, change) : [];
    for (const [id, commit] of recognise(originals, ahead, places)) landed.set(id, commit);
    return {
      places,
      neverHad,
      reverted,
      landed,
      ahead,
      leftovers,
      isTakenIn,
      behind,
      hasSquashedPart: Boolean(squashed),
    };
  });
  return { ...state, tip, base: named ? history.base : base && "HEAD" };
}
