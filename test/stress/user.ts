import { setTimeout as sleep } from "node:timers/promises";
import { BRANCH } from "./planner.js";

// Tasks change the top of notes.txt, and the user its end.
const NOTES = Array.from({ length: 40 }, (_, n) => `line ${n}\n`).join("");

// Not the name in git's config, which our commits get, so that the audit can tell theirs from ours.
export const PERSON = "person@localhost";
const IDENTITY = { GIT_AUTHOR_EMAIL: PERSON, GIT_COMMITTER_EMAIL: PERSON };

const rebase = (edit) => `GIT_SEQUENCE_EDITOR='sed -i ${edit}' git rebase -qi --keep-base main ${BRANCH}`;

// These run in a second working tree, so that giving up on a conflict never resets the files that are merged into.
const ON_THE_BRANCH = {
  rebases: `git rebase -q main ${BRANCH}`,
  drops: rebase("1s/^pick/drop/"),
  fixups: rebase("2,99s/^pick/fixup/"),
  checkouts: `git switch -q ${BRANCH} && sleep 3`,
  squashes: `git switch -qd main && git merge -q --squash ${BRANCH} && git commit -qm squashed && git -C "$OLDPWD" merge -q --ff-only $(git rev-parse HEAD)`,
  deletions: `git branch -qD ${BRANCH}`,
};

/**
 * A person who edits, commits, amends and stashes in the project all night, and does what they like with the branch.
 * They remember each line that they saved.
 */
export class User {
  saved = [];
  reflogs = new Set();

  constructor(run, cwd) {
    Object.assign(this, { run, cwd });
    for (const [name, text] of Object.entries({ "notes.txt": NOTES, lock: "1\n", ".gitignore": "deps\n" }))
      run.world.write(`${cwd}/${name}`, text);
    run.world.sh("git config user.name user; git config user.email user@localhost", cwd);
    run.world.sh("git add -A; git commit -qm notes", cwd);
    run.world.sh(`git worktree add -qd ${cwd}-side`, cwd);
  }

  // Not world.sh, which would hold up the scripted model.
  async sh(script) {
    const options = { cwd: this.cwd, env: IDENTITY };
    return (await this.run.world.launch("/bin/sh", ["-c", script], options).done).code === 0;
  }

  async save(file) {
    const line = `user-${this.saved.length}.`;
    if (!(await this.sh(`echo ${line} >> ${file}`))) throw new Error(`The user could not save ${file}`);
    this.saved.push(line);
    this.run.tally.saves++;
  }

  /** The lines of the branch's reflog, with those that went when it was deleted. */
  reflog() {
    const text = this.run.world.read(`${this.cwd}/.git/logs/refs/heads/${BRANCH}`) ?? "";
    for (const line of text.split("\n").slice(0, -1)) this.reflogs.add(line);
    return [...this.reflogs];
  }

  async meddle() {
    const { random, tally } = this.run;
    const deeds = Object.entries(ON_THE_BRANCH);
    const [name, script] = deeds[Math.floor(random() * deeds.length)];
    this.reflog();
    if (await this.sh(`cd ${this.cwd}-side && ${script}`)) tally[name]++;
    await this.sh(
      `cd ${this.cwd}-side && { git rebase --abort; git reset -q --hard; git switch -qfd main; }`,
    );
  }

  async act() {
    const { random, tally } = this.run;
    await sleep(random() * 800);
    const roll = random();
    if (roll < 0.06) await this.meddle();
    else if (roll < 0.1)
      tally.amends += Number(await this.sh("git add -A && git commit -q --amend -m again"));
    else if (roll < 0.6) await this.save("notes.txt");
    else if (roll < 0.8) await this.save(`draft-${Math.floor(random() * 20)}`);
    else if (roll < 0.92) tally.commits += Number(await this.sh("git add -A && git commit -qm more"));
    else if (await this.sh('test -n "$(git status --porcelain)" && git stash -qu')) {
      tally.stashes++;
      await sleep(random() * 1500);
      // After a conflict the stash is kept.
      await this.sh("git stash pop -q || { git add -A; git commit -qm 'both sides'; }");
    }
  }

  /** All that is in their files or on a stash. What is only in an old commit is gone from their work. */
  content() {
    const stashed =
      'for s in $(git stash list --format=%H); do git grep -h "" $s $(git rev-parse -q --verify $s^3); done';
    return this.run.world.sh(`grep -rh --exclude-dir=.git "" .; ${stashed}`, this.cwd);
  }
}
