import { setTimeout as sleep } from "node:timers/promises";

// Tasks change the top of notes.txt, and the user its end.
const NOTES = Array.from({ length: 40 }, (_, n) => `line ${n}\n`).join("");

/** A person who edits, commits and stashes in the project all night, and remembers each line that they saved. */
export class User {
  saved = [];

  constructor(run, cwd) {
    Object.assign(this, { run, cwd });
    for (const [name, text] of Object.entries({ "notes.txt": NOTES, lock: "1\n", ".gitignore": "deps\n" }))
      run.world.write(`${cwd}/${name}`, text);
    run.world.sh("git config user.name user; git config user.email user@localhost", cwd);
    run.world.sh("git add -A; git commit -qm notes", cwd);
  }

  // Not world.sh, which would hold up the scripted model.
  async sh(script) {
    return (await this.run.world.launch("/bin/sh", ["-c", script], { cwd: this.cwd }).done).code === 0;
  }

  async save(file) {
    const line = `user-${this.saved.length}.`;
    if (!(await this.sh(`echo ${line} >> ${file}`))) throw new Error(`The user could not save ${file}`);
    this.saved.push(line);
    this.run.tally.saves++;
  }

  async act() {
    const { random, tally } = this.run;
    await sleep(random() * 800);
    const roll = random();
    if (roll < 0.6) await this.save("notes.txt");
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
