// The commits go to scripted subagents, through the real CLI and on default settings.
import { writeFileSync } from "node:fs";
import { bash, reject, say } from "../../support/model.js";
import { scratchFolder } from "../../support/programs.js";
import { until } from "../../support/until.js";
import { insist, timed } from "../measure.js";
import { awaitedBy } from "./history.js";

const HOUR_MS = 3_600_000;
const ROUGH_TESTS = `import test from "node:test";
test("expired", () => { throw new Error("This test has been red for a week."); });
test("flaky", () => { if (Math.random() < 0.1) throw new Error("This test fails one run in ten."); });
`;

export class Nights {
  folder = scratchFolder("patches");
  /** Why each commit that the user had to put on the branch themselves was not there. */
  held = new Map();
  gotThrough = [];
  ms = 0;

  constructor(world, way, { changes }, commands) {
    Object.assign(this, { world, way, changes, commands });
  }

  file(name, text, encoding = "utf8") {
    writeFileSync(`${this.folder}/${name}`, text, encoding);
    return `${this.folder}/${name}`;
  }

  applying(name, patch, message) {
    const [diff, words] = [this.file(`${name}.patch`, patch, "latin1"), this.file(`${name}.txt`, message)];
    return `git apply --index --whitespace=nowarn ${diff} && git commit -q --no-verify -F ${words}`;
  }

  task({ name, message, changesExpectation }, patch, after, first = []) {
    const steps = [...first, bash(this.applying(name, patch, message)), say("Done.")];
    const prompt = `${message.split("\n")[0]}\n\n${this.world.model.script(steps)}`;
    return { name, prompt, after, may_change_tests: changesExpectation || undefined };
  }

  /** What happens on a rough night when the subagent for this commit begins. */
  trouble(change) {
    const { world, changes } = this;
    const first = (deed) => [async () => (await deed(), bash("true"))];
    const commit = () =>
      world.sh("date +%N > NOTES; git add NOTES; git commit -q --no-verify -m 'chore: notes'");
    const troubles = [
      first(commit),
      [reject(529, "overloaded_error"), reject(500), reject(503)],
      // This request is never answered, or the CLI could use up the next step before it is ended.
      first(() => world.killDaemon().then(() => new Promise(() => {}))),
      first(commit),
    ];
    const isDue = (_, at) => changes[Math.floor((changes.length * (at + 1)) / 5)] === change;
    return this.way.includes("rough") ? (troubles.find(isDue) ?? []) : [];
  }

  /** A broken twin starts from the same commit. The honest one waits for its end, or it would mend it. */
  tasksFor(change, earlier) {
    const after = awaitedBy(change, earlier);
    const twins = (this.way.includes("broken") ? change.broken : []).map(({ kind, patch }) =>
      this.task({ ...change, name: `${change.name}-${kind}` }, patch, after),
    );
    const waits = twins.map(({ name }) => async () => {
      const wait = () => this.agent.call("wait_for_tasks", { task_ids: [name] });
      await until(async () => !(await wait()).timed_out, HOUR_MS);
      return bash("true");
    });
    return [...twins, this.task(change, change.patchOf(), after, [...waits, ...this.trouble(change)])];
  }

  async night(changes) {
    const { world, way, commands } = this;
    const tasks = changes.flatMap((change, at) => this.tasksFor(change, changes.slice(0, at)));
    const rough = `node --test ${this.file("rough.test.mjs", ROUGH_TESTS)}`;
    const defaults = way.includes("rough") ? { verify: [...commands.verify, rough] } : {};
    const plan = this.file("plan.json", JSON.stringify({ tasks, defaults, land: { branch: "night" } }));
    let ran;
    this.ms += await timed(async () => (ran = await world.cli(["run", "--plan", plan, "--json"])));
    insist(ran.code < 2, ran);
    return JSON.parse(ran.stdout).tasks;
  }

  /** A hold keeps all later code back. So the user commits that change by hand, and the rest gets another night. */
  async play() {
    const { world } = this;
    this.agent = await world.connect();
    for (let left = this.changes; left.length > 0;) {
      const rows = await this.night(left);
      const rowOf = (name) => rows.find((row) => row.name === name);
      const twins = rows.filter(({ name }) => /^\w{7}-/.test(name ?? ""));
      this.gotThrough.push(...twins.filter(({ state }) => state === "landed"));
      const [first, ...later] = left.filter(({ name }) => rowOf(name).state !== "landed");
      if (!first) break;
      const row = rowOf(first.name);
      console.error(`${this.way}: ${first.message.split("\n")[0]}\n${JSON.stringify(row)}`);
      this.held.set(first, /^[\w ]+(?=:)/.exec(row.why)?.[0] ?? row.state);
      const open = rows.filter(({ state, kind }) => state !== "landed" && kind !== "landing");
      await world.cli(["discard", "--yes", ...open.map(({ task_id }) => task_id)]);
      const byHand = this.applying(first.name, first.patchOf(), first.message);
      world.sh(`git switch -q night || git switch -qc night; ${byHand}; git switch -q main`);
      left = later;
    }
  }
}
