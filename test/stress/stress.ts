// npm run stress [-- --seed N --scale 0.1 kills|soak|night]. Linux only, since it reads /proc.
// The seed fixes every choice; the machine's timing still varies from run to run.
import { readdirSync, readlinkSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { findProcess } from "../../src/system/process/process-table.js";
import { needSandbox } from "../support/apt.js";
import { build } from "../support/programs.js";
import { seeded, until } from "../support/until.js";
import { World } from "../support/world.js";
import { audit, descriptorsOf } from "./audit.js";
import { Editor } from "./editor.js";
import { Planner } from "./planner.js";
import { User } from "./user.js";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { seed: { type: "string", default: "1" }, scale: { type: "string", default: "1" } },
});
const scaled = (count) => Math.ceil(count * Number(values.scale));

const RUNS = {
  // Kills come so fast that many hit a daemon in the midst of its recovery.
  kills: { editors: 2, kills: scaled(200), standIns: 0, real: 0, killEveryMs: 2200 },
  soak: { editors: 5, kills: 0, standIns: scaled(5000), real: scaled(200), killEveryMs: 30_000 },
  night: { editors: 2, kills: scaled(200), standIns: 0, real: 1, killEveryMs: 9000, hasUsers: true },
};

/** Kills the daemon that holds the world's lock, even one that is still starting. */
function killDaemon({ world, deaths, tally }) {
  try {
    const newest = Math.max(...readdirSync(`${world.home}/lock`).map(Number).filter(Number.isInteger));
    const [pid, identity] = readlinkSync(`${world.home}/lock/${newest}`).split("@");
    if (findProcess(Number(pid))?.identity !== identity) return;
    deaths.push(Date.now());
    process.kill(Number(pid), "SIGKILL");
    tally.kills++;
  } catch {
    // Between two daemons.
  }
}

async function play(name, goal) {
  const world = await World.create();
  const tally = new Proxy({}, { get: (counts, name) => counts[name] ?? 0 });
  const run = {
    world,
    tally,
    random: seeded(Number(values.seed)),
    serial: 0,
    answered: new Map(),
    deaths: [],
    faults: [],
    kill: () => (!goal.kills || tally.kills < goal.kills) && killDaemon(run),
    users: [],
    marks: world.mkdir(`${world.root}/marks`),
  };
  const began = Date.now();
  try {
    const realCli = world.env.CLAUDE_ORCHESTRATOR_CLAUDE;
    world.model.keepsRequests = false;
    world.useStandIn();
    const editors = [];
    for (let n = 0; n < goal.editors; n++) {
      const cwd = world.mkdir(`${world.root}/project-${n}`);
      world.sh("git init -qb main; echo one > a.txt; git add -A; git commit -qm start", cwd);
      const isReal = goal.real > 0 && n === 0;
      if (isReal) run.realProject = cwd;
      if (goal.hasUsers) run.users.push(new User(run, cwd));
      const cli = isReal ? realCli : world.env.CLAUDE_ORCHESTRATOR_CLAUDE;
      editors.push(new (goal.hasUsers ? Planner : Editor)(run, cwd, cli));
    }
    // A scripted API error is to fail its task, as the audit expects.
    world.configure({ sandbox: { writable: [run.marks] }, defaults: { api_retries: 0 } });
    const first = await world.connect({ env: { CLAUDE_ORCHESTRATOR_CLAUDE: realCli } });
    // Every answer of the scripted model costs the same.
    run.price = (await first.run("warm up")).cost_usd;
    world.model.served = 0;
    await first.close();
    const idle = await until(async () => {
      const status = await world.daemon();
      return status.clients === 0 && status;
    });
    run.idleDescriptors = descriptorsOf(idle.pid);

    const isDone = (isReal) =>
      tally.kills >= goal.kills && (isReal ? tally.real >= goal.real : tally["stand-in"] >= goal.standIns);
    const working = Promise.all(
      editors.map(async (editor) => {
        const isReal = editor.options.env.CLAUDE_ORCHESTRATOR_CLAUDE === realCli;
        await editor.reload();
        while (!isDone(isReal)) await editor.round(isReal, isReal ? 2 : 4);
      }),
    );
    let isOver = false;
    const using = run.users.map(async (user) => {
      while (!isOver) await user.act();
    });
    const over = working
      .then(() => (isOver = true))
      .then(() => Promise.all(using))
      .then(() => "over");
    while (
      (await Promise.race([over, sleep(run.random() * goal.killEveryMs, undefined, { ref: false })])) !==
      "over"
    )
      run.kill();
    // After a daemon that died too often, queued tasks wait for a client of their project.
    for (const editor of editors) await editor.reload();
    for (const editor of editors) await editor.giveUp();

    const counts = await audit(run);
    const listing = (object) =>
      Object.entries(object)
        .map(([key, count]) => `${count} ${key}`)
        .join(", ");
    console.log(
      `${name}, seed ${values.seed}, ${Math.round((Date.now() - began) / 1000)} s: ${listing(tally)}\n  ended as: ${listing(counts)}\n  ${run.faults.length} faults`,
    );
    for (const fault of run.faults.slice(0, 20)) console.log(`  ${fault}`);
    if (run.faults.length > 0) process.exitCode = 1;
  } finally {
    await world.destroy();
  }
}

const wanted = positionals.length > 0 ? positionals : Object.keys(RUNS);
if (!wanted.every((name) => name in RUNS)) throw new Error(`The runs are ${Object.keys(RUNS).join(", ")}.`);
build();
needSandbox();
for (const name of wanted) await play(name, RUNS[name]);
