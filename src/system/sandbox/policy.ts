import type { Environment } from "../process/environment.js";
import type { FilesystemConfig, NetworkConfig } from "@anthropic-ai/sandbox-runtime";

/** What a task's processes may touch. One of these serves the CLI's commands, its other tools, and our commands. */
export interface Sandbox {
  /** The task's own. */
  folder: string;
  temp: string;
  /** For our files that its processes read. */
  notes: string;
  writable: string[];
  /** Exceptions within those. */
  readOnly: string[];
  hidden: string[];
  /** Exceptions within those, besides what is writable. */
  visible: string[];
  domains: string[];
  allowsSockets: boolean;
  /** For its processes, with git settings under which a commit works. */
  env: Environment;
  /** For its commands only: these name folders that the task can write, which no program outside may load from. */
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

/** In the words of both sandboxes. Only macOS can allow sockets by their path. */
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
