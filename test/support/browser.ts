import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { chromium } from "playwright-core";
import { findExecutable, pathFolders } from "../../src/system/process/executables.js";
import { aptInstall } from "./apt.js";
import { CHECKOUT, isRoot } from "./programs.js";

const NAMES = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];
const FILES = ["/Applications/Google Chrome.app/Contents/MacOS/Google Chrome", chromium.executablePath()];

const find = () =>
  process.env.TEST_BROWSER ??
  NAMES.map((name) => findExecutable(name, pathFolders(process.env))).find(Boolean) ??
  FILES.find(existsSync);

/** The system's Chromium; else the distribution's if we may install it; else Playwright's own build. */
function obtain() {
  if (!find()) console.error("Installing Chromium for the dashboard's tests (once)");
  if (!find()) aptInstall("chromium", "fonts-dejavu-core");
  if (!find())
    execFileSync("npx", ["playwright-core", "install", "--no-shell", "chromium"], {
      stdio: ["ignore", "ignore", 2],
      cwd: CHECKOUT,
    });
  return find();
}

export const launchBrowser = () => chromium.launch({ executablePath: obtain(), chromiumSandbox: !isRoot });
