// What has become of a branch that work landed on, as git says now.
import type { Git } from "../system/git/git.js";
import { hasTakenIn, hasWorkOf } from "./on-branch.js";

const MAX_REMEMBERED = 20_000;
const MAX_SEARCHED = 1000;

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

/** The history of `commits` that `target` lacks. */
async function lackedBy(git: Git, target: string | undefined, commits: string[]): Promise<Set<string>> {
  const input = [...commits, ...(target ? [`^${target}`] : [])].map((line) => `${line}\n`).join("");
  return new Set(commits.length > 0 ? await git.lines(["rev-list", "--stdin"], { input }) : []);
}

/** The author's date and the subject of each commit, by its id. An amend or a rebase keeps both. */
async function stampsOf(git: Git, revisions: string[], limit: string): Promise<Map<string, string>> {
  const input = revisions.map((line) => `${line}\n`).join("");
  const flags = ["--no-show-signature", "--format=%H %at %s", limit, "--stdin"];
  const lines = await git.lines(["log", ...flags], { input });
  return new Map(lines.map((line) => [line.slice(0, line.indexOf(" ")), line.slice(line.indexOf(" "))]));
}

/** Asks about many commits at a time first, since asking about one takes a dozen processes. */
async function placesOf(
  git: Git,
  scratch: string,
  { commits, tips }: BranchHistory,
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
    const lacked = await lackedBy(git, target, open());
    settle(place, (commit) => !lacked.has(commit));
  }
  for (const { place, target } of targets)
    for (const old of tips.toReversed()) {
      if (!open().includes(old)) continue;
      if (!(await once(["all", target, old], () => hasTakenIn(git, scratch, target, old)))) continue;
      const taken = await lackedBy(git, target, [old]);
      settle(place, (commit) => taken.has(commit));
    }
  for (const { place, target } of targets)
    for (const commit of open())
      if (await once(["one", target, commit], () => hasWorkOf(git, scratch, target, commit)))
        places.set(commit, place);
  // The user may have edited the work's own lines, in an amend or in a rebase's conflict.
  let landedStamps: Map<string, string> | undefined;
  for (const { place, target } of targets) {
    if (open().length === 0) break;
    const ours = (landedStamps ??= await stampsOf(git, commits, "--no-walk"));
    const since = [target, ...open().map((commit) => `^${commit}`)];
    const theirs = new Set((await stampsOf(git, since, `--max-count=${MAX_SEARCHED}`)).values());
    const isUnique = (stamp: string): boolean =>
      [...ours.values()].filter((one) => one === stamp).length === 1;
    for (const [commit, stamp] of ours)
      if (!places.has(commit) && theirs.has(stamp) && isUnique(stamp)) places.set(commit, place);
  }
  settle("dropped", () => true);
  return places;
}

/** Costs one process while neither the branch nor its base has moved. */
export async function readBranch(git: Git, scratch: string, history: BranchHistory): Promise<BranchState> {
  const { name, tips } = history;
  const refs = [`refs/heads/${name}`, `refs/heads/${history.base ?? ""}`, "HEAD"];
  const input = [...refs, ...history.commits].map((line) => `${line}\n`).join("");
  const found = await git.lines(["cat-file", "--batch-check=%(objectname)"], { input });
  const [tip, named, head, ...known] = found.map((line) => (line.includes(" ") ? undefined : line));
  // HEAD may be the branch itself.
  const base = named ?? (head === tip ? undefined : head);
  const commits = known.flatMap((commit) => commit ?? []);
  const state = await once([tip, base, commits, tips], async () => {
    const places = await placesOf(git, scratch, { name, commits, tips }, tip, base);
    if (!tip || !base) return { places, isTakenIn: false };
    const isTakenIn = await hasTakenIn(git, scratch, base, tip);
    for (const [commit, place] of places) if (isTakenIn && place === "branch") places.set(commit, "base");
    return { places, isTakenIn, behind: Number(await git.line(["rev-list", "--count", `${tip}..${base}`])) };
  });
  return { ...state, tip, base: named ? history.base : base && "HEAD" };
}
