// npm run test:windows. Installs the package on a wine drive, and runs suite.ts there in Windows' own Node.
import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, openSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { build as bundle } from "esbuild";
import { findExecutable, pathFolders } from "../../src/system/process/executables.js";
import { aptInstall } from "../support/apt.js";
import { build, cachedPackage, CHECKOUT, scratchFolder } from "../support/programs.js";

const KOFFI = "@koromix/koffi-win32-x64";
const NODE = "nodejs=20.20";
// Debian's `wine` script asks for the 32-bit build too.
const findWine = () => findExecutable("wine64", ["/usr/lib/wine", ...pathFolders(process.env)]);

if (!findWine()) aptInstall("wine", "wine64");
const wine = findWine();
if (!wine) throw new Error("This needs wine64. Install it, or run as root on Debian.");
const micromamba = findExecutable("micromamba", pathFolders(process.env));
if (!micromamba) throw new Error("This needs micromamba on PATH, to fetch Windows' Node from conda-forge.");
build();

const prefix = scratchFolder("wine");
const env = { PATH: process.env.PATH, HOME: prefix, WINEPREFIX: prefix, WINEDEBUG: "-all", LANG: "C.UTF-8" };
const run = (file, args, stdio = "ignore") =>
  spawnSync(file, args, { env, stdio, cwd: prefix, timeout: 600_000 });
const wineserver = findExecutable("wineserver", [dirname(wine), ...pathFolders(process.env)]);

try {
  run(wine, ["wineboot", "--init"]);
  run(wine, ["winecfg", "-v", "win10"]);
  const app = join(prefix, "drive_c", "Program Files", "app");
  const copy = (from, to) => cpSync(from, join(app, to), { recursive: true });
  for (const part of ["dist", "package.json", ".cursor"]) copy(join(CHECKOUT, part), part);
  const version = JSON.parse(readFileSync(join(app, "package.json"), "utf8")).optionalDependencies[KOFFI];
  // It is for another system than this one.
  copy(cachedPackage(`${KOFFI}@${version}`, "--force"), "node_modules");
  const node = join(prefix, "node");
  const source = ["--override-channels", "--channel=conda-forge", "--platform=win-64"];
  execFileSync(micromamba, ["create", "--yes", "--quiet", "--prefix", node, ...source, NODE], {
    env: { ...process.env, HOME: prefix },
  });
  copy(join(node, "node.exe"), "node.exe");
  copy(join(CHECKOUT, "test/support/stand-in.mjs"), "stand-in.mjs");
  await bundle({
    entryPoints: [join(CHECKOUT, "test/windows/suite.ts")],
    outfile: join(app, "suite.mjs"),
    bundle: true,
    format: "esm",
    platform: "node",
    banner: { js: 'const require = process.getBuiltinModule("module").createRequire(import.meta.url);' },
  });

  // Node under wine cannot open a Linux pipe, so its output goes to a file.
  const report = join(prefix, "report.txt");
  const output = openSync(report, "w");
  const args = [join(app, "node.exe"), "--test-reporter=spec", "C:\\Program Files\\app\\suite.mjs"];
  const { status } = run(wine, args, [openSync(report, "r"), output, output]);
  const text = readFileSync(report, "utf8");
  console.log(text);
  process.exitCode = status === 0 && / pass [1-9]/.test(text) ? 0 : 1;
} finally {
  // Only this prefix's.
  run(wineserver, ["--kill"]);
  run(wineserver, ["--wait"]);
}
