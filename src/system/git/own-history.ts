import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Git } from "./git.js";
import { statOf } from "./raw-path.js";
import { commitAt, contains, emptyTree } from "./repository.js";

/** What a subagent has done in its own repository. Only hints come from here: its work is read from its files. */
export interface OwnHistory {
  /** Its HEAD, if it is no longer where it was left. */
  head?: string;
  /** The commit or tree that its work is now based on, if it left its starting commit. */
  movedTo?: string;
  /** It left by `reset` alone, as one does to squash commits or to drop them. */
  isReset?: boolean;
  /** The commit that it moved to is gone or has no history, so `movedTo` is the empty tree. */
  isRootless?: boolean;
  /** Its commits that HEAD does not reach, each with the name of its branch or stash. */
  aside: { name: string; commit: string }[];
}

/** The files in the subagent's index. A sparse checkout keeps the `hidden` ones off the disk; they are not deleted. */
export async function readOwnIndex(own: Git): Promise<{ tracked: string[]; hidden: string[] }> {
  const entries = await own.fields(["ls-files", "-z", "-t"]);
  const pathOf = (entry: string): string => entry.slice(2);
  return { tracked: entries.map(pathOf), hidden: entries.filter((entry) => entry[0] === "S").map(pathOf) };
}

/** Ignored files that the subagent added by force. */
export const forcedFiles = (own: Git): Promise<string[]> =>
  own.fields(["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"]);

export const STASH = "a stash";

/** `copied` holds the commits of the refs that it was given. */
export async function readOwnHistory(
  own: Git,
  gitDir: string,
  start: string,
  copied: string[],
): Promise<OwnHistory> {
  const headFile = join(gitDir, "HEAD");
  const isAtStart = statOf(headFile)?.isFile() && (await readFile(headFile, "utf8")) === `${start}\n`;
  const [head, refs, moves, stashes] = await Promise.all([
    isAtStart ? start : commitAt(own, "HEAD"),
    own.lines(["for-each-ref", "--format=%(objectname) %(refname:short)", "refs/heads", "refs/tags"]),
    reflog(gitDir, "HEAD"),
    reflog(gitDir, "refs/stash"),
  ]);
  const known = [start, ...copied];
  /** The commits that it made itself, newest first, each followed by its parents. Unknown if a parent was pruned. */
  const madeUpTo = (commit: string, except: string[], flags: string[]): Promise<string[] | undefined> =>
    own
      .lines(["rev-list", "--ignore-missing", "--parents", ...flags, "--stdin"], {
        input: [commit, ...except.map((other) => `^${other}`), ""].join("\n"),
      })
      .catch(() => undefined);

  const left = moves.filter(
    ({ from, to, action }) => from !== to && /^(checkout|reset|rebase|pull)/.test(action),
  );
  const candidates = [
    ...stashes.map(({ to }) => ({ name: STASH, commit: to })),
    ...refs.map((line) => ({ name: line.slice(start.length + 1), commit: line.slice(0, start.length) })),
    ...left
      .filter(({ action }) => action.startsWith("checkout"))
      .map(({ from }) => ({ name: "a detached HEAD", commit: from })),
  ];
  const aside: OwnHistory["aside"] = [];
  const seen = new Set([...known, head]);
  for (const { name, commit } of candidates) {
    if (seen.has(commit) || !seen.add(commit)) continue;
    if ((await madeUpTo(commit, head ? [...known, head] : known, ["-1"]))?.length !== 0)
      aside.push({ name, commit });
  }

  const wasOrphan = !head || moves.some(({ from }) => /^0+$/.test(from));
  const move = async (): Promise<Pick<OwnHistory, "movedTo" | "isReset" | "isRootless">> => {
    if (head && (await contains(own, head, start))) return {};
    const made = head ? await madeUpTo(head, known, ["--first-parent"]) : undefined;
    const oldest = made?.at(-1);
    const base = oldest ? oldest.split(" ")[1] : made && head;
    // An amended commit leaves the start too, but changes no file.
    if (moves.length > 0 && left.length === 0 && (base || !wasOrphan)) return {};
    const isReset = !wasOrphan && left.length > 0 && left.every(({ action }) => action.startsWith("reset"));
    if (base) return { movedTo: base, isReset };
    return { movedTo: await emptyTree(own), isReset, isRootless: true };
  };
  return {
    head: head === start ? undefined : head,
    ...(head === start ? {} : await move()),
    aside,
  };
}

async function reflog(gitDir: string, ref: string): Promise<{ from: string; to: string; action: string }[]> {
  const text = await readFile(join(gitDir, "logs", ref), "utf8").catch(() => "");
  return [...text.matchAll(/^([0-9a-f]+) ([0-9a-f]+) [^\t\n]*\t?(.*)$/gm)].map(
    ([, from = "", to = "", action = ""]) => ({ from, to, action }),
  );
}
