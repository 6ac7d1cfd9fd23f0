import { existsSync, mkdirSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { condaPrograms } from "./conda.js";
import { cachedPackage, cacheFolder } from "./programs.js";

// Real test runners, installed on first use where USER can read them. The first use can take minutes.

function isHeldByTheDead(lock) {
  try {
    process.kill(Number(readlinkSync(lock)), 0);
    return false;
  } catch (error) {
    return error.code === "ESRCH";
  }
}

/** Another test file may be installing the same thing. A link is made in one step, with its owner's id in it. */
function alone(name, install) {
  const lock = join(cacheFolder(), `${name}.lock`);
  for (;;) {
    try {
      symlinkSync(String(process.pid), lock);
      break;
    } catch (error) {
      if (error.code !== "EEXIST") throw error;
      if (isHeldByTheDead(lock)) rmSync(lock, { force: true });
      else Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100);
    }
  }
  try {
    return install();
  } finally {
    rmSync(lock, { force: true });
  }
}

const fromConda = (spec) => alone(spec, () => condaPrograms(spec));

/** The folder of `pytest` and its `python`. Like the next two, nothing without micromamba. */
export const pytestBin = () => fromConda("pytest=9");

/** go needs a HOME that it can write to, or a GOCACHE. */
export const goBin = () => fromConda("go-nocgo");

export const cargoBin = () => fromConda("rust");

const JS_RUNNERS = ["jest@30.5.2", "vitest@3.2.7"];

/** A node_modules with jest and vitest, and both in its `.bin`, for a project to link to. */
export const jsRunnerModules = () =>
  alone("js-runners", () => {
    const modules = join(cacheFolder(), JS_RUNNERS.join("+"), "node_modules");
    mkdirSync(join(modules, ".bin"), { recursive: true });
    for (const spec of JS_RUNNERS) {
      const installed = cachedPackage(spec);
      const [name] = spec.split("@");
      for (const path of [name, join(".bin", name)])
        if (!existsSync(join(modules, path))) symlinkSync(join(installed, path), join(modules, path));
    }
    return modules;
  });
