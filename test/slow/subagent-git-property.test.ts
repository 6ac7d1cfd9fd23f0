import { expect } from "chai";
import { agent, withWorld, world } from "../support/each.js";
import {
  diff,
  filesIn,
  folderOf,
  gitStateOf,
  ISOLATED,
  merge,
  running,
  undo,
  warningsIn,
} from "../support/isolated.js";
import { seeded } from "../support/until.js";

// TEST_RUNS=500 looks further; TEST_SEED=17 TEST_RUNS=1 plays one scenario again.
const RUNS = Number(process.env.TEST_RUNS ?? 16);
const FIRST_SEED = Number(process.env.TEST_SEED ?? 1);

// Everyone has lines of their own, so that what a merge must give is known: the user 1 and 2, the branch
// "topic" 5, tasks 8 to 20, and the user's later edits 24.
const USER = `git init -qb main; git config user.name user; git config user.email user@localhost
  mkdir dir; for f in clean edited staged dir/a dir/b 'c d'; do seq -f "$f %g" 24 > "$f"; done
  echo '*.log' > .gitignore; git add -A; git commit -qm start
  git switch -qc topic; sed -i '5s/$/ topic/' clean; echo topic > topic-only; git add -A; git commit -qm topic
  git switch -q main; echo more > more; git add -A; git commit -qm more; git tag v1
  echo stashed >> clean; git stash -q; echo ignored > build.log`;
const USER_WORK = [
  "sed -i '1s/$/ mine/' edited",
  "sed -i '1s/$/ mine/' staged; git add staged; sed -i '2s/$/ mine/' staged",
  "seq -f 'note %g' 24 > notes.md",
  "echo KEY=1 > .env",
  "echo added > added; git add added",
  "rm more",
];

const COMMIT = "git add -A; git commit --allow-empty -m work";
const MOVES = [
  "true",
  "true",
  "git checkout -b fix main",
  "git checkout topic",
  "git reset --hard main",
  "git reset --hard v1~",
  "git reset --soft main",
  "git reset topic",
];
/** A hard reset past a commit drops it, and that is work. */
const DROPPED_BY = { "git reset --hard v1~": "rm -f more" };
/** These leave the task's changes in its files. */
const HABITS = [
  "git add -A",
  COMMIT,
  `${COMMIT}; git commit --amend --allow-empty -m amended`,
  `${COMMIT}; git reset --soft HEAD~`,
  `${COMMIT}; git rebase topic || git rebase --abort`,
  "git add -A; git stash; git stash pop || true",
  "git rm -rf --cached --ignore-unmatch .env notes.md dir",
  "git checkout -B mine",
  "git tag -f v2; git config user.name other; git config --global core.editor other",
  "git gc --prune=now",
];
const WILD = [
  ...MOVES,
  ...HABITS,
  "git stash -u",
  "git stash pop",
  "git stash clear",
  "git clean -fdx",
  "git reset --hard",
  "git branch -D topic main",
  "git branch -f main HEAD",
  "git tag -d v1",
  "git for-each-ref --format='delete %(refname)' | git update-ref --stdin",
  "git reflog expire --expire=now --all; git repack -ad; git prune",
  "git checkout --orphan fresh",
  "git merge topic",
  "git sparse-checkout set dir",
  "git update-index --assume-unchanged edited",
  "git worktree prune",
  'echo edited >> "$(git rev-parse --git-path info/exclude)"',
  'touch "$(git rev-parse --git-path hooks)/pre-commit"',
  "git config core.bare true",
  "rm -rf .git",
  "rm -f notes.md edited",
];
/** Work that no merge can bring, and what the result must say of it. */
const LOSSES = [
  ["echo lost > lost; git add -A; git stash", /a stash/],
  [`${COMMIT}; git switch -c side; touch lost; ${COMMIT}; git switch --detach HEAD~`, /work on side/],
  [`${COMMIT}; git switch --detach; touch lost; ${COMMIT}; git switch --detach HEAD~`, /detached HEAD/],
  ["echo lost > lost; chmod 0 lost", /could not be read.*lost/],
  ["mkdir lost; touch lost/f; chmod 0 lost", /could not be read.*lost/],
  ["git init lost; touch lost/f", /lost/],
  [
    "git init lost; cd lost; touch f; git add f; git -c user.name=a -c user.email=a@localhost commit -m f",
    /lost.*nested/,
  ],
  ['rm -rf "$PWD"', /was deleted/],
];

function scenarioOf(seed) {
  const random = seeded(seed);
  const below = (limit) => Math.floor(random() * limit);
  const pick = (list) => list[below(list.length)];
  const some = (most, make) => Array.from({ length: 1 + below(most) }, make);
  const ifThere = (file, command) => `if [ -f '${file}' ]; then ${command} '${file}'; fi`;
  const line = () =>
    ifThere(pick(["clean", "edited", "staged", "dir/a"]), `sed -i '${8 + below(13)}s/$/ w${below(9)}/'`);
  const edit = () =>
    pick([
      line,
      line,
      line,
      () => `rm -f '${pick(["dir/b", "c d"])}'`,
      () => ifThere("dir/b", "mkdir -p moved; mv -t moved"),
      () => ifThere("dir/a", "chmod +x"),
      () => `ln -sfT w${below(9)} link`,
      () => `printf '\\0w${below(9)}' > binary`,
      () => `printf 'w${below(9)}\\r\\n' >> 新.txt`,
    ])();
  /** What the subagent runs, and the same without git. */
  const turn = (first) => {
    const steps = some(3, () => [edit(), pick(HABITS)]);
    return {
      command: [first, ...steps.flat()].join("\n"),
      edits: [DROPPED_BY[first] ?? "true", ...steps.map(([change]) => change)].join("\n"),
    };
  };
  return {
    seed,
    user: USER_WORK.filter(() => random() < 0.8).join("\n"),
    first: turn(pick(MOVES)),
    sequel: pick(["none", "follow-up", "after", "by hand", "resolved"]),
    second: turn("true"),
    wild: some(10, () => `{ ${random() < 0.25 ? edit() : pick(WILD)}; } || true`).join("\n"),
    beforeLoss: pick(HABITS),
    loss: LOSSES[seed % LOSSES.length],
  };
}

/** Plays a scenario, and returns for each rule a list of [what, found, expected]. */
async function play({ seed, user, first, sequel, second, wild, beforeLoss, loss }) {
  const folder = world.mkdir(world.path(`${seed}/user`));
  const sh = (script, where = folder) => world.sh(script, where);
  const copy = (name) => (sh(`cp -a . ../${name}`), world.path(`${seed}/${name}`));
  const run = (command, options = {}) =>
    agent.run(running(command), { ...ISOLATED, working_directory: folder, ...options });
  const stateOf = (where) => `${filesIn(where)}\n${gitStateOf(where)}`;
  const seen = { untouched: [], work: [], shown: [], undone: [], said: [] };
  const hasRun = (task) => (
    seen.work.push(["the task", [task.status, task.result], ["completed", "done"]]),
    task
  );

  /** Merges a task, against its patch applied to a copy. Undoes it after a later edit and a gc. */
  async function mergeAndUndo(task, name) {
    const { patch, conflicts } = await diff(task, { scope: "merge" });
    const [patched, original] = [copy(`${name}-patched`), copy(`${name}-original`)];
    const gitState = gitStateOf(folder);
    if (patch) sh(`git apply ${world.write(`${seed}/${name}.patch`, patch)}`, patched);
    const answer = await merge(task, { force: true });
    const files = filesIn(folder);
    seen.shown.push([
      `the ${name} merge`,
      [files, answer.merged, answer.conflicts],
      [filesIn(patched), !conflicts, conflicts],
    ]);
    if (answer.files?.length > 0) {
      for (const where of [folder, original]) sh("sed -i '24s/$/ later/' clean", where);
      sh("git gc -q --prune=now");
      const { undone } = await undo(task);
      seen.undone.push([`the ${name} undo`, [undone, filesIn(folder)], [true, filesIn(original)]]);
    }
    const withoutIndex = (state) => state.replace(/.* \.git\/index/, "");
    seen.untouched.push([
      `git after the ${name} merge`,
      withoutIndex(gitStateOf(folder)),
      withoutIndex(gitState),
    ]);
    return files;
  }

  sh(`${USER}\n${user}`);
  const [before, wanted] = [stateOf(folder), copy("wanted")];
  let task = hasRun(await run(first.command));
  sh(first.edits, wanted);
  const other = () => world.worktrees().includes(task.task_id) && stateOf(folderOf(task));
  const otherBefore = other();
  const wildTask = await run(wild);
  const lossy = await run(`${beforeLoss}\n${loss[0]}`);
  seen.untouched.push(["the user's", stateOf(folder), before], ["another task's", other(), otherBefore]);
  const said = `${warningsIn(lossy)}\n${lossy.error?.message ?? ""}`;
  seen.said.push([`${loss[1]} in: ${said}`, loss[1].test(said), true]);

  if (sequel === "follow-up") hasRun(await agent.followUp(task.task_id, running(second.command)));
  else if (sequel === "after") task = hasRun(await run(second.command, { after: [task.task_id] }));
  else if (sequel === "by hand" && otherBefore) sh(second.edits, folderOf(task));
  else if (sequel === "resolved") {
    hasRun(await agent.followUp(task.task_id, running("echo theirs > clash")));
    sh("echo mine > clash");
    await agent.wait((await merge(task, { on_conflict: "resolve" })).task_id);
    hasRun(await agent.followUp(task.task_id, running(`echo both > clash\n${second.command}`)));
    sh("echo both > clash", wanted);
  }
  if (sequel !== "none" && (sequel !== "by hand" || otherBefore)) sh(second.edits, wanted);
  seen.work.push(["the merged files", await mergeAndUndo(task, "careful"), filesIn(wanted)]);
  await mergeAndUndo(wildTask, "wild");
  return seen;
}

describe("seeded git and file commands of subagents, beside a user's unfinished work", function () {
  this.timeout(60_000 + RUNS * 30_000);
  withWorld({ standIn: true });

  // Whichever test runs first plays the scenarios for all.
  let played;
  async function playAll() {
    const all = [];
    for (let seed = FIRST_SEED; seed < FIRST_SEED + RUNS; seed++) {
      const scenario = scenarioOf(seed);
      const story = JSON.stringify(scenario, undefined, 1);
      const seen = await play(scenario).catch((cause) =>
        Promise.reject(new Error(`${cause.message}\n${story}`, { cause })),
      );
      all.push({ story, seen });
    }
    return all;
  }

  for (const [rule, name] of Object.entries({
    untouched: "change nothing of the user's, or of another task's",
    work: "give as work just what changed in the files",
    shown: "merge byte for byte as the diff shows, or not at all",
    undone: "are taken back by undo_merge, after later edits and git gc",
    said: "never look like no changes when work cannot be kept",
  }))
    it(name, async () => {
      const all = await (played ??= playAll());
      for (const { story, seen } of all)
        for (const [what, found, expected] of seen[rule])
          expect(found, `${what}\n${story}\n`).to.eql(expected);
      expect(all.flatMap(({ seen }) => seen[rule]).length, "cases that were reached").to.be.at.least(
        Math.floor(RUNS / 2),
      );
    });
});
