import { World } from "./world.js";

/** The current test's world, its scripted model, and a main agent for suites that ask for one. */
export let world, model, agent;

export const script = (...steps) => model.script(steps);

export function withWorld({ connect = true, standIn = false, asRoot = false, prepare = () => {} } = {}) {
  beforeEach(async () => {
    world = await World.create({ asRoot });
    model = world.model;
    if (standIn) world.useStandIn();
    prepare();
    agent = connect ? await world.connect() : undefined;
  });
  // Fails the suite if a test left a process behind.
  afterEach(() => world.destroy());
}

/** A prompt for the stand-in. */
export const acts = (...list) => JSON.stringify(list);
