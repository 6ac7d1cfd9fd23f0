import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { isRoot, product } from "./programs.js";

const PACKAGES = "python3-pytest python3-venv python3-pip python3-setuptools python3-wheel";

const isThere = () =>
  spawnSync("python3", ["-c", "import setuptools, pytest, ensurepip, pip, wheel"], {
    env: { PATH: product().path },
  }).status === 0;

/** The system's Python with pytest and what an editable install needs; else the distribution's if we may install it. */
export function needPython() {
  if (isThere()) return;
  if (isRoot && existsSync("/etc/debian_version")) {
    console.error("Installing pytest for the tests of prove (once)");
    const install = `apt-get -o DPkg::Lock::Timeout=100 install -qqy --no-install-recommends ${PACKAGES}`;
    spawnSync("sh", ["-c", `apt-get update -qq; ${install}`], {
      stdio: ["ignore", "ignore", 2],
      env: { ...process.env, DEBIAN_FRONTEND: "noninteractive" },
    });
  }
  if (!isThere()) throw new Error(`The tests of prove need these, or your system's equals: ${PACKAGES}`);
}
