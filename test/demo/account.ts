import { isRoot } from "../support/programs.js";
import { World } from "../support/world.js";

/** A scratch project and a daemon of its own, but the user's own environment, CLI and login. It costs money. */
export async function liveWorld() {
  const world = await World.create({ asRoot: true, installsCli: false });
  world.env = { ...process.env, TMPDIR: world.env.TMPDIR, CLAUDE_ORCHESTRATOR_HOME: world.home };
  return world;
}

/** As root the CLI will not skip permission prompts, so the tools are named. */
export const LIVE_LIMITS = {
  max_budget_usd: 0.5,
  ...(isRoot && { allowed_tools: ["Read", "Edit", "Write", "Bash"] }),
};
