import { needSandbox } from "./apt.js";
import { build, product, realCli } from "./programs.js";
import { stopSharedDaemon } from "./shared-daemon.js";

// Both throw rather than let the end-to-end tests run against a stale build, or be skipped.
export function mochaGlobalSetup() {
  if (!process.env.TEST_NO_BUILD) build();
  realCli();
  needSandbox();
  process.env.TEST_PRODUCT = JSON.stringify(product());
}

// With --parallel this runs after each file.
export const mochaHooks = { afterAll: stopSharedDaemon };
