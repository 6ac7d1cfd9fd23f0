import { world } from "./each.js";

/** Settles a conflict in `list`, which has a line for some of the tasks whose files are there. */
export const MEND_LIST =
  "for line in $(awk '/^task-/ && !seen[$0]++' list); do test ! -e $line || echo $line; done > new; mv new list";

/** Nothing if git refuses, as it does in a conflict or when a landing moves the branch at that moment. */
export function attempt(script) {
  try {
    return world.sh(script);
  } catch {
    return undefined;
  }
}

export const filesAt = (revision) => attempt(`git ls-tree --name-only ${revision}`)?.split("\n") ?? [];

/** Someone who works on main, and does what they like with night. Each of their commits adds a file `mine-N`. */
export class BranchUser {
  commits = 0;
  /** The files that they have ever amended away. */
  amended = [];
  /** Whether they have changed or pushed night since they last deleted it. */
  hasClaimed = false;
  earlierLogs = "";

  constructor(tell) {
    this.tell = tell;
    world.sh("git init -q --bare ../origin; git remote add origin ../origin; git push -q origin main");
  }

  static DEEDS = [
    ...["commit", "commit", "amend", "amend", "amend", "commitOnBranch", "rebase", "beginRebase"],
    ...["drop", "squashBranch", "squashIn", "squashIn", "mergeIn", "remove", "checkOut", "push"],
  ];

  act(deed) {
    this.goHome();
    const isPossible = ["commit", "amend"].includes(deed) || filesAt("night").length > 0;
    if (isPossible) this.tell(`the user: ${deed}${this[deed]() === undefined ? ", which git refused" : ""}`);
    if (!["checkOut", "beginRebase"].includes(deed)) this.goHome();
  }

  finishRebase() {
    attempt("git rebase --abort");
  }

  goHome() {
    world.sh("git rebase --abort || true; git reset -q --hard; git switch -qf main");
  }

  commit(flags = "") {
    const file = `mine-${++this.commits}`;
    return attempt(`echo ${file} > ${file}; git add ${file}; git commit -q ${flags} -m ${file}`);
  }

  amend() {
    if (!world.sh("git log -1 --format=%s").startsWith("mine-")) return this.commit();
    const file = world.sh("git log -1 --format=%s");
    this.amended.push(file);
    world.sh(`git rm -q ${file}`);
    return this.commit("--amend");
  }

  claim(script) {
    this.hasClaimed = true;
    return attempt(script);
  }

  // By its path, so that a landing at this very moment is not reverted with it.
  commitOnBranch() {
    const file = `theirs-${++this.commits}`;
    return this.claim(
      `git switch -q night; echo ${file} > ${file}; git add ${file}; git commit -qm ${file} ${file}`,
    );
  }

  rebase() {
    return this.claim("git rebase -q main night");
  }

  beginRebase() {
    return this.claim("GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git rebase -qi main night");
  }

  drop() {
    return this.claim("GIT_SEQUENCE_EDITOR='sed -i 1s/^pick/drop/' git rebase -qi --keep-base main night");
  }

  squashBranch() {
    return this.claim(
      "GIT_SEQUENCE_EDITOR='sed -i 2,99s/^pick/fixup/' git rebase -qi --keep-base main night",
    );
  }

  squashIn() {
    return attempt("git merge -q --squash night; git commit -qm squashed");
  }

  mergeIn() {
    return attempt("git merge -q --no-edit night");
  }

  /** What a hold asks for when the branch lacks their commits. */
  catchUp() {
    this.goHome();
    this.claim(
      `git switch -q night; git merge -q --no-edit main || { ${MEND_LIST}; git commit -qa --no-edit; }`,
    );
    this.goHome();
  }

  remove() {
    this.earlierLogs = this.reflog();
    const done = attempt("git branch -qD night");
    if (done !== undefined) this.hasClaimed = false;
    return done;
  }

  checkOut() {
    return attempt("git switch -q night");
  }

  push() {
    return this.claim("git push -qf origin night");
  }

  reflog() {
    return this.earlierLogs + (world.read(".git/logs/refs/heads/night") ?? "");
  }

  /** Each move of night that was not theirs. `from` is all zeros for a new branch. */
  movesByOthers() {
    return [...new Set(this.reflog().split("\n"))]
      .filter((line) => line && !line.includes("<test@localhost>"))
      .map((line) => ({ from: line.split(" ")[0], to: line.split(" ")[1] }));
  }
}
