import { readFileSync, statSync } from "node:fs";

/** The package's folder, from src/ and from the bundle alike. */
export const PACKAGE_URL = new URL("../../", import.meta.url);

/** The file that starts every one of our processes. */
export const ENTRY_URL = new URL(
  import.meta.url.endsWith(".ts") ? "../index.ts" : "../index.js",
  import.meta.url,
);

/** Which code a process runs. `builtAt` orders two builds of one version. */
export interface Release {
  version: string;
  builtAt: number;
}

export function ownRelease(): Release {
  const { version } = JSON.parse(readFileSync(new URL("package.json", PACKAGE_URL), "utf8")) as {
    version: string;
  };
  return { version, builtAt: statSync(ENTRY_URL).mtimeMs };
}

/** A connection's first line. Releases must agree on it, so fields are only ever added. */
export interface Hello extends Release {
  /** `agent` and `person` go on to speak MCP; the others get one reply. */
  role: "agent" | "person" | "status" | "examine" | "stop" | "force_stop";
  pid: number;
  cwd: string;
  env: Record<string, string | undefined>;
}

export interface DaemonStatus {
  running: true;
  pid: number;
  version: string;
  /** Tasks that have not ended. */
  tasks: number;
  /** Those of them that hold a slot. */
  active: number;
  clients: number;
  subscriptions: number;
  rss_bytes: number;
}

/** What the daemon finds in a client's environment. */
export interface Examination {
  /** The variables that the login shell adds. */
  imported: string[];
  cli?: string;
  version?: string;
  login?: string;
  problem?: string;
  loginFault?: string;
}

/** The daemon's first line, and its last on a clean shutdown. */
export type Greeting =
  | { daemon: "welcome" }
  /** `unread`: it began no call that it has not answered, so the rest may go to the next daemon. */
  | { daemon: "bye"; reconnect: boolean; unread: boolean }
  | { daemon: "refused"; reason: string }
  | { daemon: "examined"; examination: Examination }
  | { daemon: "status"; status: DaemonStatus };

export const GREETING_PREFIX = '{"daemon":';

/** What a starting daemon writes to stdout for whoever started it. Anything else is the reason that it failed. */
export const STARTED = { ready: "daemon ready", taken: "daemon taken" } as const;
