import type { Release } from "../system/release.js";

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
  /** `unread`: the daemon answered every call that it began, so the other calls can safely go to the next daemon. */
  | { daemon: "bye"; reconnect: boolean; unread: boolean }
  | { daemon: "refused"; reason: string }
  | { daemon: "examined"; examination: Examination }
  | { daemon: "status"; status: DaemonStatus };

export const GREETING_PREFIX = '{"daemon":';

/** What a starting daemon writes to stdout for whoever started it. Anything else is the reason that it failed. */
export const STARTED = { ready: "daemon ready", taken: "daemon taken" } as const;
