import { join } from "node:path";
import { aboutFiles, type Fact } from "../system/fact.js";
import { signatureOf } from "../system/git/raw-path.js";
import { commitTree, updateRefs } from "../system/git/repository.js";
import type { Aside, TaskSpec, Worktree } from "../task/events.js";
import { markFilesAs, showAsClean, type Checkout } from "./checkout.js";
import { moveWarnings } from "./left-behind.js";
import { stillUndecided, type Reading, type Visible } from "./read-work.js";
import { filesRef, keepingRef, workRef } from "./refs.js";
import { addedWorktrees, nestedWork, sideWorkNotes } from "./side-work.js";
import { takeBackWarnings } from "./taken-back.js";

export interface Saved {
  /** The same object when there was nothing new. */
  worktree: Worktree;
  /** What the subagent's caller should know. */
  warnings: Fact[];
  /** Brings the checkout's index and repository up to date. To be called once `worktree` is recorded. */
  finish: () => Promise<void>;
}

/** Commits the new work in a checkout to the conversation's ref, as one more step. */
export async function saveWork(
  checkout: Checkout,
  worktree: Visible,
  reading: Reading,
  { id, conversation, options, summary }: TaskSpec,
): Promise<Saved> {
  const { git } = checkout;
  const { files, seen, work, from, to, history, leftBehind, unread } = reading;
  const aside = history.aside.filter(
    ({ commit }) => !worktree.aside?.some((known) => known.commit === commit),
  );
  const warnings = [
    ...moveWarnings(history, leftBehind),
    ...(await takeBackWarnings(git, reading, worktree)),
  ];
  if (unread)
    warnings.unshift({
      code: "unreadable",
      cause: `Some of its files could not be read, and are not in its diff (${unread}). They stay in ${worktree.path}.`,
    });
  const hasCommits = await fetchOwnCommits(checkout, [history.head, ...aside.map(({ commit }) => commit)]);
  const refs: Record<string, string> = {};
  let saved: Worktree = worktree;

  if (files !== seen || history.head) {
    const base =
      from === work ? undefined : await commitTree(git, from, [], "The files that the task moved to");
    const parents = [worktree.tip, hasCommits ? history.head : undefined, base];
    const tip = await commitTree(git, to, parents, `${options.name ?? summary}\n\nTask ${id}`);
    const visible =
      to === files ? tip : await commitTree(git, files, [tip], "Changes made by setup and verify");
    const steps =
      from === to
        ? worktree.steps
        : [...worktree.steps, { id: tip, conversation, from, to, parent: base ?? worktree.tip }];
    Object.assign(refs, { [workRef(worktree)]: tip, [filesRef(worktree)]: visible });
    saved = {
      ...saved,
      tip,
      visible,
      steps,
      isOutdated: worktree.isOutdated || leftBehind.length > 0 || undefined,
    };
  }
  const left = aside.map((found): Aside => (hasCommits ? found : { ...found, isStranded: true }));
  if (hasCommits) for (const { commit } of left) refs[keepingRef(worktree, "aside", commit)] = commit;
  if (left.length > 0) saved = { ...saved, aside: [...(saved.aside ?? []), ...left] };
  warnings.push(...sideWorkNotes(worktree, left));
  await updateRefs(git, refs);

  const nested = await nestedWork(checkout, files);
  warnings.push(
    ...aboutFiles(
      "work_left",
      nested,
      (names) =>
        `Its work in ${names} is in a submodule or a nested repository, and cannot be merged. It stays in ${worktree.path}.`,
    ),
  );
  const stranded =
    unread !== undefined ||
    nested.length > 0 ||
    saved.aside?.some(({ isStranded }) => isStranded) ||
    addedWorktrees(worktree).length > 0 ||
    undefined;
  const undecided = stillUndecided(worktree, leftBehind);
  if (stillUndecided(worktree).length < Object.keys(worktree.undecided ?? {}).length)
    saved = {
      ...saved,
      undecided: Object.fromEntries(undecided.map((file) => [file, signatureOf(join(worktree.path, file))])),
    };
  if (stranded !== saved.stranded) saved = { ...saved, stranded };

  const { visible = worktree.visible } = saved;
  const isBehind = visible !== (worktree.ownHead ?? worktree.visible);
  return {
    // Until `finish` has run, the subagent's HEAD is where it was.
    worktree: isBehind ? { ...saved, ownHead: undefined } : saved,
    warnings,
    async finish() {
      if (!isBehind) return;
      await markFilesAs(checkout, visible, reading.hidden);
      await showAsClean(checkout, visible);
    },
  };
}

/** Copies the subagent's commits into the user's repository. Says whether they are there. */
async function fetchOwnCommits(checkout: Checkout, commits: (string | undefined)[]): Promise<boolean> {
  const wanted = commits.filter((commit) => commit !== undefined);
  if (wanted.length === 0) return true;
  const flags = [
    "--quiet",
    "--no-tags",
    "--no-write-fetch-head",
    "--no-auto-gc",
    "--no-recurse-submodules",
    "--no-prune",
    // Its config may name a remote for missing objects, and a program to reach it with.
    "--upload-pack=GIT_ALLOW_PROTOCOL= git upload-pack",
  ];
  const settings = ["-c", "protocol.version=2", "-c", "protocol.file.allow=always"];
  return checkout.user.git.succeeds([...settings, "fetch", ...flags, join(checkout.root, ".git"), ...wanted]);
}
