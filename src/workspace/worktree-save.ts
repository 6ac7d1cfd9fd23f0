import { existsSync, readdirSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { commitAt, commitTree, type Repository, treeOf } from "../git/repository.js";
import { GITLINK, mergeFavouring } from "../git/trees.js";
import type { Worktree } from "../task/events.js";
import { detachAt, openCheckout, snapshotCheckout } from "./checkout.js";
import { pointBranch } from "./worktree-open.js";

/**
 * Commits whatever has changed in the checkout to the conversation's branch, as one more step.
 * Returns the same object when there is nothing new.
 */
export async function saveWork(
  repo: Repository,
  scratch: string,
  worktree: Worktree,
  conversation: string,
  message: string,
): Promise<Worktree> {
  const { tip, visible } = worktree;
  const checkout = tip && visible ? openCheckout(repo, worktree.path) : undefined;
  if (!checkout || !tip || !visible) return worktree;
  const { git } = checkout;
  const [branchHead, now, seen, work, head] = await Promise.all([
    commitAt(git, `refs/heads/${worktree.branch}`),
    snapshotCheckout(checkout, scratch),
    treeOf(git, visible),
    treeOf(git, tip),
    commitAt(git, "HEAD"),
  ]);

  let saved = worktree;
  const ownCommits = head === visible ? undefined : head;
  if (now.tree !== seen || ownCommits) {
    // What `setup` changed is taken back out; where the task changed the same lines, its file stands.
    const tree = await mergeFavouring(git, scratch, seen, work, now.tree);
    const commit = await commitTree(git, tree, [tip, ownCommits, branchHead], message);
    await pointBranch(repo, worktree, commit);
    const matching =
      tree === now.tree ? commit : await commitTree(git, now.tree, [commit], "Changes made by setup");
    const steps =
      tree === work
        ? worktree.steps
        : [...worktree.steps, { id: commit, conversation, from: work, to: tree }];
    saved = { ...worktree, tip: commit, visible: matching, steps };
    await detachAt(git, matching);
    // A lock left by a git that was killed with the subagent must not cost the commit.
    await git.run(["read-tree", "--reset", matching], { accept: [128] });
  }
  const stranded = !now.isWhole || (await holdsNestedWork(checkout, repo, now.tree)) || undefined;
  return stranded === saved.stranded ? saved : { ...saved, stranded };
}

/** A commit holds only a pointer to a nested repository, never the work in it. */
async function holdsNestedWork({ git, root }: Repository, repo: Repository, tree: string): Promise<boolean> {
  const entries = await git.fields(["ls-tree", "-r", "-d", "-z", tree]);
  for (const entry of entries.filter((line) => line.startsWith(GITLINK))) {
    const [, commit = "", path = ""] = /^\S+ \S+ (\S+)\t(.*)$/s.exec(entry) ?? [];
    if (!existsSync(join(root, path, ".git"))) {
      if (existsSync(join(root, path)) && readdirSync(join(root, path)).length > 0) return true;
      continue;
    }
    const nested = repo.git.at(join(root, path));
    const [edits, unpublished] = await Promise.all([
      nested.line(["status", "--porcelain"]),
      nested.line(["rev-list", "-1", commit, "--not", "--remotes"]),
    ]);
    if (edits || unpublished) return true;
  }
  return false;
}

/** Those of the files that still hold the markers of our merge, which git labels with a commit. */
export async function withConflictMarkers({ path, conflicts = [] }: Worktree): Promise<string[]> {
  const texts = await Promise.all(
    conflicts.map((file) => readFile(join(path, file), "latin1").catch(() => "")),
  );
  return conflicts.filter((_, index) => /^(<{7,}|>{7,}) [0-9a-f]{40}/m.test(texts[index] ?? ""));
}
