import type { Environment } from "../process/environment.js";
import type { FilesystemConfig, NetworkConfig } from "@anthropic-ai/sandbox-runtime";

/** What a task's processes may touch. It applies to the CLI's commands and other tools, and to `setup` and `verify`. */
export interface Sandbox {
  /** The task's working folder. */
  folder: string;
  temp: string;
  /** A folder for files that we write and the task's processes read. */
  notes: string;
  writable: string[];
  /** Paths inside `writable` that may not be written. */
  readOnly: string[];
  hidden: string[];
  /** Paths inside `hidden` that may be read. Writable paths may be read too. */
  visible: string[];
  domains: string[];
  allowsSockets: boolean;
  /** For all of the task's processes. Includes the git settings that a commit needs. */
  env: Environment;
  /**
   * Set only inside the sandbox: these name folders that the task can write, so no program outside may load
   * from them.
   */
  commandEnv: Environment;
}

export const REGISTRIES = [
  ...["registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com", "jsr.io", "npm.jsr.io"],
  ...["pypi.org", "files.pythonhosted.org"],
  ...["crates.io", "index.crates.io", "static.crates.io"],
  ...["proxy.golang.org", "sum.golang.org"],
  ...["rubygems.org", "index.rubygems.org", "repo.packagist.org", "api.nuget.org"],
  ...["repo.maven.apache.org", "repo1.maven.org", "plugins.gradle.org", "services.gradle.org"],
];

export type Limits = Omit<Sandbox, "env" | "commandEnv">;

/**
 * The network rules, in the format that the CLI and the sandbox runtime share. Only macOS can allow sockets by
 * their path.
 */
export const networkOf = ({ domains, allowsSockets, temp, folder }: Limits): NetworkConfig => ({
  allowedDomains: domains,
  deniedDomains: [],
  allowLocalBinding: true,
  allowUnixSockets: [temp, folder],
  allowAllUnixSockets: allowsSockets && process.platform === "linux",
});

export const filesystemOf = ({ writable, readOnly, hidden, visible }: Limits): FilesystemConfig => ({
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
