import { expect } from "chai";
import { setTimeout as sleep } from "node:timers/promises";
import { agent, withWorld, world } from "../support/each.js";
import { item, whenAskedToFix } from "../support/isolated.js";
import { seeded, until } from "../support/until.js";

const RUNS = Number(process.env.TEST_RUNS ?? 4);

/** Each task adds a file of its name. Some fail, some write one shared file, and some sets of files fail the check. */
function planOf(random) {
  const names = [..."abcdef"].slice(0, 3 + Math.floor(random() * 4));
  const pick = () => names[Math.floor(random() * names.length)];
  const tasks = names.map((name, at) =>
    item(name, `echo ${name} > ${name}${random() < 0.25 ? `; echo ${name} > shared` : ""}`, {
      after: names.slice(0, at).filter(() => random() < 0.2),
      ...(random() < 0.1 && { verify: "false", verify_retries: 0 }),
    }),
  );
  const breaks = Array.from({ length: Math.floor(random() * 3) }, () => [pick(), pick()]);
  const verify = ["true", ...breaks.map(([one, other]) => `! { test -e ${one} && test -e ${other}; }`)].join(
    " && ",
  );
  return { tasks, verify };
}

/** A call that the daemon's death cut short is made again. */
const surely = (call) =>
  until(() => call().catch((error) => (error.code === "disconnected" ? undefined : Promise.reject(error))));

describe("a landing of seeded tasks, dependencies and breaks", () => {
  withWorld({ standIn: true, ownDaemon: true });

  for (let seed = 1; seed <= RUNS; seed++) {
    const [branch, kills] = [seed % 2 ? "night" : undefined, seed % 3 === 0 ? 0 : 2];
    it(`lands what passes and loses nothing: seed ${seed}, ${branch ?? "files"}, ${kills} kills`, async () => {
      const random = seeded(seed);
      const { tasks, verify } = planOf(random);
      const on_failure = random() < 0.4 ? "fix" : "hold";
      world.repo({ base: "" });
      world.write("mine", "private\n");
      whenAskedToFix("test ! -e shared || echo both > shared");
      const ran = `${world.root}/ran`;
      const land = { branch, on_failure, verify: `touch ${ran}; ${verify}` };
      const { task_id } = (await agent.call("dispatch_parallel", { tasks, land })).landing;

      for (let kill = 0; kill < kills; kill++) {
        // From the first check on, or else most kills would meet tasks and not the landing.
        await agent.statusWhen(
          task_id,
          ({ status }) => world.read(ran) !== undefined || !["queued", "running"].includes(status),
        );
        await sleep(random() * 400);
        process.kill(await until(() => world.lockHolder()), "SIGKILL");
      }
      const landing = await surely(() => agent.wait(task_id));
      const story = JSON.stringify({ land, landing }, null, 1);
      const [landed, held] = [landing.landed, landing.held].map((list) => list.map(({ name }) => name));
      expect([...landed, ...held], story).to.have.members(tasks.map(({ name }) => name));
      expect(landing.error?.code, story).to.equal(held.length > 0 ? "not_landed" : undefined);

      const result = branch ? `${world.root}/result` : world.project;
      if (branch) {
        expect(world.sh("git status --short")).to.equal("?? mine");
        world.sh(`git clone -q -b ${landed.length > 0 ? branch : "main"} . ${result}`);
      }
      world.sh(verify, result);
      expect(world.read(`${result}/mine`)).to.equal(branch ? undefined : "private\n");
      for (const { name, after } of tasks) {
        expect(world.read(`${result}/${name}`), story).to.equal(
          landed.includes(name) ? `${name}\n` : undefined,
        );
        if (landed.includes(name)) expect(landed, story).to.include.members(after);
        else if ((await agent.status(name)).status !== "blocked")
          expect(world.sh(`git log -m -p --glob='refs/claude-orchestrator/t*' -- ${name}`), story).to.match(
            new RegExp(`^\\+${name}$`, "m"),
          );
      }
      expect(world.worktrees()).not.to.include(task_id);
    });
  }
});
