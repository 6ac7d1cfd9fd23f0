import { existsSync, readdirSync, readFileSync } from "node:fs";
import { cp } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import { isInside, removeFolder, replaceWhole } from "../system/disk.js";
import { messageOf } from "../system/failure.js";
import { orNothing } from "../system/or-nothing.js";
import { fieldsOf, OUR_EMAIL, type Git } from "../system/git/git.js";
import { createOwnRepository, resetOwnRepository } from "../system/git/own-repository.js";
import {
  commitAt,
  enclosingRoot,
  openRepository,
  updateRefs,
  WORK_REFS,
  type Repository,
} from "../system/git/repository.js";
import { KeyedMutex } from "../system/keyed-mutex.js";
import type { Worktree } from "../task/events.js";
import type { GitUser } from "../task/ports.js";
import type { TaskRow } from "../task/row.js";
import type { TaskState } from "../task/state.js";
import { checkoutAt, isIntact, notesAt, writeNotes, type Checkout } from "./checkout.js";
import { filesRef, keepingRef, keptFolder, refOwner, workRef } from "./refs.js";
import type { WorkspacePorts } from "./workspace.js";

// Brings what earlier releases left in the user's repositories up to date, so that no other code has to know of it.
// - Before 0.1.0, a task worked in a linked worktree (`git worktree add`). That gets a repository of its own.
// - 0.1.0 kept work on the branch claude-orchestrator/<id>, which `git push --all` publishes, and its other refs
//   under refs/claude-orchestrator/<id>/. Both move to where refs.ts has them.
// Each step can be repeated, so a crash in between loses nothing.

const OLD_BRANCH = /^refs\/heads\/claude-orchestrator\/(t[0-9a-f]{7})$/;
const OLD_KEEPING_REF = /^refs\/claude-orchestrator\/(t[0-9a-f]{7})\/(.+)$/;

export class Migration {
  private readonly file: string;
  private readonly lock = new KeyedMutex();
  /** The repositories that are still to be migrated, as stored in `file`. */
  private pending: Set<string> | undefined;
  /** The pending repositories in which only a checked-out branch is left. The next daemon tries again. */
  private readonly postponed = new Set<string>();

  constructor(
    home: string,
    private readonly ports: WorkspacePorts,
    private readonly log: (line: string) => void,
  ) {
    this.file = join(home, "old-refs.json");
  }

  /** Migrates every repository that is there. Never throws. */
  async runAll(user: GitUser): Promise<void> {
    for (const folder of this.folders()) await this.run(folder, user);
  }

  /** Migrates the repository of a directory, which may have been missing when the daemon started. Never throws. */
  async runFor(directory: string, user: GitUser): Promise<void> {
    for (const folder of this.folders())
      if (isInside(folder, directory) || isInside(directory, folder)) await this.run(folder, user);
  }

  private folders(): Set<string> {
    if (this.pending) return this.pending;
    const stored = orNothing(() => new Set(JSON.parse(readFileSync(this.file, "utf8")) as string[]));
    this.pending = stored ?? new Set(this.everyRepository());
    if (!stored) this.save();
    return this.pending;
  }

  private everyRepository(): string[] {
    return this.statesOf(this.ports.records.rows.all())
      .filter(({ spec }) => spec.landing ?? spec.options.isolation === "worktree")
      .map(({ worktree, spec }) => worktree?.root ?? enclosingRoot(spec.directory) ?? spec.directory);
  }

  private save(): void {
    // If this fails, the next daemon looks at them all again.
    orNothing(() => replaceWhole(this.file, JSON.stringify([...this.folders()]), { sync: false }));
  }

  private statesOf(rows: TaskRow[]): TaskState[] {
    return rows.flatMap(({ id }) => orNothing(() => this.ports.records.state(id)) ?? []);
  }

  private run(folder: string, user: GitUser): Promise<void> {
    return this.lock.run(folder, async () => {
      const isThere = existsSync(folder) && enclosingRoot(folder);
      if (!isThere || !this.folders().has(folder) || this.postponed.has(folder)) return;
      try {
        const repo = await openRepository(await this.ports.git(folder, user));
        await this.convertWorktrees(repo);
        if (await this.moveRefs(repo.git)) this.folders().delete(folder);
        else this.postponed.add(folder);
        this.save();
      } catch (error) {
        this.log(`could not migrate what an earlier release left in ${folder}: ${messageOf(error)}`);
      }
    });
  }

  private async convertWorktrees(repo: Repository): Promise<void> {
    const entries = join(repo.commonDir, "worktrees");
    for (const name of existsSync(entries) ? readdirSync(entries) : []) {
      // Git names an entry after its folder, and adds a number if that name is taken.
      const owner = this.ports.records.rows.conversation(name.slice(0, 8))?.worktreeUsers.slice(-1);
      const worktree = this.statesOf(owner ?? [])[0]?.worktree;
      const entry = join(entries, name);
      if (worktree && isEntryOf(entry, worktree.path))
        await convertLinked(checkoutAt(repo, worktree.path), entry, worktree);
    }
  }

  /** Says whether nothing is left to move. */
  private async moveRefs(git: Git): Promise<boolean> {
    const format = "--format=%(refname) %(objectname) %(committeremail)";
    const lines = await git.lines(["for-each-ref", format, "refs/heads/claude-orchestrator", WORK_REFS]);
    const refs = lines.map((line) => line.split(" ") as [ref: string, commit: string, email: string]);
    const kept: Record<string, string | undefined> = {};
    for (const [ref, commit] of refs) {
      const [, id, rest] = OLD_KEEPING_REF.exec(ref) ?? [];
      if (id) Object.assign(kept, { [ref]: undefined, [`${keptFolder(refOwner(id))}/${rest}`]: commit });
    }
    await updateRefs(git, kept);

    let isDone = true;
    for (const [ref, commit, email] of refs) {
      const id = OLD_BRANCH.exec(ref)?.[1];
      if (!id) continue;
      const owner = refOwner(id);
      const tips = this.statesOf([...(this.ports.records.rows.conversation(id)?.tasks ?? [])]).flatMap(
        ({ worktree }) => worktree?.tip ?? [],
      );
      const isOurs = email === `<${OUR_EMAIL}>` || tips.includes(commit);
      const tip = isOurs ? commit : tips.length > 0 ? await commitAt(git, tips.at(-1) ?? "") : undefined;
      const newer = refs.some(([name, at]) => name === workRef(owner) && at !== commit);
      if (isOurs) {
        if (!newer) await updateRefs(git, { [workRef(owner)]: commit });
        // Unlike `update-ref`, this refuses a branch that any worktree has checked out or is rebasing.
        if (await git.succeeds(["branch", "-D", owner.branch], { accept: [1] })) continue;
        isDone = false;
      }
      // The name stays the user's, since our ref would hide their branch from `git merge`.
      await updateRefs(git, {
        ...(tip && { [keepingRef(owner, "aside", tip)]: tip }),
        ...(isOurs && !newer && { [workRef(owner)]: undefined }),
      });
      this.log(`left the branch ${owner.branch} in ${git.cwd}: it is checked out, or has your commits`);
    }
    return isDone;
  }
}

/** Asked from the user's side, since a subagent can rewrite the `.git` file in its folder. */
function isEntryOf(entry: string, path: string): boolean {
  const pointer = join(entry, "gitdir");
  return !existsSync(pointer) || resolve(entry, readFileSync(pointer, "utf8").trim()) === join(path, ".git");
}

/** Gives a linked worktree a repository with the same HEAD, index and reflog, and removes its `entry` from the user's. */
async function convertLinked(checkout: Checkout, entry: string, worktree: Worktree): Promise<void> {
  const { user, root } = checkout;
  const { visible } = worktree;
  if (visible && isIntact(root) && !notesAt(root)?.copied) {
    const list = join(entry, "claude-orchestrator-included");
    const included = existsSync(list) ? fieldsOf(readFileSync(list)) : [];
    writeNotes(checkout, { included });
    const head = (await commitAt(user.git, `worktrees/${basename(entry)}/HEAD`)) ?? visible;
    // Until now, the entry has kept these commits from `git gc`.
    await updateRefs(user.git, {
      [filesRef(worktree)]: visible,
      [keepingRef(worktree, "aside", head)]: head,
    });
    await removeFolder(join(root, ".git"));
    const copied = await createOwnRepository(user, root, head);
    await resetOwnRepository(root, head, join(entry, "index"));
    for (const name of readdirSync(entry).filter((name) => /^(logs|sharedindex\..*)$/.test(name)))
      await cp(join(entry, name), join(root, ".git", name), { recursive: true });
    writeNotes(checkout, { included, copied });
  }
  // The repositories of its submodules lie in the entry, and may hold work.
  if (!existsSync(join(entry, "modules")) || !existsSync(root)) await removeFolder(entry);
}
