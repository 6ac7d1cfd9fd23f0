import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import type { Repository } from "../system/git/repository.js";
import type { Worktree } from "../task/events.js";
import { noteBuild } from "./built.js";
import { addCheckout, checkoutAt } from "./checkout.js";
import { ignoredInputs, inputsIn, type Recipe, slotKey } from "./pool/recipe.js";
import { keepPrepared, reusePrepared } from "./pool/reuse.js";
import { hashOfSiblings, pathAmong, placeSiblings, siblingsOf, type Siblings } from "./siblings.js";
import { absorbSetup } from "./worktree-open.js";
import type { Worktrees } from "./worktrees.js";

export interface Wanted {
  /** The conversation or the landing. */
  owner: string;
  worktree: Worktree;
  commit: string;
  /** Whether the commit holds work that the user does not have. */
  hasUnmerged: boolean;
  recipe: Recipe | undefined;
  /** Run `setup` even if its result could be reused. */
  afresh?: boolean;
  included: Promise<string[]>;
}

/** A folder for a commit's files: a prepared slot if one fits, or else a folder that is still to be filled and set up. */
export interface NewCheckout {
  path: string;
  /** The commit that the files match, if the folder was prepared already. */
  reused?: string;
  /** The globs of `setup_inputs` that match nothing. */
  idleInputs: string[];
  fill(): Promise<void>;
  /** Call it once `setup` has passed. Returns the commit that the files now match. */
  keepSetup(script: string): Promise<string>;
}

export async function newCheckout(
  worktrees: Worktrees,
  repo: Repository,
  scratch: string,
  wanted: Wanted,
): Promise<NewCheckout> {
  const { pool } = worktrees;
  const { owner, worktree, commit, recipe, included } = wanted;
  const siblings = await siblingsOf(repo.root);
  const { key, idleInputs = [] } = recipe ? await keyFor(repo, recipe, wanted, siblings) : {};
  const found =
    key && !wanted.afresh ? await reusePrepared(pool, repo, scratch, { key, owner, commit }) : undefined;
  const path =
    found?.path ?? pathAmong(siblings, repo.root, key ? pool.create(owner) : worktrees.pathOf(owner));
  const checkout = checkoutAt(repo, path);
  return {
    path,
    reused: found?.visible,
    idleInputs,
    async fill() {
      if (!found) {
        await addCheckout(checkout, commit, included);
        await placeSiblings(siblings, repo.root, path);
      }
      await mkdir(join(path, worktree.prefix), { recursive: true });
    },
    async keepSetup(script) {
      const visible = await absorbSetup(checkout, scratch, {
        ...worktree,
        path,
        tip: commit,
        visible: commit,
        ownHead: undefined,
      });
      // A build belongs to this commit alone, whatever `setup_inputs` says.
      const builds = await noteBuild(checkout, scratch, visible, script);
      if (key && !builds)
        await keepPrepared(pool, checkout, { key, work: commit, visible, isPrivate: wanted.hasUnmerged });
      return visible;
    },
  };
}

async function keyFor(
  { git, root }: Repository,
  recipe: Recipe,
  { commit, included }: Wanted,
  siblings: Siblings,
): Promise<{ key?: string; idleInputs?: string[] }> {
  const inputs = await inputsIn(git, recipe, commit);
  const ignored = ignoredInputs(root, recipe, inputs);
  // With no input at all, as after a typing mistake, a stale result would be reused for ever.
  if (inputs.paths.length + ignored.length === 0) return { idleInputs: recipe.inputs };
  const key = await slotKey(root, inputs, [...(await included), ...ignored]);
  return { key: key + (await hashOfSiblings(siblings)) };
}
