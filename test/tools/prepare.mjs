// npm's `prepare`. When npm installs from a git URL with -g, releases before its fix (npm/cli issue 8440) pass -g on
// to the install that should bring the build tools. That brings none, and links the temporary clone into the prefix.
import { execSync } from "node:child_process";
import { existsSync, lstatSync, mkdirSync, realpathSync, unlinkSync } from "node:fs";
import { join } from "node:path";

const run = (command, env) => execSync(command, { stdio: ["ignore", 2, 2], env: { ...process.env, ...env } });

const {
  npm_config_global_prefix: prefix = "",
  npm_package_name: name = "",
  _PACOTE_NO_PREPARE_: isGitInstall,
} = process.env;
const link = join(prefix, process.platform === "win32" ? "" : "lib", "node_modules", name);
if (
  isGitInstall &&
  lstatSync(link, { throwIfNoEntry: false })?.isSymbolicLink() &&
  realpathSync(link) === realpathSync(".")
) {
  unlinkSync(link);
  mkdirSync(link);
}
if (!existsSync("node_modules/esbuild"))
  run("npm ci --global=false --location=project --include=dev --ignore-scripts --no-audit --no-fund");
run("npm run --silent --global=false build");
