// npm's `prepare`. From a git URL, `npm install -g` passes -g on to the install that should bring the build tools
// (npm/cli issue 8440). That brings none, and puts a link to the temporary clone where the package is to go.
// It also loses the dependencies that are being unpacked there, which is why ours are bundled.
import { execSync } from "node:child_process";
import { existsSync, lstatSync, mkdirSync, readdirSync, realpathSync, renameSync, unlinkSync } from "node:fs";
import { join } from "node:path";

const run = (command) => execSync(command, { stdio: ["ignore", 2, 2] });

const {
  npm_config_global_prefix: prefix = "",
  npm_package_name: name = "",
  _PACOTE_NO_PREPARE_: isGitInstall,
} = process.env;
const modules = join(prefix, process.platform === "win32" ? "" : "lib", "node_modules");
const place = join(modules, name);
if (
  isGitInstall &&
  lstatSync(place, { throwIfNoEntry: false })?.isSymbolicLink() &&
  realpathSync(place) === realpathSync(".")
) {
  unlinkSync(place);
  const displaced = readdirSync(modules).find((other) => other.startsWith(`.${name}-`));
  if (displaced) renameSync(join(modules, displaced), place);
  else mkdirSync(place);
}
if (!existsSync("node_modules/esbuild"))
  run("npm ci --global=false --location=project --include=dev --ignore-scripts --no-audit --no-fund");
run("npm run --silent --global=false build");
