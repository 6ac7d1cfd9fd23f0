import { createHash } from "node:crypto";

/** Every process of a task inherits this variable, as `<home>.<daemon pid>.<task id>`. */
export const MARKER_VARIABLE = "CLAUDE_ORCHESTRATOR_TASK";

export type Environment = Record<string, string | undefined>;

/** Begins the marker of every process that any daemon of this home started. */
export const homePrefix = (home: string): string =>
  `${createHash("sha256").update(home).digest("hex").slice(0, 12)}.`;

export const daemonPrefix = (home: string): string => `${homePrefix(home)}${process.pid}.`;

// The variables by which the Claude CLI decides who is billed.

/** Each sends the CLI's requests to a cloud provider or a gateway. */
export const PROVIDER_SWITCHES = [
  "BEDROCK",
  "MANTLE",
  "VERTEX",
  "FOUNDRY",
  "GATEWAY",
  "ANTHROPIC_AWS",
  "ANTHROPIC_GOOGLE_CLOUD",
].map((name) => `CLAUDE_CODE_USE_${name}`);

/** Each names an account with Anthropic or a provider, and is no secret. */
export const ACCOUNT_NAMES = [
  ...["ANTHROPIC_PROFILE", "ANTHROPIC_ORGANIZATION_ID", "ANTHROPIC_WORKSPACE_ID"],
  ...["AWS_PROFILE", "ANTHROPIC_AWS_WORKSPACE_ID", "ANTHROPIC_FOUNDRY_RESOURCE"],
  ...["ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_CLOUD_PROJECT", "GOOGLE_APPLICATION_CREDENTIALS"],
  ...["ANTHROPIC_GOOGLE_CLOUD_PROJECT", "ANTHROPIC_GOOGLE_CLOUD_WORKSPACE_ID"],
];

/** Secrets for Anthropic's API or a gateway. The first that is set wins, also over a login. */
export const API_KEYS = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"];

export const PROVIDER_KEYS = [
  ...["AWS_BEARER_TOKEN_BEDROCK", "AWS_ACCESS_KEY_ID", "ANTHROPIC_AWS_API_KEY"],
  ...["ANTHROPIC_FOUNDRY_API_KEY", "ANTHROPIC_FOUNDRY_AUTH_TOKEN"],
];

export const providersIn = (env: Environment): string[] =>
  PROVIDER_SWITCHES.filter((name) => /^(1|true|yes|on)$/i.test(env[name]?.trim() ?? ""));
