import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { CHECKOUT } from "../support/programs.js";
import { atMost, byTurns, insist, listed, timed } from "./measure.js";

const INPUTS = ["package.json", "package-lock.json"];
const INSTALL = "npm ci --ignore-scripts --no-audit --no-fund";

/** A repository with this project's own dependencies, all in the world's cache. Returns the count of installed files. */
function warmProject(world) {
  const manifests = INPUTS.map((name) => [name, readFileSync(join(CHECKOUT, name))]);
  const sources = Array.from({ length: 300 }, (_, n) => [`src/part${n % 20}/file${n}.js`, `// ${n}\n`]);
  world.repo({ ...Object.fromEntries([...manifests, ...sources]), ".gitignore": "node_modules\n" });
  // The cache knows a package by its address, so the world needs the same registry.
  world.env.npm_config_registry = execFileSync("npm", ["config", "get", "registry"]).toString().trim();
  world.env.npm_config_update_notifier = "false";
  world.sh(INSTALL);
  return Number(world.sh("find node_modules -type f | wc -l"));
}

export async function reuse(world) {
  const files = warmProject(world);
  insist(files >= 10_000, { files });
  const cli = world.write(
    `${world.root}/clock`,
    `#!/bin/sh\ndate +%s%3N > ${world.root}/started\nread prompt\necho '{"type":"result","subtype":"success"}'\n`,
    0o755,
  );
  const agent = await world.connect({ env: { CLAUDE_ORCHESTRATOR_CLAUDE: cli } });
  const setup = `${INSTALL} --offline && echo ran >> ${world.root}/setups`;
  const ms = await byTurns(5, {
    reused: async () => {
      world.sh("sync");
      const asked = Date.now();
      const result = await agent.run("hello", { isolation: "worktree", setup, setup_inputs: INPUTS });
      insist(result.status === "completed", result);
      return Number(world.read(`${world.root}/started`)) - asked;
    },
    "git worktree add and npm ci": async () => {
      world.sh("sync");
      const took = await timed(() =>
        world.sh(`git worktree add -q --detach ../plain; cd ../plain; ${INSTALL} --offline`),
      );
      world.sh("git worktree remove --force ../plain");
      return took;
    },
  });
  insist(world.read(`${world.root}/setups`) === "ran\n", "setup ran more than once");
  return [
    atMost(
      `a reused worktree with ${files.toLocaleString("en")} installed files`,
      listed(ms, "ms"),
      ms.reused / ms["git worktree add and npm ci"],
      0.1,
    ),
  ];
}
