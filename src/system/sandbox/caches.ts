// What a tool keeps is run later, so it must not go where the user's own installs look.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "../process/environment.js";

const VARIABLES = [
  // Most tools heed these. The rest have a variable of their own, which the user may have set too.
  ...["XDG_CACHE_HOME", "XDG_STATE_HOME"],
  ...["npm_config_cache", "npm_config_store_dir", "pnpm_config_store_dir", "pnpm_config_cache_dir"],
  // pnpm puts the release that a project pins in the first of these.
  ...["PNPM_HOME", "YARN_GLOBAL_FOLDER", "COREPACK_HOME", "BUN_INSTALL_CACHE_DIR", "DENO_DIR"],
  ...["PIP_CACHE_DIR", "UV_CACHE_DIR", "UV_TOOL_DIR", "POETRY_CACHE_DIR"],
  ...["CARGO_HOME", "GOCACHE", "GOMODCACHE", "GOPATH"],
  ...["GRADLE_USER_HOME", "NUGET_PACKAGES", "COMPOSER_CACHE_DIR"],
];

/** Large downloads in the user's cache, from hosts that a task cannot reach. They are used where they are. */
const DOWNLOADS = {
  PLAYWRIGHT_BROWSERS_PATH: "ms-playwright",
  CYPRESS_CACHE_FOLDER: "Cypress",
  HF_HUB_CACHE: "huggingface/hub",
};

/** The variables that send tools' caches to `folder`. */
export function cacheVariables(
  folder: string,
  userHome: string,
  env: Environment,
  usesPnpm: boolean,
): Environment {
  // npm warns of a setting that only pnpm knows.
  const own = VARIABLES.filter((name) => usesPnpm || name !== "npm_config_store_dir");
  // npm reads its variables in any case.
  const respelled = Object.keys(env).filter((name) => own.includes(name.toLowerCase()));
  const usersCache = env["XDG_CACHE_HOME"] || join(userHome, ".cache");
  return Object.fromEntries([
    ...[...own, ...respelled].map((name): [string, string] => [
      name,
      join(folder, name.toLowerCase().replace(/^p?npm_config_/, "npm_")),
    ]),
    ...Object.entries(DOWNLOADS)
      .map(([name, below]): [string, string] => [name, env[name] ?? join(usersCache, below)])
      .filter(([, path]) => existsSync(path)),
  ]);
}
