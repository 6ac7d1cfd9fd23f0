import { compareVersions } from "../system/versions.js";

/** The first release with `/goal`, and the oldest that the tests run against. */
export const OLDEST_CLI = "2.1.139";

/** From this release on, goal verdicts are complete and cost totals span a resume. */
export const RECOMMENDED_CLI = "2.1.358";

/** The oldest release known to obey all of our sandbox settings, and so to hide its key from commands. */
export const LOWEST_SANDBOX_CLI = "2.1.358";

/** False for a version that cannot be read. */
export const isOlder = (version: string, than: string): boolean =>
  /^\d/.test(version) && compareVersions(version, than) < 0;

export const UPDATE_HINT = "Run `claude update`.";
