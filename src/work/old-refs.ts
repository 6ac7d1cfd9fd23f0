import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { isInside, replaceWhole } from "../system/disk.js";
import { messageOf } from "../system/failure.js";
import { OUR_EMAIL, type Git } from "../system/git/git.js";
import { commitAt, enclosingRoot, openRepository, updateRefs, WORK_REFS } from "../system/git/repository.js";
import { KeyedMutex } from "../system/keyed-mutex.js";
import type { GitUser } from "../task/ports.js";
import type { TaskRow } from "../task/row.js";
import type { TaskState } from "../task/state.js";
import { keepingRef, keptFolder, refOwner, workRef } from "./refs.js";
import type { WorkspacePorts } from "./workspace.js";

// Release 0.1.0 kept work on the branch refs/heads/claude-orchestrator/<id>, which `git push --all` publishes,
// and its other refs in the folder refs/claude-orchestrator/<id>/. This moves both to where refs.ts has them.
// Each step can be done again, so a crash in between loses nothing.

const OLD_BRANCH = /^refs\/heads\/claude-orchestrator\/(t[0-9a-f]{7})$/;
const OLD_KEEPING_REF = /^refs\/claude-orchestrator\/(t[0-9a-f]{7})\/(.+)$/;

export class OldRefs {
  private readonly file: string;
  private readonly lock = new KeyedMutex();
  /** The folders whose repositories are still to do. */
  private pending: Set<string> | undefined;
  /** Those of them in which only a checked-out branch is left. The next daemon looks again. */
  private readonly postponed = new Set<string>();

  constructor(
    home: string,
    private readonly ports: WorkspacePorts,
    private readonly log: (line: string) => void,
  ) {
    this.file = join(home, "old-refs.json");
  }

  /** Moves those of every repository that is there. Never throws. */
  async moveAll(user: GitUser): Promise<void> {
    for (const folder of this.folders()) await this.move(folder, user);
  }

  /** Git for a directory, once its refs are moved: its repository may have come back since the daemon started. */
  readonly git: WorkspacePorts["git"] = async (directory, user) => {
    for (const folder of this.folders())
      if (isInside(folder, directory) || isInside(directory, folder)) await this.move(folder, user);
    return this.ports.git(directory, user);
  };

  private folders(): Set<string> {
    if (this.pending) return this.pending;
    try {
      this.pending = new Set(JSON.parse(readFileSync(this.file, "utf8")) as string[]);
    } catch {
      const isolated = this.statesOf(this.ports.records.rows.all()).filter(
        ({ spec }) => spec.landing ?? spec.options.isolation === "worktree",
      );
      this.pending = new Set(
        isolated.map(
          ({ worktree, spec }) => worktree?.root ?? enclosingRoot(spec.directory) ?? spec.directory,
        ),
      );
      this.save();
    }
    return this.pending;
  }

  private save(): void {
    try {
      replaceWhole(this.file, JSON.stringify([...this.folders()]), { sync: false });
    } catch {
      // The next daemon then looks at them all again.
    }
  }

  private statesOf(rows: TaskRow[]): TaskState[] {
    return rows.flatMap(({ id }) => {
      try {
        return this.ports.records.state(id);
      } catch {
        return [];
      }
    });
  }

  private move(folder: string, user: GitUser): Promise<void> {
    return this.lock.run(folder, async () => {
      const isThere = existsSync(folder) && enclosingRoot(folder);
      if (!isThere || !this.folders().has(folder) || this.postponed.has(folder)) return;
      try {
        const { git } = await openRepository(await this.ports.git(folder, user));
        if (await this.moveIn(git)) this.folders().delete(folder);
        else this.postponed.add(folder);
        this.save();
      } catch (error) {
        this.log(`could not move the refs of an earlier release in ${folder}: ${messageOf(error)}`);
      }
    });
  }

  /** Says whether nothing is left to do. */
  private async moveIn(git: Git): Promise<boolean> {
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
        if ((await git.run(["branch", "-D", owner.branch], { accept: [1] })).code === 0) continue;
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
