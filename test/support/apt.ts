import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { findExecutable, pathFolders } from "../../src/system/process/executables.js";
import { isRoot, product } from "./programs.js";

/** Installs the distribution's packages, if we may. */
export function aptInstall(...packages) {
  if (!isRoot || !existsSync("/etc/debian_version")) return;
  const options = {
    stdio: ["ignore", "ignore", 2],
    env: { ...process.env, DEBIAN_FRONTEND: "noninteractive" },
  };
  spawnSync("apt-get", ["update", "-qq"], options);
  // Another test file may be installing something too.
  const patient = ["-o", "DPkg::Lock::Timeout=300"];
  spawnSync("apt-get", ["install", "-qqy", "--no-install-recommends", ...patient, ...packages], options);
}

const find = (name) => findExecutable(name, pathFolders({ PATH: product().path }));

/** The default permission needs these, so all tests have them. */
export function needSandbox() {
  const isThere = () => ["bwrap", "socat"].every(find);
  if (isThere()) return;
  console.error("Installing bubblewrap and socat (once)");
  aptInstall("bubblewrap", "socat");
  if (!isThere()) throw new Error("The tests need bubblewrap and socat. Install them.");
}

/** Gives a suite the program of the package of that name. Pending only if it is missing and we are not root. */
export function withProgram(name) {
  before(function () {
    if (find(name)) return;
    if (!isRoot) this.skip();
    this.timeout(600_000);
    console.error(`Installing ${name} (once)`);
    aptInstall(name);
    if (!find(name)) throw new Error(`${name} is missing, and apt could not install it.`);
  });
}
