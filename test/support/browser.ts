import { execFileSync, spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { chromium } from "playwright-core";
import { findExecutable, pathFolders } from "../../src/process/executables.js";
import { CHECKOUT, isRoot } from "./programs.js";

const NAMES = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];
const FILES = ["/Applications/Google Chrome.app/Contents/MacOS/Google Chrome", chromium.executablePath()];

const find = () =>
  process.env.TEST_BROWSER ??
  NAMES.map((name) => findExecutable(name, pathFolders(process.env))).find(Boolean) ??
  FILES.find(existsSync);

/** The system's Chromium; else the distribution's if we may install it; else Playwright's own build. */
function obtain() {
  const quiet = {
    stdio: ["ignore", "ignore", 2],
    env: { ...process.env, DEBIAN_FRONTEND: "noninteractive" },
  };
  if (!find()) console.error("Installing Chromium for the dashboard's tests (once)");
  if (!find() && isRoot && existsSync("/etc/debian_version"))
    spawnSync(
      "sh",
      ["-c", "apt-get update -qq && apt-get install -qqy --no-install-recommends chromium fonts-dejavu-core"],
      quiet,
    );
  if (!find())
    execFileSync("npx", ["playwright-core", "install", "--no-shell", "chromium"], {
      ...quiet,
      cwd: CHECKOUT,
    });
  return find();
}

export const launchBrowser = () => chromium.launch({ executablePath: obtain(), chromiumSandbox: !isRoot });
