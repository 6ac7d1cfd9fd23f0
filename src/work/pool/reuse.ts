import { readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { isInside, makePrivateFolder, realPath, removeFolder, replaceWhole } from "../../system/disk.js";
import { statOf } from "../../system/git/raw-path.js";
import type { Repository } from "../../system/git/repository.js";
import { copyIndex } from "../../system/git/snapshot.js";
import { checkoutAt, fillCheckout, openCheckout, type Checkout } from "../checkout.js";
import { copiesBeside, usualPathOf } from "../siblings.js";
import { withSetupChanges } from "../worktree-open.js";
import { keepOnlyMade, noteMade, type Made } from "./made.js";
import { slotFile, type Pool } from "./pool.js";

/** A slot as `setup` left it. */
interface Prepared {
  /** `work` is the commit that `setup` ran on. `visible` adds what `setup` changed in files that git sees. */
  work: string;
  visible: string;
  included: string[];
  made: Made;
  /** The same for each copy of a sibling. */
  copies?: [folder: string, made: Made][];
}

const trackedIn = async ({ git }: Checkout): Promise<Set<string>> =>
  new Set(await git.fields(["ls-files", "-z"]));

/** Notes what `setup` has just made, for later tasks. A slot that cannot be read whole is simply not kept. */
export async function keepPrepared(
  pool: Pool,
  checkout: Checkout,
  { key, work, visible, isPrivate }: Pick<Prepared, "work" | "visible"> & { key: string; isPrivate: boolean },
): Promise<void> {
  const { root, index } = checkout;
  const made = await noteMade(root, await trackedIn(checkout)).catch(() => undefined);
  if (!made) return;
  const { included, submodules = [] } = await openCheckout(checkout, visible);
  // Their repositories are made anew for each task, since even `git status` writes there.
  made.stamps = made.stamps.filter(
    ([path]) => !submodules.some((folder) => isInside(join(folder, ".git"), join(root, path))),
  );
  const copies: Prepared["copies"] = [];
  for (const folder of copiesBeside(root)) {
    const inCopy = await noteMade(folder, new Set()).catch(() => undefined);
    if (!inCopy) return;
    copies.push([folder, inCopy]);
  }
  const prepared: Prepared = { work, visible, included, made, copies };
  replaceWhole(slotFile(root, "made"), JSON.stringify(prepared), { sync: false });
  await copyIndex(index, slotFile(root, "index"));
  pool.markPrepared(root, key, isPrivate);
}

/** Claims a slot and brings it to a commit, with nothing left of its last owner. `visible` is what its files match. */
export async function reusePrepared(
  pool: Pool,
  repo: Repository,
  scratch: string,
  { key, owner, commit }: { key: string; owner: string; commit: string },
): Promise<{ path: string; visible: string } | undefined> {
  for (let slot; (slot = pool.claim(key, owner));) {
    // A slot's path is a link only if its checkout lies among siblings. Any other link fails in `renew`.
    const path = usualPathOf(realPath(slot)) === slot ? realPath(slot) : slot;
    // After any failure the slot is destroyed, and the task gets another or a new one.
    const visible = await renew(checkoutAt(repo, path), scratch, commit).catch(() => undefined);
    if (visible) return { path, visible };
    await pool.destroy(path);
  }
  return undefined;
}

async function renew(checkout: Checkout, scratch: string, commit: string): Promise<string | undefined> {
  const { root, index, notesFolder } = checkout;
  if (!statOf(root)?.isDirectory()) return undefined;
  await removeFolder(notesFolder);
  makePrivateFolder(notesFolder);
  await copyIndex(slotFile(root, "index"), index);
  const [text, tracked] = await Promise.all([readFile(slotFile(root, "made"), "utf8"), trackedIn(checkout)]);
  const { work, visible, included, made, copies = [] } = JSON.parse(text) as Prepared;
  const { ctimeMs: filledAt } = await stat(slotFile(root, "index"));
  if (!(await keepOnlyMade(root, made, tracked, filledAt))) return undefined;
  for (const [folder, inCopy] of copies)
    if (!statOf(folder)?.isDirectory() || !(await keepOnlyMade(folder, inCopy, new Set(), 0)))
      return undefined;

  const moved = visible === work ? commit : await withSetupChanges(checkout, scratch, work, visible, commit);
  await fillCheckout(checkout, moved, () => Promise.resolve(included));
  await copyIndex(index, slotFile(root, "index"));
  return moved;
}
