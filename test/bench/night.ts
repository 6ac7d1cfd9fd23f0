// A whole night, against the least that a person would script.
import { setTimeout as sleep } from "node:timers/promises";
import { bash, say } from "../support/model.js";
import { World } from "../support/world.js";
import { atMost, byTurns, insist, listed, timed } from "./measure.js";
import { DIRECT } from "./tasks.js";

const AT_ONCE = 3;
const INSTALL_MB = 20;
const SETUP = `sleep 3; mkdir -p node_modules; head -c ${INSTALL_MB}M /dev/zero > node_modules/all`;
const CHECK = "sleep 1";

const promptsFor = (world, count) =>
  Array.from({ length: count }, (_, n) =>
    world.model.script([async () => (await sleep(3000), bash(`echo ${n} > new-${n}`)), say("Done.")]),
  );

async function ours(world, count) {
  world.configure({ max_concurrent: AT_ONCE });
  const plan = {
    tasks: promptsFor(world, count).map((prompt) => ({ prompt })),
    defaults: { setup: SETUP, setup_inputs: [".gitignore"], verify: CHECK },
    land: { branch: "night" },
  };
  const ran = await world.cli(["run", "--plan", "-"], { input: JSON.stringify(plan) });
  insist(ran.code === 0 && world.sh("git rev-list --count main..night") === String(count), ran);
}

/** It sets up once for each slot, and merges nothing. */
async function script(world, count) {
  const prompts = promptsFor(world, count);
  const cli = [world.env.CLAUDE_ORCHESTRATOR_CLAUDE, ...DIRECT].join(" ");
  const slot = async (_, at) => {
    const turns = prompts
      .filter((_, n) => n % AT_ONCE === at)
      .map((prompt) => `${cli} '${prompt}'; ${CHECK}`);
    const lines = [`git worktree add -q --detach ../slots/${at}`, `cd ../slots/${at}`, SETUP, ...turns];
    const ran = await world.launch("bash", ["-ec", lines.join("\n")]).done;
    insist(ran.code === 0, ran.stderr);
  };
  await Promise.all(Array.from({ length: AT_ONCE }, slot));
  insist(world.sh("ls ../slots/*/new-* | wc -l") === String(count), "the script");
}

/** Each round has a project and a home of its own, so that it finds nothing prepared. */
async function round(entry, work, count, files) {
  const world = await World.create({ entry });
  try {
    world.model.keepsRequests = false;
    for (let n = 0; n < files; n++) world.write(`folder${n % 30}/file${n}`, `line of file ${n}\n`.repeat(50));
    world.repo({ ".gitignore": "node_modules\n" });
    const used = async () => parseInt((await world.launch("du", ["-sm", world.root]).done).stdout, 10);
    const before = await used();
    let [peak, isOver] = [before, false];
    const watching = (async () => {
      for (; !isOver; await sleep(2000)) peak = Math.max(peak, await used());
    })();
    const ms = await timed(() => work(world, count)).finally(() => (isOver = true));
    await watching;
    return { ms, megabytes: peak - before };
  } finally {
    await world.destroy();
  }
}

async function nightOf({ entry }, count, files, rounds) {
  const disk = { ours: 0, "the script": 0 };
  const contender = (name, work) => async () => {
    const { ms, megabytes } = await round(entry, work, count, files);
    disk[name] = Math.max(disk[name], megabytes);
    return ms / 1000;
  };
  const contenders = { ours: contender("ours", ours), "the script": contender("the script", script) };
  const seconds = await byTurns(rounds, contenders, { warmsUp: false });
  const what = `a night of ${count} tasks in ${files} files`;
  return [
    atMost(what, listed(seconds, "s"), seconds.ours / seconds["the script"], 1.2),
    // The goal is `max_concurrent` + 2 installs.
    atMost(`the disk's peak in ${what}`, listed(disk, "MB"), disk.ours / disk["the script"], 1.67),
  ];
}

export const night = (world) => nightOf(world, 12, 300, 3);
// As many tasks as a plan may have.
export const longNight = (world) => nightOf(world, 100, 3000, 1);
