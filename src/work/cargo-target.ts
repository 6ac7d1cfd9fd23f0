import { readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { foldersAbove, isInside } from "../system/disk.js";
import { orNothing } from "../system/or-nothing.js";
import type { Environment } from "../system/process/environment.js";

// Cargo judges a build by its files' times, so two checkouts with one target directory pass on each other's code.

/** In a checkout's own repository: writable, never work, safe from `git clean`, and removed with the checkout. */
export const CARGO_TARGET = ".git/cargo-target";

/** Each key of cargo's config that names a folder for builds, and the variables that replace it, strongest first. */
const SETTINGS = {
  "target-dir": ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"],
  "build-dir": ["CARGO_BUILD_BUILD_DIR"],
};

const textOf = (file: string): string =>
  orNothing(() => statSync(file).isFile() && readFileSync(file, "utf8")) || "";

/** The folder that cargo's config files give for a key. The nearest file wins. */
function configured(key: string, cwd: string, env: Environment): string | undefined {
  const cargoHome = env["CARGO_HOME"] || join(env["HOME"] ?? homedir(), ".cargo");
  const setting = new RegExp(`^[^#\\n]*\\b${key}["']?\\s*=\\s*["']([^"']+)`, "m");
  const nearestFirst = [cwd, ...foldersAbove(cwd).reverse()].map((folder) => join(folder, ".cargo"));
  for (const folder of [...nearestFirst, cargoHome])
    for (const file of ["config", "config.toml"].map((name) => join(folder, name))) {
      const value = setting.exec(textOf(file))?.[1];
      if (value) return resolve(folder, "..", value.replace("{cargo-cache-home}", cargoHome));
    }
  return undefined;
}

/** The variables that keep cargo's builds in a checkout, if the user's settings would put them outside it. */
export const ownCargoTarget = (checkout: string, cwd: string, env: Environment): Environment =>
  Object.fromEntries(
    Object.entries(SETTINGS).flatMap(([key, variables]) => {
      const named = variables.map((name) => env[name]).find(Boolean) ?? configured(key, cwd, env);
      const isOutside = named !== undefined && !isInside(checkout, resolve(cwd, named));
      return isOutside ? variables.map((name) => [name, join(checkout, CARGO_TARGET)]) : [];
    }),
  );
