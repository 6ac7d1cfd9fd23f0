import { World } from "../support/world.js";

/** A scratch project and a daemon of its own, but the user's own environment, CLI and login. It costs money. */
export async function liveWorld() {
  const world = await World.create({ asRoot: true, installsCli: false, onDefaults: true });
  world.env = { ...process.env, TMPDIR: world.env.TMPDIR, CLAUDE_ORCHESTRATOR_HOME: world.home };
  return world;
}

export const LIVE_LIMITS = { max_budget_usd: 0.5 };
