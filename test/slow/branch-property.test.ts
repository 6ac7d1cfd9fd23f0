// TEST_RUNS=50 plays more seeds, from TEST_SEED on. A seed fixes the choices, but not the order in which work lands.
import { expect } from "chai";
import { setTimeout as sleep } from "node:timers/promises";
import { attempt, BranchUser, filesAt, MEND_LIST } from "../support/branch-user.js";
import { agent, withWorld, world } from "../support/each.js";
import {
  diff,
  ISOLATED,
  item,
  land,
  NIGHT,
  pause,
  project,
  running,
  warningsIn,
  whenAskedToFix,
} from "../support/isolated.js";
import { trusted } from "../support/project-file.js";
import { seeded, until } from "../support/until.js";

const [FIRST, RUNS] = [Number(process.env.TEST_SEED ?? 1), Number(process.env.TEST_RUNS ?? 3)];
const ROUNDS = 3;
const STEPS_PER_ROW = 4;

// Each task adds a file of its name. Those that append to `list` conflict, and two that take one port break each other.
const CHECK = `test -z "$(cat task-* 2>/dev/null | grep ^port | sort | uniq -d)"`;
const passes = (commit) => {
  const ports = attempt(`git grep -h ^port ${commit} -- 'task-*'`)?.split("\n") ?? [];
  return new Set(ports).size === ports.length;
};

/** Fails every third time in a folder, and so never twice in a row. */
const flake = () =>
  `runs=${world.root}/runs-$(basename $PWD); echo >> $runs; test $(($(wc -l < $runs) % 3)) != 1`;

/** The stand-in has no memory, so this file tells a fix whose work it is. */
const owner = () => `${world.root}/owner-$(basename $PWD)`;
const mend = (name) => `${MEND_LIST}; echo ${name} > ${name}`;

const isUsers = (file) => /^(mine|theirs)-/.test(file);
const wasOnMain = (file) => world.sh(`git log -1 --format=%H main -- ${file}`) !== "";
const atRest = () => until(async () => !(await agent.call("wait_for_tasks", {})).timed_out);

/** The report as the terminal prints it, with the commands of each way on. */
async function printedRows() {
  const { stdout } = await world.cli(["report"]);
  return stdout.split(/^(?=\S)/m).map((text) => {
    const ways = /^ +next: (.*)/m.exec(text)?.[1].split(", or ") ?? [];
    return { text, ways: ways.map((way) => way.split(", then ")) };
  });
}

class Play {
  story = [];
  names = [];
  movesSeen = 0;
  /** The work that a landing has ever put on the branch. */
  landed = new Set();
  namesDropped = false;

  constructor(seed) {
    this.random = seeded(seed);
    this.user = new BranchUser((line) => this.story.push(line));
  }

  pick(list) {
    return list[Math.floor(this.random() * list.length)];
  }

  meddle(times) {
    for (let n = 0; n < times; n++) this.user.act(this.pick(BranchUser.DEEDS));
  }

  task(earlier) {
    const name = `task-${this.names.length + 1}`;
    const [appends, hasPort, isStubborn, fails, waits] = [0.4, 0.4, 0.3, 0.12, 0.2].map(
      (chance) => this.random() < chance,
    );
    const lines = [name, hasPort && "port 80", isStubborn && "stubborn", fails && "bug"].filter(Boolean);
    const after = waits ? earlier.slice(-1).map((task) => task.name) : [];
    const gate = pause(name);
    const script = [
      `echo ${name} > ${owner()}`,
      gate.command,
      `printf '${lines.join("\\n")}\\n' > ${name}`,
      appends ? `echo ${name} >> list` : ":",
    ];
    this.names.push(name);
    this.story.push(
      `${lines.join(", ")}${appends ? ", appends" : ""}${after.map((one) => `, after ${one}`)}`,
    );
    const own = fails && { verify: `! grep -qs bug ${name}`, verify_retries: 0 };
    return { name, gate, request: item(name, script.join("; "), { after, ...own }) };
  }

  /** A plan, during which the user goes on; or tasks that are then landed by hand. */
  async round() {
    const { user } = this;
    const [isPlan, on_failure] = [this.random() < 0.75, this.pick(["fix", "hold"])];
    this.story.push(`${isPlan ? "a plan" : "tasks, and then a landing"}, with ${on_failure}:`);
    const tasks = [];
    for (let count = this.pick([2, 3, 4]); count > 0; count--) tasks.push(this.task(tasks));
    if (!isPlan) user.finishRebase();
    const amended = [...user.amended];
    const started = await agent.call("dispatch_parallel", {
      tasks: tasks.map(({ request }) => request),
      defaults: ISOLATED,
      land: isPlan ? { ...NIGHT, on_failure } : undefined,
    });
    let wasInUse = false;
    const look = () => (wasInUse ||= world.sh("git branch --show-current") !== "main");
    for (const { name, gate } of this.random() < 0.5 ? tasks : tasks.toReversed()) {
      look();
      gate.open();
      await agent.statusWhen(name, ({ status }) => status !== "running");
      // Not a wait for anything: it has the user meet the landing at different points.
      await sleep(this.random() * 700);
      this.meddle(this.pick([0, 0, 1]));
    }
    await atRest();
    if (!isPlan) user.finishRebase();
    look();
    const landing = isPlan
      ? await agent.wait(started.landing.task_id)
      : await land({ ...NIGHT, on_failure, task_ids: tasks.map(({ name }) => name) });
    this.story.push(JSON.stringify([landing.error, landing.warnings]));
    expect(landing.error?.code ?? "not_landed").to.equal("not_landed");
    this.auditMoves(amended, !wasInUse && !warningsIn(landing).includes("could not be rebuilt"));
  }

  /** `amended` is what the user had amended away before these moves were begun. */
  auditMoves(amended, isFree) {
    const { user } = this;
    const moves = user.movesByOthers().slice(this.movesSeen);
    this.movesSeen += moves.length;
    // The user may have brought it back themselves, by merging a branch that had it.
    const gone = amended.filter((file) => !wasOnMain(file));
    for (const { from, to } of moves) {
      const [before, after] = [filesAt(from), filesAt(to)];
      expect(passes(to), `${to} passes the check`).to.equal(true);
      expect(after, `the user's files in ${to}`).to.include.members(
        before.filter((file) => isUsers(file) && !user.amended.includes(file)),
      );
      expect(
        before.filter((file) => file.startsWith("task-") && !after.includes(file)),
        `work that ${to} took off the branch`,
      ).to.eql([]);
      const mayStay = isFree && !user.hasClaimed && !user.wasClaimed ? [] : before;
      expect(
        after.filter((file) => gone.includes(file) && !mayStay.includes(file)),
        `what was amended away, in ${to}`,
      ).to.eql([]);
      // Only the user's own branch, or naming a task, brings back what they took off this one.
      const isBack = (file) => file.startsWith("theirs-") || (this.landed.has(file) && !this.namesDropped);
      expect(
        after.filter((file) => isBack(file) && !before.includes(file) && !wasOnMain(file)),
        `what the user dropped, in ${to}`,
      ).to.eql([]);
      for (const file of after) if (file.startsWith("task-")) this.landed.add(file);
      const lines = world.sh(`git show ${to}:list`).split("\n");
      expect(lines, `the list of ${to}`).to.eql([...new Set(lines)]);
      expect(lines.join(), `the list of ${to}`).not.to.match(/[<=>]/);
      const ours = `git log --format=tformat:: --name-status --committer=user@localhost ${to}`;
      for (const changes of world.sh(ours).split(":").slice(1))
        expect(changes, `a commit of ${to} lands work twice`).to.match(/^A\ttask-/m);
    }
    user.wasClaimed = user.hasClaimed;
  }

  async auditReport() {
    const { tasks: rows } = await agent.call("get_report", {});
    const [onBranch, onMain] = [filesAt("night"), filesAt("main")];
    for (const name of this.names) {
      const row = rows.find((one) => one.name === name);
      const [why, about] = [row.why ?? "", JSON.stringify(row)];
      const isThere = onBranch.includes(name) || onMain.includes(name);
      expect(row.state === "landed", about).to.equal(isThere);
      if (why.includes("is on the branch")) expect(onBranch, about).to.include(name);
      if (why.includes("is now in main")) expect(onMain, about).to.include(name);
      if (isThere || row.state === "waiting") continue;
      if (why.includes("no longer on the branch")) expect(row.state, about).to.equal("look");
      else expect((await diff(row)).patch, `unmerged work: ${about}`).to.include(`+${name}\n`);
    }
    const [row, other] = rows.filter(({ kind }) => kind === "landing");
    expect(other, "a second row for the branch").to.equal(undefined);
    const about = JSON.stringify(row);
    if (onBranch.length === 0) return expect(about).not.to.match(/"checked":true|push/);
    if (row.base === "main")
      expect(row.behind, about).to.equal(Number(world.sh("git rev-list --count night..main")));
    if (row.checked) expect(passes("night"), about).to.equal(true);
    if (world.sh("git rev-parse night") === this.user.movesByOthers().at(-1)?.to)
      expect(row.checked, about).to.equal(true);
  }

  /** Types a printed command, after doing what the row's words ask for. */
  async type(command, { text }) {
    this.story.push(`$ ${command}`);
    if (command.startsWith("git ")) return void world.sh(command);
    if (command.startsWith("land") && /merge main into night/i.test(text)) this.user.catchUp();
    const args = command.split(" ");
    if (args[0] === "send") args[2] = running(mend((await agent.status(args[1])).name));
    const { code, stdout, stderr } = await world.cli(args);
    // Without the log, which is indented.
    this.story.push((stdout + stderr).replace(/^ {2}\S.*\n/gm, ""));
    // A landing that holds something ends with 1.
    expect(code, command).to.be.oneOf([0, 1]);
    await atRest();
  }

  /** Follows `next` until no row has one. A row that only offers a look has to settle with the others. */
  async settle() {
    const isDeed = (way) => way.some((command) => !/^(show|diff|report)\b/.test(command));
    this.namesDropped = true;
    let rows = await printedRows();
    for (let left = STEPS_PER_ROW * rows.length; ; left--) {
      const row = this.pick(rows.filter(({ ways }) => ways.some(isDeed)));
      if (!row) break;
      expect(left, "steps left").to.be.above(0);
      this.story.push(row.text);
      for (const command of this.pick(row.ways.filter(isDeed))) await this.type(command, row);
      const words = ({ text }) => text.replace(/\bt[0-9a-f]{7}\b/g, "").replace(/ +/g, " ");
      rows = await printedRows();
      expect(rows.map(words), "next changed nothing").not.to.include(words(row));
      this.auditMoves(this.user.amended, false);
    }
    const { tasks } = await agent.call("get_report", {});
    for (const { kind, state, next, why } of tasks) {
      // What a warning says of the branch stays true, whatever we do.
      expect(state, why).to.be.oneOf(kind === "landing" ? ["landed", "look"] : ["landed"]);
      expect(next, why).to.equal(undefined);
    }
  }

  async told() {
    const graph = world.sh("git log --graph --format='%h %s%d' --branches --remotes");
    const report = (await world.cli(["report"])).stdout;
    return [...this.story, report, graph, this.user.reflog()].join("\n");
  }
}

describe("a branch under seeded plans, flakes and a user who meddles", () => {
  withWorld({ standIn: true, ownDaemon: true, prepare: () => project({ list: "" }) });

  for (let seed = FIRST; seed < FIRST + RUNS; seed++)
    it(`stays green, loses nothing, is reported truly, and every next works: seed ${seed}`, async () => {
      await trusted({ verify: `${flake()} && ${CHECK}` });
      world.sh("git add -A; git commit -qm 'Add the check'");
      whenAskedToFix(`name=$(cat ${owner()}); grep -q stubborn $name || { ${mend("$name")}; }`);
      const play = new Play(seed);
      try {
        play.user.commit();
        for (let round = 0; round < ROUNDS; round++) {
          await play.round();
          await play.auditReport();
          play.meddle(play.pick([1, 2]));
          await play.auditReport();
        }
        play.user.finishRebase();
        await play.settle();
        await play.auditReport();
        expect(world.read(".git/logs/refs/heads/main")).to.match(/^(.*<test@localhost>.*\n)+$/);
      } catch (error) {
        throw new Error(`${error.message}\n${await play.told()}`, { cause: error });
      }
    }).timeout(400_000);
});
