import { joinSharedDaemon, leaveSharedDaemon } from "./shared-daemon.js";
import { World } from "./world.js";

/** The current test's world, its scripted model, and a main agent for suites that ask for one. */
export let world, model, agent;

export const script = (...steps) => model.script(steps);

/**
 * Gives each test a new world. Its daemon may have served earlier tests, but holds none of their tasks,
 * and is not used again once a test has stopped or configured it. Pass `ownDaemon` where tests depend on
 * what outlasts a task, such as the day's spend or a usage limit. Without `connect`, no daemon runs yet.
 */
export function withWorld({
  connect = true,
  standIn = false,
  asRoot = false,
  ownDaemon = false,
  onDefaults = false,
  prepare = () => {},
} = {}) {
  const shares = connect && !asRoot && !ownDaemon && !onDefaults;
  beforeEach(async () => {
    world = await World.create({ asRoot, onDefaults });
    model = world.model;
    if (shares) await joinSharedDaemon(world);
    if (standIn) world.useStandIn();
    prepare();
    agent = connect ? await world.connect() : undefined;
  });
  // Fails the suite if a test left a process behind, or the daemon logged a fault.
  afterEach(() => (shares ? leaveSharedDaemon(world) : world.destroy()));
}

/** A prompt for the stand-in. */
export const acts = (...list) => JSON.stringify(list);
