import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { CHECKOUT, scratchFolder } from "./programs.js";

export const npm = (args, cwd = CHECKOUT) =>
  execFileSync("npm", [...args, "--no-audit", "--no-fund", "--loglevel=error"], {
    cwd,
    stdio: ["ignore", "ignore", 2],
  });

export function packTarball() {
  const folder = scratchFolder("pack");
  npm(["pack", "--ignore-scripts", "--pack-destination", folder]);
  return join(folder, readdirSync(folder)[0]);
}

/** Returns the installed command's script. */
export function installTarball(tarball, prefix) {
  mkdirSync(prefix, { recursive: true });
  npm(["install", "--prefix", prefix, tarball], prefix);
  return join(prefix, "node_modules", "claude-orchestrator", "dist", "index.js");
}
