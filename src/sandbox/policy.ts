import { join } from "node:path";
import type { Environment } from "../process/marker.js";

import type { FilesystemConfig, NetworkConfig } from "@anthropic-ai/sandbox-runtime";

/** What a task's processes may touch. One of these serves the CLI's commands, its other tools, and our commands. */
export interface Sandbox {
  /** The task's own. */
  folder: string;
  temp: string;
  writable: string[];
  /** Exceptions within those. */
  readOnly: string[];
  hidden: string[];
  /** Exceptions within those, besides what is writable. */
  visible: string[];
  domains: string[];
  allowsSockets: boolean;
  /** For its processes: private caches, and git settings under which a commit works. */
  env: Environment;
}

export const REGISTRIES = [
  ...["registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com", "jsr.io", "npm.jsr.io"],
  ...["pypi.org", "files.pythonhosted.org"],
  ...["crates.io", "index.crates.io", "static.crates.io"],
  ...["proxy.golang.org", "sum.golang.org"],
  ...["rubygems.org", "index.rubygems.org", "repo.packagist.org", "api.nuget.org"],
  ...["repo.maven.apache.org", "repo1.maven.org", "plugins.gradle.org", "services.gradle.org"],
];

const CACHE_VARIABLES = [
  ...["npm_config_cache", "npm_config_store_dir", "pnpm_config_store_dir", "pnpm_config_cache_dir"],
  ...["YARN_GLOBAL_FOLDER", "COREPACK_HOME", "BUN_INSTALL_CACHE_DIR", "DENO_DIR"],
  ...["PIP_CACHE_DIR", "UV_CACHE_DIR", "POETRY_CACHE_DIR"],
  ...["CARGO_HOME", "GOCACHE", "GOMODCACHE", "GOPATH"],
  ...["GRADLE_USER_HOME", "NUGET_PACKAGES", "COMPOSER_CACHE_DIR"],
];

/** What a package manager keeps is run later, so it must not go where the user's own installs look. */
export function withCachesIn(folder: string, env: Environment, usesPnpm: boolean): Environment {
  // npm warns of a setting that only pnpm knows.
  const names = CACHE_VARIABLES.filter((name) => usesPnpm || name !== "npm_config_store_dir");
  const replaced = new Set(CACHE_VARIABLES.map((name) => name.toLowerCase()));
  return {
    ...Object.fromEntries(Object.entries(env).filter(([name]) => !replaced.has(name.toLowerCase()))),
    ...Object.fromEntries(
      names.map((name) => [name, join(folder, name.toLowerCase().replace(/^p?npm_config_/, "npm_"))]),
    ),
  };
}

/** In the words of both sandboxes. Only macOS can allow sockets by their path. */
export const networkOf = ({ domains, allowsSockets, temp, folder }: Omit<Sandbox, "env">): NetworkConfig => ({
  allowedDomains: domains,
  deniedDomains: [],
  allowLocalBinding: true,
  allowUnixSockets: [temp, folder],
  allowAllUnixSockets: allowsSockets && process.platform === "linux",
});

export const filesystemOf = ({
  writable,
  readOnly,
  hidden,
  visible,
}: Omit<Sandbox, "env">): FilesystemConfig => ({
  allowWrite: writable,
  denyWrite: readOnly,
  denyRead: hidden,
  allowRead: [...visible, ...writable],
});

/** Whether the host is one of the domains. They may have a port, and `*.` stands for any subdomain. */
export function mayReach(domains: string[], host: string, port?: string): boolean {
  return domains.some((domain) => {
    const [name = "", own] = domain.toLowerCase().split(":");
    return (own ?? port) === port && (name.startsWith("*.") ? host.endsWith(name.slice(1)) : host === name);
  });
}
