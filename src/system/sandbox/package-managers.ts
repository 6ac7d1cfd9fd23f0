// Package managers in the sandbox get their own caches, since the user's installs would run what a task put in theirs.
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Environment } from "../process/environment.js";
import { decodeText } from "../text.js";

const CACHE_VARIABLES = [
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
  const own = CACHE_VARIABLES.filter((name) => usesPnpm || name !== "npm_config_store_dir");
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

const REGISTRY_VARIABLE =
  /^(npm_config_registry|COREPACK_NPM_REGISTRY|YARN_(NPM_REGISTRY_SERVER|REGISTRY)|PIP_(EXTRA_)?INDEX_URL|UV_(DEFAULT_INDEX|INDEX_URL)|GOPROXY)$/i;
const HOLDS_SECRET = /^[^=]*(auth|password|token|key|secret)[^=]*=|\/\/[^/\s]*@/i;

/** Which lines of each hidden settings file are copied for the task. */
const KEPT = { ".npmrc": /^\s*[@\w]/, ".yarnrc.yml": /^(npmRegistryServer|nodeLinker):/ };

/**
 * The user's npm and yarn settings without their credentials, and the hosts that those or the environment name
 * as registries.
 */
export async function mirrorsOf(
  userHome: string,
  env: Environment,
): Promise<{ files: Map<string, string>; hosts: string[] }> {
  const files = new Map<string, string>();
  const named = Object.entries(env).flatMap(([name, value = ""]) =>
    REGISTRY_VARIABLE.test(name) ? value : [],
  );
  for (const [name, kept] of Object.entries(KEPT)) {
    const text = await readFile(join(userHome, name)).then(decodeText, () => "");
    const lines = text.split(/\r?\n/).filter((line) => kept.test(line) && !HOLDS_SECRET.test(line));
    files.set(name, lines.join("\n"));
    named.push(...lines.filter((line) => /^\s*(@[^:]+:)?registry\s*=|^npmRegistryServer:/.test(line)));
  }
  const urls = named.flatMap((line) => line.match(/https?:\/\/[^\s,|"']+/g) ?? []);
  return { files, hosts: urls.flatMap((url) => URL.parse(url)?.host ?? []) };
}
