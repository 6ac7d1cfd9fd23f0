// A user who has the repository as it was before the range, and no settings of ours.
import { execFileSync } from "node:child_process";
import { parseJsonc } from "../../../src/daemon/settings/jsonc.js";
import { World } from "../../support/world.js";
import { insist } from "../measure.js";

export const PROJECT_FILE = ".claude-orchestrator.json";
const PASSED_ON = /^(NODE_EXTRA_CA|SSL_CERT|PIP_|UV_|CGO_|CC$|GO[A-Z]+$|CARGO_BUILD_)/;

export async function worldWith({ repository, start }, entry) {
  const world = await World.create({ entry, onDefaults: true });
  world.model.keepsRequests = false;
  const registry = execFileSync("npm", ["config", "get", "registry"], { encoding: "utf8" }).trim();
  Object.assign(
    world.env,
    Object.fromEntries(Object.entries(process.env).filter(([name]) => PASSED_ON.test(name))),
    { npm_config_registry: registry, PATH: `${world.env.PATH}:${process.env.PATH}` },
  );
  // Only the past is copied, so that nothing can be taken from the commits to come.
  const objects = execFileSync("git", ["-C", repository, "pack-objects", "-q", "--revs", "--stdout"], {
    input: `${start}\n`,
    maxBuffer: 1 << 30,
  });
  const pack = world.write(`${world.root}/past.pack`, objects);
  world.sh(`git init -qb main; git index-pack --stdin < ${pack}; git reset -q --hard ${start}`);
  world.sh("git config user.name user; git config user.email user@localhost");
  return world;
}

/** Runs `init --yes`, and returns the `setup`, its inputs and the `verify` that it chose. */
export async function setUp(world) {
  const { code, stdout, stderr } = await world.cli(["init", "--yes"]);
  insist(code === 0, stdout + stderr);
  const { setup = ":", setup_inputs: inputs = [], verify } = parseJsonc(world.read(PROJECT_FILE)).defaults;
  insist(verify, stdout);
  // As any contributor has done, which also installs the project's hooks.
  world.sh(setup);
  return { setup, inputs, verify: [verify].flat() };
}

export async function passes(world, commands, cwd) {
  for (const command of commands) {
    const { code } = await world.launch("bash", ["-c", command], { cwd, env: { CI: "true" } }).done;
    if (code !== 0) return false;
  }
  return true;
}
